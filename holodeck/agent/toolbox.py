"""An agent's tools, from their configuration to the set that the model is offered."""

import re
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from holodeck import user_code
from holodeck.agent.providers.pool import ModelPool
from holodeck.agent.tools.base import Tool
from holodeck.agent.tools.function import function_tool
from holodeck.config.loader import AgentFile
from holodeck.config.schema.runtime import ClaudeRuntime, OpenAIRuntime, Permissions
from holodeck.config.schema.tools import FunctionTool, HierarchicalDocumentTool, McpTool, VectorstoreTool
from holodeck.config.settings import Settings
from holodeck.runs.identity import digest

if TYPE_CHECKING:
    from holodeck.agent.search.tool import Search
    from holodeck.agent.tools.mcp_server import McpServer


class Toolbox:
    def __init__(self, file: AgentFile, settings: Settings, pool: ModelPool) -> None:
        self._runtime = file.agent.runtime
        self._functions: dict[str, Tool] = {}
        self._searches: dict[str, Search] = {}
        self._servers: list[McpServer] = []
        self.sources: dict[str, str] = {}
        """By tool, a digest of the files that decide what it returns."""
        for index, config in enumerate(file.agent.tools or ()):
            if isinstance(config, FunctionTool):
                with file.blaming("tools", index, "file"):
                    path = file.resolve(config.file)
                    self._functions[config.name] = function_tool(config, path, file.folder, settings.tool_timeout)
                self.sources[config.name] = user_code.source_digest(file.folder, path)
            elif isinstance(config, VectorstoreTool | HierarchicalDocumentTool):
                from holodeck.agent.search import tool as search

                with file.blaming("tools", index, "source"):
                    self._searches[config.name] = search.Search(config, file, settings, pool)
                self.sources[config.name] = self._searches[config.name].digest
            elif isinstance(config, McpTool):
                from holodeck.agent.tools import mcp_server

                with file.blaming("tools", index, "command"):
                    self._servers.append(server := mcp_server.McpServer(config, file))
                scripts = [path.read_text(encoding="utf-8", errors="replace") for path in server.files]
                self.sources[config.name] = digest(scripts)

    async def open(self, stack: AsyncExitStack, *, afresh: bool) -> dict[str, Tool]:
        """Start the servers and build the indexes. Raises StepError if one gives out."""
        listings = [await stack.enter_async_context(server.running()) for server in self._servers]
        owned = list(self._functions.items())
        owned += [(name, await search.index(afresh=afresh)) for name, search in self._searches.items()]
        for server, listing in zip(self._servers, listings, strict=True):
            owned += [(server.config.name, tool) for tool in await listing]
        owned = [(owner, tool) for owner, tool in owned if _is_allowed({owner, tool.spec.name}, self._runtime)]
        uses = Counter(tool.spec.name for _, tool in owned)
        tools: dict[str, Tool] = {}
        for owner, tool in owned:
            # Two servers may both have a `search`. Providers take only these characters, and 64 of them.
            name = (
                tool.spec.name if uses[tool.spec.name] == 1 or owner == tool.spec.name else f"{owner}_{tool.spec.name}"
            )
            name = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]
            name = f"{name[:60]}_{len(tools)}" if name in tools else name
            tools[name] = replace(tool, spec=replace(tool.spec, name=name))
        return tools


def _is_allowed(names: set[str], runtime: OpenAIRuntime | ClaudeRuntime | None) -> bool:
    """A rule may name the tool or the entry of `tools` that it comes from."""
    if runtime is None:
        return True
    rules = runtime if isinstance(runtime, ClaudeRuntime) else runtime.permissions or Permissions()

    def is_in(listed: list[str]) -> bool:
        # Claude agents write mcp__<server>__<tool>, mcp__<server>__* or mcp__<server>.
        return any(rule in names or rule.removesuffix("__*").rpartition("__")[2] in names for rule in listed)

    refused = [*(runtime.disallowed_tools or ()), *(rules.disallowed_tools or ())]
    return not is_in(refused) and (rules.allowed_tools is None or is_in(rules.allowed_tools))
