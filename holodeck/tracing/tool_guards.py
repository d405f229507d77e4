"""Let a turn stop a framework's tool before it runs."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from typing import Any

from holodeck.recording import current_span_log
from holodeck.tracing.patches import replaced


@contextmanager
def for_langchain() -> Iterator[None]:
    """Guard each of its tools, those of MCP servers included."""
    from langchain_core.tools import BaseTool

    run = BaseTool.run
    arun = BaseTool.arun

    @wraps(run)
    def guarded(tool: BaseTool, /, *args: Any, **named: Any) -> Any:
        _before(tool.name)
        return run(tool, *args, **named)

    @wraps(arun)
    async def guarded_async(tool: BaseTool, /, *args: Any, **named: Any) -> Any:
        _before(tool.name)
        return await arun(tool, *args, **named)

    with replaced(BaseTool, "run", guarded), replaced(BaseTool, "arun", guarded_async):
        yield


def for_pydantic_ai() -> AbstractContextManager[None]:
    """Guard the toolset that holds all of an agent's others."""
    from pydantic_ai.toolsets import CombinedToolset

    call: Any = CombinedToolset.call_tool

    async def guarded(toolset: Any, name: str, tool_args: Any, ctx: Any, tool: Any) -> Any:
        if tool.tool_def.kind != "output":
            _before(name)
        return await call(toolset, name, tool_args, ctx, tool)

    return replaced(CombinedToolset, "call_tool", guarded)


def _before(tool: str) -> None:
    log = current_span_log()
    if log:
        log.before_tool(tool)
