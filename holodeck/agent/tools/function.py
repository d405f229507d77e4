"""A Python function as a tool."""

from collections.abc import Callable
from typing import Any

from holodeck.agent.tools.base import Tool, ToolError, ToolNotRunError, ToolOutput
from holodeck.agent.tools.signature import Signature
from holodeck.config.schema.tools import FunctionTool
from holodeck.models.messages import ToolSpec
from holodeck.usercode import calls, file_tracking


def function_tool(config: FunctionTool, function: Callable[..., Any], timeout: float) -> Tool:
    """Wrap a function as a tool, with the schema in agent.yaml or else one from its signature."""
    signature = Signature(function, is_declared=config.parameters is not None)
    if config.parameters is None:
        schema = signature.schema()
    else:
        schema = {"type": "object", "properties": config.parameters, "required": list(config.parameters)}

    def call(args: dict[str, Any]) -> Any:
        positional, named = signature.bind(args)  # Here, since a validator is the user's code too.
        return function(*positional, **named)

    async def run(args: dict[str, Any]) -> ToolOutput:
        try:
            with file_tracking.watched("agent"):
                what = f"the tool {config.name}"
                return ToolOutput(await calls.call(lambda: call(args), then=str, timeout=timeout, what=what))
        except calls.UserCodeError as error:
            if isinstance(error.raised, ToolNotRunError):
                raise error.raised from None
            raise ToolError(str(error)) from None

    return Tool(ToolSpec(config.name, config.description, schema), run)
