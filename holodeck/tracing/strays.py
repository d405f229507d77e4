"""Spans that went astray. A worker that serves several attempts from a queue cannot know whose job it has.

Its spans go to no attempt, or to the one that started it. They are never handed to another on a guess: each turn that
they may belong to, or may have got into, says so.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from holodeck.raw_spans import RawSpan, SpanLog, unowned
from holodeck.tracing.turn_trace import TurnTrace, read_trace

ADVICE = "Have a shared worker run each job in its sender's context, with contextvars.copy_context().run"
_MISSING = f"a thread or task that belongs to no running attempt made calls during this turn. {ADVICE}"
_MIXED = f"its trace holds another attempt's calls. {ADVICE}"


@dataclass(slots=True)
class _Meanwhile:
    """What happened elsewhere during a turn."""

    unowned: SpanLog = field(default_factory=SpanLog)
    late: SpanLog = field(default_factory=SpanLog)
    """Spans for turns that were over."""
    unseen_questions: set[str] = field(default_factory=set)
    """Those of turns that had no spans."""


_turns: dict[SpanLog, _Meanwhile] = {}
"""Those that are under way, in any run of this process."""
_lock = threading.Lock()


def begin_turn(log: SpanLog) -> None:
    """Start to watch for strays, unless an earlier try has."""
    with _lock:
        _turns.setdefault(log, _Meanwhile())
        unowned.forward = _add_unowned


def end_turn(log: SpanLog) -> None:
    """Add to the log's gaps if some of its spans may be elsewhere, or if it holds those of another turn."""
    with _lock:
        meanwhile = _turns.pop(log, None)
        others = _turns.copy()
        log.forward = _add_late
        if not others:
            unowned.forward = None
    if not meanwhile:
        return
    if _may_have_lost_calls(meanwhile):
        log.gaps.append(_MISSING)
    if not log.readers:
        for other in others.values():
            other.unseen_questions.add(log.question)
        return
    unseen = meanwhile.unseen_questions | {other.question for other in others if not other.readers}
    unseen -= {log.question, ""}
    if unseen and _answers_any(read_trace(log), unseen, log.question):
        log.gaps.insert(0, _MIXED)
        log.is_mixed = True


def _add_unowned(read: Callable[[], RawSpan]) -> None:
    for meanwhile in list(_turns.values()):
        meanwhile.unowned.add(read)


def _add_late(read: Callable[[], RawSpan]) -> None:
    for meanwhile in list(_turns.values()):
        meanwhile.late.add(read)


def _may_have_lost_calls(meanwhile: _Meanwhile) -> bool:
    """A late model call alone is no sign of it, since many an agent writes a title or a memory after it has replied."""
    if meanwhile.unowned.readers:
        trace = read_trace(meanwhile.unowned)
        if trace.calls or trace.model_calls:
            return True
    return bool(meanwhile.late.readers and read_trace(meanwhile.late).calls)


def _answers_any(trace: TurnTrace, questions: set[str], own: str) -> bool:
    for span in trace.model_calls:
        asked = [str(message.get("content")) for message in span.sent if message["role"] == "user"]
        if asked and not any(own in text for text in asked) and any(question in asked[-1] for question in questions):
            return True
    return False
