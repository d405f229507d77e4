"""A Python function as a tool."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from holodeck.agent.tools.base import Tool, ToolError, ToolNotRunError, ToolOutput
from holodeck.agent.tools.signature import Signature
from holodeck.config.schema.tools import FunctionTool
from holodeck.models.messages import ToolSpec
from holodeck.recording import current_scope
from holodeck.usercode import calls, file_tracking
from holodeck.usercode.parameters import open_parameters

T = TypeVar("T")


def function_tool(
    config: FunctionTool, function: Callable[..., Any], timeout: float, *, has_fixtures: bool = False
) -> Tool:
    """Wrap a function as a tool, with the schema in agent.yaml or else one from its signature.

    Where the agent `has_fixtures`, a parameter named `state` is theirs, unless agent.yaml declares it for the model.
    """
    state_parameter = None
    if has_fixtures and "state" not in (config.parameters or ()):
        state_parameter = _state_parameter(function)
    withheld = ["state"] if state_parameter else []
    signature = Signature(function, is_declared=config.parameters is not None, withheld=withheld)
    if config.parameters is None:
        schema = signature.schema()
    else:
        schema = {"type": "object", "properties": config.parameters, "required": list(config.parameters)}

    def call(args: dict[str, Any]) -> Any:
        positional, named = signature.bind(args)  # Here, since a validator is the user's code too.
        if state_parameter and current_scope().has_fixture:
            named["state"] = current_scope().state
        return function(*positional, **named)

    async def as_the_tool(work: Callable[[], Any], then: Callable[[Any], T]) -> T:
        try:
            with file_tracking.watched("agent"):
                return await calls.call(work, then=then, timeout=timeout, what=f"the tool {config.name}")
        except calls.UserCodeError as error:
            if isinstance(error.raised, ToolNotRunError):
                raise error.raised from None
            raise ToolError(str(error)) from None

    async def run(args: dict[str, Any]) -> ToolOutput:
        return ToolOutput(await as_the_tool(lambda: call(args), str))

    async def validate(args: dict[str, Any]) -> dict[str, Any]:
        return await as_the_tool(lambda: signature.by_name(args), dict)

    spec = ToolSpec(config.name, config.description, schema)
    return Tool(spec, run, validate=validate, as_text=str, state_parameter=state_parameter)


def _state_parameter(function: Callable[..., Any]) -> Literal["required", "optional"] | None:
    for parameter in open_parameters(function):
        if parameter.name == "state":
            return "required" if parameter.default is parameter.empty else "optional"
    return None
