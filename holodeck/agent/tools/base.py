"""What the tool loop needs of a tool."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from holodeck.agent.messages import ToolSpec


class ToolError(Exception):
    """The call was bad or the tool raised. The message goes back to the model."""


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    run: Callable[[dict[str, Any]], Awaitable[str]]
    """Raises ToolError, or StepError when the tool itself gave out."""
