"""A call in our tool loop that the attempt's mock answers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from holodeck.agent.tools.base import Tool, ToolError, ToolOutput
from holodeck.attempt_scope import MockedToolError, MockError
from holodeck.recording import current_scope
from holodeck.usercode import calls

Mock = Callable[[dict[str, Any]], Any]


def mock_of(tool: Tool) -> Mock | None:
    """Return the present attempt's mock of a tool, if it has one. A search only reads, so it must be named."""
    scope = current_scope()
    own = scope.mocks.get(tool.spec.name) or scope.mocks.get(tool.long_name)
    if own or tool.is_retrieval:
        return own
    return scope.mock_of(tool.spec.name)


async def run_mocked(tool: Tool, mock: Mock, args: dict[str, Any], timeout: float | None) -> ToolOutput:
    """Answer a call as the tool itself would, with the mock's result. Raises ToolError and StepError as it does."""
    if tool.validate:
        args = await tool.validate(args)
    what = f"the mock of {tool.spec.name}"
    try:
        text = await calls.call(partial(mock, args), then=tool.as_text, timeout=timeout, what=what)
    except calls.UserCodeError as error:
        if isinstance(error.raised, MockError):
            raise error.raised from None
        if isinstance(error.raised, MockedToolError):
            raise ToolError(str(error.raised)) from None
        raise ToolError(str(error)) from None
    return ToolOutput(text, [text] if tool.is_retrieval else ())
