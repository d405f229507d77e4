"""What the tool loop needs of a tool."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from holodeck.models.messages import Image, ToolSpec


class ToolError(Exception):
    """The tool raised. The message goes back to the model."""


class ToolNotRunError(ToolError):
    """The call was refused before the tool ran."""


class ToolOutput(NamedTuple):
    """What a tool returned."""

    text: str
    retrieved: Sequence[str] = ()
    """What counts as retrieval context, one chunk for each result."""
    images: Sequence[Image] = ()
    waited_ms: int = 0
    """Time spent on a rate limit or on retries, which is not the agent's."""
    cost: float | None = None
    """What the tool is known to have spent on a model, in US dollars."""


@dataclass(frozen=True)
class Tool:
    """A tool that is ready to run."""

    spec: ToolSpec
    run: Callable[[dict[str, Any]], Awaitable[ToolOutput]]
    """Raises ToolError, or StepError when the tool itself failed."""
    long_name: str = ""
    """As in `mcp__server__tool`, which `expected_tools` may use."""
    runs_first: bool = False
    """Called with each user message as its query, and not offered to the model."""
