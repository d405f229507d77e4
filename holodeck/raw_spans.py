"""Spans as an agent emits them, from OpenTelemetry or from `h.span`. `tracing` makes a trace of them."""

import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

MAX_SPANS = 10_000
_MOST_ARGUMENTS = 200
MANUAL = "holodeck"
"""The scope of a span from `h.span`."""

manual_parent: ContextVar[str | None] = ContextVar("manual_parent", default=None)
"""The id of the `h.span` that the calling code is within."""
started_thread: ContextVar[threading.Thread | None] = ContextVar("started_thread", default=None)
"""Set in the context that a thread has from the attempt that started it, and so not in one that came with a job."""


@dataclass(slots=True)
class RawSpan:
    """A span, with its attributes in the GenAI conventions or those of OpenInference."""

    id: str
    parents: tuple[str | None, ...]
    """The spans that it began within. Its parent is the one that began last."""
    name: str
    scope: str
    """The library that made it."""
    start: float
    end: float | None = None
    """Seconds since the epoch. None while it is under way."""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    error: str | None = None


class FunctionCall(NamedTuple):
    """The function behind a tool was entered."""

    tool: str
    time: float
    arguments: Mapping[str, Any]
    """Those that are texts, numbers or booleans."""


class Entry(NamedTuple):
    """A call to a function that may be a forbidden tool."""

    name: str
    time: float
    is_method: bool = False


@dataclass(slots=True, eq=False)
class SpanLog:
    """The spans of one turn."""

    readers: list[Callable[[], RawSpan]] = field(default_factory=list)
    """Each gives a span as it is now, so that one which never ends is kept too."""
    room: int = MAX_SPANS
    gaps: list[str] = field(default_factory=list)
    """Why spans may be missing."""
    question: str = ""
    earlier_questions: tuple[str, ...] = ()
    """Those of its conversation. A turn that only approves a call sends its model one of these as the last."""
    is_mixed: bool = False
    """Whether it holds another turn's spans too."""
    is_unwatched: bool = False
    """Whether the Agents SDK may have stopped a call without our seeing it."""
    is_remote: bool = False
    """Whether its spans were sent by another process, which may have dropped some."""
    watched_tools: set[str] = field(default_factory=set)
    """The tools that cannot have run without an entry in `function_calls`."""
    function_calls: list[FunctionCall] = field(default_factory=list)
    entered: list[Entry] = field(default_factory=list)
    """The calls to functions that are mockable or have a forbidden name."""
    offered_tools: set[str] = field(default_factory=set)
    """The tools that a plain loop has offered its model, in this turn or an earlier one."""
    before_tool: Callable[[str], None] = lambda _name: None
    """Is called with the name of a tool that is about to run, and raises if it must not."""
    watch: Callable[[Callable[[], RawSpan]], None] | None = None
    """Is told of each span that is kept, by the thread or task that makes it."""
    forward: Callable[[Callable[[], RawSpan]], None] | None = None
    """Takes the spans in its place, once its turn is over."""

    def add(self, read: Callable[[], RawSpan]) -> None:
        """Keep a span, if there is room."""
        forward = self.forward
        if forward:
            forward(read)
        elif len(self.readers) < self.room:
            self.readers.append(read)
            watch = self.watch
            if watch:
                watch(read)
        elif _TOO_MANY not in self.gaps:
            self.gaps.append(_TOO_MANY)

    def note_function_call(self, tool: str, arguments: Mapping[str, Any]) -> None:
        """Note that a tool's function, or its mock, is being entered."""
        if len(self.function_calls) >= self.room:
            self.watched_tools.discard(tool)
            return
        given = dict(arguments)
        for value in arguments.values():
            if type(value) is dict and len(value) <= _MOST_ARGUMENTS:  # Such as `**kwargs`.
                given |= value
        plain = {name: value for name, value in given.items() if type(value) in (str, int, float, bool)}
        self.function_calls.append(FunctionCall(tool, time.time(), plain))


class LateSpans(NamedTuple):
    """The watch for calls that another process reports after their turn was checked."""

    until: float
    """Until when they are likely to come, in seconds since the epoch."""
    have_come: Callable[[], bool]


unowned = SpanLog(room=0)
"""For code that runs for no attempt. It has a `forward` while a target answers."""
_TOO_MANY = f"the attempt made more than {MAX_SPANS:,} spans, and the later ones were not kept"


def span_id(number: int) -> str:
    """Return an OpenTelemetry span's id as it is written."""
    return f"{number:016x}"


def current_parents() -> tuple[str | None, ...]:
    """Return the `h.span` and the OpenTelemetry span that the calling code is within."""
    trace = sys.modules.get("opentelemetry.trace")
    if not trace:
        return (manual_parent.get(),)
    return manual_parent.get(), span_id(trace.get_current_span().get_span_context().span_id)
