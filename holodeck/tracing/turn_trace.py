"""From the raw spans of a turn to what the agent did in it."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from holodeck.raw_spans import MANUAL, RawSpan, SpanLog
from holodeck.runs.results import ToolInvocation
from holodeck.tracing.conventions import UNFINISHED, ReadSpan, learn_from_child, read_span
from holodeck.tracing.duplicates import without_duplicates
from holodeck.tracing.spans import TimedSpan
from holodeck.tracing.tool_calls import NO_OUTPUT, add_tool_calls

TRACED_KINDS = ("agent", "model", "tool")
"""A span of one of these shows that the agent itself is traced, and not only the web server around it."""
_NO_CONTENT = (
    "its model calls were traced without their messages, and it has no tool spans. "
    "Have the agent's tracing include content, and read each stream to its end"
)
_NO_END = "a model call had not finished when the turn ended, so the tools that it asked for are unknown"


@dataclass(frozen=True)
class TurnTrace:
    """The spans of one turn, in order of their start."""

    spans: list[ReadSpan]
    gaps: list[str]
    """Why some of the agent's tool calls may be unknown."""
    is_cut_short: bool
    """Whether whole spans are missing, so that the cost is unknown too."""
    held: list[ReadSpan]
    """The calls that earlier turns left open, and that this one shows not to have run then."""

    @property
    def left_open(self) -> list[ReadSpan]:
        """The calls that a model asked for, with no sign of what became of them."""
        return [span for span in self.spans if span.call and span.call.result_unknown and span.call.unconfirmed]

    @property
    def calls(self) -> list[ToolInvocation]:
        """The tool calls of the agent and its sub-agents."""
        return [span.call for span in self.spans if span.call]

    @property
    def model_calls(self) -> list[ReadSpan]:
        """The calls to models, each once."""
        return [span for span in self.spans if span.kind == "model"]

    @property
    def retrieved(self) -> list[str]:
        """The texts that its retrievers found."""
        return [text for span in self.spans if span.kind == "retrieval" for text in span.output]

    @property
    def shows_calls(self) -> bool:
        """Whether a tool call would be among the spans, had one been made."""
        return any(span.kind in TRACED_KINDS for span in self.spans)

    @property
    def model_time_ms(self) -> int:
        """The time in which at least one model call was under way."""
        seconds = 0.0
        reached = 0.0
        for span in self.model_calls:
            seconds += max(0.0, span.end - max(span.start, reached))
            reached = max(reached, span.end)
        return round(1000 * seconds)


def read_trace(log: SpanLog, waiting: Sequence[ReadSpan] = ()) -> TurnTrace:
    """Return the trace of the spans so far. `waiting` are the calls that earlier turns left open."""
    spans = without_duplicates(_linked(read() for read in list(log.readers)))
    gaps = list(log.gaps)
    held = add_tool_calls(spans, gaps, log, waiting)
    gaps += _unseen_replies(spans)
    for span in spans:
        if log.is_mixed and span.call:
            span.call.unconfirmed = True
    is_cut_short = bool(log.gaps) or any(span.error == NO_OUTPUT for span in spans)
    return TurnTrace(spans, list(dict.fromkeys(gaps)), is_cut_short, held)


def _linked(raw_spans: Iterable[RawSpan]) -> list[ReadSpan]:
    """In order of their start, with their parents. A span that was sent twice counts once."""
    now = time.time()
    raws = sorted({raw.id: raw for raw in raw_spans}.values(), key=lambda raw: raw.start)
    spans: dict[str | None, ReadSpan] = {raw.id: read_span(raw, now) for raw in raws}
    for raw in raws:
        known = [spans[parent] for parent in raw.parents if parent in spans]
        parent = max(known, key=lambda parent: parent.start, default=None)
        spans[raw.id].parent = parent
        if parent:
            learn_from_child(parent, raw)
            spans[raw.id].traces_every_tool |= parent.kind == "other" and parent.traces_every_tool
    _break_loops(spans.values())
    return list(spans.values())


def _break_loops(spans: Iterable[ReadSpan]) -> None:
    """A service may send any parents."""
    first_reached_from: dict[TimedSpan | None, ReadSpan] = {}
    for span in spans:
        link: TimedSpan | None = span
        while link and link not in first_reached_from:
            first_reached_from[link] = span
            if first_reached_from.get(link.parent) is span:
                link.parent = None
            link = link.parent


def _unseen_replies(spans: Sequence[ReadSpan]) -> list[str]:
    """Return the gaps of a plain loop, whose calls only its model's replies show."""
    if any(span.kind in ("agent", "tool") for span in spans):
        return []
    unseen = [span for span in spans if span.kind == "model" and not span.replies and span.scope != MANUAL]
    if any(span.error == UNFINISHED for span in unseen):
        return [_NO_END]
    if any(not span.error for span in unseen):
        return [_NO_CONTENT]
    return []
