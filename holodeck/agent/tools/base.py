"""What the tool loop needs of a tool."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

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


def _as_json(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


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
    validate: Callable[[dict[str, Any]], Awaitable[dict[str, Any]]] | None = None
    """For a mock: returns the arguments as the tool would get them, or raises ToolError as it would."""
    as_text: Callable[[Any], str] = _as_json
    """For a mock: how the tool gives a value to the model."""
    is_retrieval: bool = False
    state_parameter: Literal["required", "optional"] | None = None
    """Whether it takes a fixture's state."""
