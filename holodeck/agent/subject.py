"""Get the agent under test ready: its tools, its schema and the way to its model."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from holodeck import user_code
from holodeck.agent.conversation import DEFAULT_MAX_CALLS, ToolLoop
from holodeck.agent.providers.connect import connection
from holodeck.agent.tools.base import Tool
from holodeck.agent.tools.function import function_tool
from holodeck.config.json_schema import load_schema
from holodeck.config.loader import AgentFile
from holodeck.config.schema.runtime import ClaudeRuntime, OpenAIRuntime, Permissions
from holodeck.config.schema.tools import FunctionTool
from holodeck.config.settings import Settings


class Subject:
    """Creating one raises ConfigError for anything that can be known before the first model call."""

    def __init__(self, file: AgentFile, settings: Settings) -> None:
        self._file, self._settings = file, settings
        agent = file.agent
        self.schema = None if agent.response_format is None else load_schema(agent.response_format, file.resolve)
        self.sources: dict[str, str] = {}
        """Digests of the files that can change an answer."""
        self._tools: dict[str, Tool] = {}
        for index, config in enumerate(agent.tools or ()):
            if isinstance(config, FunctionTool) and _is_allowed(config.name, agent.runtime):
                path = file.resolve(config.file)
                with file.blaming("tools", index, "file"):
                    self._tools[config.name] = function_tool(config, path, file.folder, settings.tool_timeout)
                self.sources[config.file] = user_code.source_digest(file.folder, path)
        with file.blaming("model"):
            self._connection = connection(agent.model, file.variables, file.resolve)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[ToolLoop]:
        runtime = self._file.agent.runtime
        async with self._connection as provider:
            yield ToolLoop(
                provider=provider,
                system=self._file.prompt.text,
                tools=self._tools,
                timeout=self._settings.llm_timeout,
                max_calls=(runtime.max_turns if runtime else None) or DEFAULT_MAX_CALLS,
                schema=self.schema,
                effort=runtime.effort if runtime else None,
            )


def _is_allowed(name: str, runtime: OpenAIRuntime | ClaudeRuntime | None) -> bool:
    if runtime is None:
        return True
    rules = runtime if isinstance(runtime, ClaudeRuntime) else runtime.permissions or Permissions()
    refused = [*(runtime.disallowed_tools or ()), *(rules.disallowed_tools or ())]

    def is_in(names: list[str]) -> bool:
        # Claude agents list tools as mcp__<server>__<tool>.
        return any(listed == name or listed.endswith(f"__{name}") for listed in names)

    return not is_in(refused) and (rules.allowed_tools is None or is_in(rules.allowed_tools))
