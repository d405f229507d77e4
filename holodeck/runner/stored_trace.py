"""From the spans of an attempt's turns to the trace that a run file has for it."""

from collections.abc import Iterator, Sequence
from typing import Any

from holodeck.runner.trace_content import ContentStore
from holodeck.runner.turns import Turn
from holodeck.runs.results import Message, Span, ToolInvocation, TraceGap
from holodeck.runs.trace import turn_name
from holodeck.tracing.spans import TimedSpan


def trace_fields(turns: Sequence[Turn], messages: Sequence[Message], calls: Sequence[ToolInvocation]) -> dict[str, Any]:
    """Return an attempt's `trace`, and its `trace_gaps` if it has any."""
    content = ContentStore(messages, calls)
    positions = {id(call): position for position, call in enumerate(calls)}
    ids: dict[TimedSpan | None, str] = {}
    trace: list[Span] = []
    gaps: list[TraceGap] = []
    for turn in turns:
        if turn.skipped:
            break
        root = _whole_turn(turn)
        spans = [root]
        if turn.answer.spans or calls:
            spans += [*_parents_first(turn.answer.spans), *_returned_calls(turn)]
        for span in spans:
            ids[span] = str(len(trace) + 1)
            position = positions.get(id(span.call))
            given, returned = content.of(span, f"/trace/{len(trace)}", position)
            stored = Span(
                id=ids[span],
                parent=None if span is root else ids[span.parent or root],
                kind=span.kind,
                name=span.name,
                turn=turn.index,
                start_ms=_milliseconds(span.start - turns[0].started) if span.is_timed else None,
                duration_ms=_duration(span),
                input=given,
                output=returned,
                error=span.error,
                model=span.model,
                token_usage=span.usage,
                cost=span.cost,
                tool_call=position,
                mocked=span.call.mocked if span.call else span.is_mocked,
            )
            trace.append(stored)
        gaps += [
            TraceGap(turn=turn.index, message=gap, hides_calls=turn.answer.has_unknown_calls)
            for gap in turn.answer.gaps
        ]
    if gaps:
        return {"trace": trace, "trace_gaps": gaps}
    return {"trace": trace}


def _whole_turn(turn: Turn) -> TimedSpan:
    root = TimedSpan("agent", turn_name(turn.index), turn.started, turn.ended, None, turn.question.input)
    root.output = turn.answer.text
    if turn.broken_by in ("agent", "mocks"):
        root.error = turn.errors[0]
    return root


def _returned_calls(turn: Turn) -> list[TimedSpan]:
    """The calls that a target returned, and that have no span of their own."""
    traced = {id(span.call) for span in turn.answer.spans}
    calls = [call for call in turn.answer.calls if id(call) not in traced]
    return [TimedSpan("tool", call.name, 0, 0, error=call.error, call=call, is_timed=False) for call in calls]


def _duration(span: TimedSpan) -> float | None:
    if span.is_timed:
        return _milliseconds(span.end - span.start)
    return span.call.duration_ms if span.call else None


def _parents_first(spans: Sequence[TimedSpan]) -> Iterator[TimedSpan]:
    """In order of their start. Only two machines' clocks can put a child before its parent."""
    done: set[TimedSpan] = set()
    for span in sorted(spans, key=lambda span: span.start):
        waiting: list[TimedSpan] = []
        link: TimedSpan | None = span
        while link and link not in done:
            done.add(link)
            waiting.append(link)
            link = link.parent
        yield from reversed(waiting)


def _milliseconds(seconds: float) -> float:
    return max(0.0, round(1000 * seconds, 1))
