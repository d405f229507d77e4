"""An agent's tools, from their configuration to the set that the model is offered."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from holodeck.agent.tools.base import Tool
from holodeck.agent.tools.function import function_tool
from holodeck.config.loader import AgentFile
from holodeck.config.problems import suggest
from holodeck.config.schema.runtime import ClaudeRuntime, OpenAIRuntime, Permissions
from holodeck.config.schema.tools import OWN_SERVER, FunctionTool, HierarchicalDocumentTool, McpTool, VectorstoreTool
from holodeck.config.settings import Settings
from holodeck.models.pool import ModelPool
from holodeck.runs.identity import digest
from holodeck.usercode import modules

if TYPE_CHECKING:
    from holodeck.agent.search.tool import Search
    from holodeck.agent.tools.mcp_server import McpServer


class Toolbox:
    """Loads an agent's tools, and offers those that its permissions allow."""

    def __init__(self, file: AgentFile, settings: Settings, pool: ModelPool, note: Callable[[str], None]) -> None:
        runtime = file.agent.runtime or OpenAIRuntime()
        rules: ClaudeRuntime | Permissions
        if isinstance(runtime, ClaudeRuntime):
            rules = runtime
        else:
            rules = runtime.permissions or Permissions()
        self._disallowed = {*(runtime.disallowed_tools or ()), *(rules.disallowed_tools or ())}
        self._allowed = None if rules.allowed_tools is None else set(rules.allowed_tools)
        self._note = note
        self._functions: dict[str, Tool] = {}
        self._searches: dict[str, Search] = {}
        self._servers: list[McpServer] = []
        self.sources: dict[str, str] = {}
        """By tool, a digest of the files that decide what it returns."""
        has_fixtures = file.agent.has_fixtures
        for index, config in enumerate(file.agent.tools or ()):
            if isinstance(config, FunctionTool):
                with file.locating_errors("tools", index, "file"):
                    given = file.functions.get(f"{config.file}:{config.function}")
                    loaded = given or modules.from_file(file.resolve(config.file), config.function, file.folder)
                    self._functions[config.name] = function_tool(
                        config, loaded.function, settings.tool_timeout, has_fixtures=has_fixtures
                    )
                self.sources[config.name] = loaded.digest
            elif isinstance(config, VectorstoreTool | HierarchicalDocumentTool):
                from holodeck.agent.search import tool as search

                with file.locating_errors("tools", index, "source"):
                    self._searches[config.name] = search.Search(config, file, settings, pool, note)
                self.sources[config.name] = self._searches[config.name].digest
            elif isinstance(config, McpTool):
                from holodeck.agent.tools import mcp_server

                with file.locating_errors("tools", index, "command"):
                    server = mcp_server.McpServer(config, file)
                self._servers.append(server)
                scripts = [path.read_text(encoding="utf-8", errors="replace") for path in server.files]
                self.sources[config.name] = digest(scripts)

    async def open(self, stack: AsyncExitStack, *, afresh: bool) -> dict[str, Tool]:
        """Start the servers, build the indexes, and return the tools by name. Raises StepError if one fails."""
        servers = [server for server in self._servers if self._is_used(server.config)]
        listings = [await stack.enter_async_context(server.running()) for server in servers]
        owned = [(name, OWN_SERVER, tool) for name, tool in self._functions.items()]
        owned += [(name, OWN_SERVER, await search.index(afresh=afresh)) for name, search in self._searches.items()]
        for server, listing in zip(servers, listings, strict=True):
            owned += [(server.config.name, server.config.name, tool) for tool in await listing]
        return self._offered(owned)

    def _offered(self, owned: list[tuple[str, str, Tool]]) -> dict[str, Tool]:
        """Give each allowed tool a unique name. Each comes with its name in agent.yaml, and its server's."""
        uses = Counter(tool.spec.name for *_, tool in owned)
        tools: dict[str, Tool] = {}
        known = {name for server in self._servers for name in _server_names(server.config.name)}
        for owner, home, tool in owned:
            # Two servers may both have a `search`. Providers take only these characters, and 64 of them.
            own_name = tool.spec.name
            name = own_name
            if uses[own_name] > 1 and owner != own_name:
                name = f"{owner}_{own_name}"
            name = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]
            if name in tools:
                name = f"{name[:60]}_{len(tools)}"
            long_name = f"mcp__{home}__{own_name}"
            names = {name, own_name, owner, long_name, *_server_names(home)}
            known |= names
            if names.isdisjoint(self._disallowed) and (self._allowed is None or names & self._allowed):
                tools[name] = replace(tool, spec=replace(tool.spec, name=name), long_name=long_name)
        for rule in sorted((self._allowed or set()) - known):
            self._note(f"allowed_tools names {rule!r}, but this agent has no such tool. {suggest(rule, sorted(uses))}")
        return tools

    def _is_used(self, config: McpTool) -> bool:
        return config.load_tools and self._disallowed.isdisjoint(_server_names(config.name))


def _server_names(server: str) -> set[str]:
    return {server, f"mcp__{server}", f"mcp__{server}__*"}
