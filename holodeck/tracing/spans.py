"""A span while its attempt is under way. `runner.stored_trace` gives it the run file's shape."""

from dataclasses import dataclass
from typing import Any

from holodeck.runs.results import SpanKind, TokenUsage, ToolInvocation


@dataclass(slots=True, eq=False)
class TimedSpan:
    """One step of the agent's work."""

    kind: SpanKind
    name: str
    start: float
    end: float
    """Seconds since the epoch, which is the one clock that another process shares."""
    parent: "TimedSpan | None" = None
    input: Any = None
    output: Any = None
    """A model's input and output are lists of messages, each with a `role`, and `content` or `tool_calls`."""
    error: str | None = None
    model: str | None = None
    usage: TokenUsage | None = None
    cost: float | None = None
    call: ToolInvocation | None = None
    """A tool span's arguments and result."""
    is_timed: bool = True
    """False for a call that is known only from what the target or the model said of it."""
    is_mocked: bool = False
    """Whether a mock answered in place of a function that is no tool. A tool's `call` says so itself."""


def message(role: str, content: object = None, **more: object) -> dict[str, Any]:
    """Return a message of a model's input or output, without the parts that it does not have."""
    parts = {"content": content, **more}
    return {"role": role} | {name: part for name, part in parts.items() if part}
