"""Spans that went astray. A worker that serves several attempts from a queue cannot know whose job it has.

Its spans go to no attempt, or to the one that started it. They are never handed to another on a guess: each turn that
they may belong to, or may have got into, says so.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from holodeck.raw_spans import MAX_SPANS, RawSpan, SpanLog, started_thread, unowned
from holodeck.tracing.conventions import kind_of
from holodeck.tracing.turn_trace import TurnTrace, read_trace

ADVICE = "Have a shared worker run each job in its sender's context, with contextvars.copy_context().run"
_MISSING = f"a thread or task that belongs to no running attempt made calls during this turn. {ADVICE}"
_MIXED = f"its trace may hold another attempt's calls. {ADVICE}"
_ELSEWHERE = f"its calls may be in another attempt's trace. {ADVICE}"

_Worker = threading.Thread | asyncio.Task[Any]


class _Unseen(NamedTuple):
    """A turn with no model or tool span."""

    question: str
    began: float
    ended: float


@dataclass(slots=True)
class _Meanwhile:
    """What happened elsewhere during a turn."""

    unowned: list[Callable[[], RawSpan]] = field(default_factory=list)
    late: list[Callable[[], RawSpan]] = field(default_factory=list)
    """Spans for turns that were over."""
    unseen: list[_Unseen] = field(default_factory=list)
    began: float = field(default_factory=time.time)
    by_workers: dict[_Worker, list[Callable[[], RawSpan]]] = field(default_factory=dict)
    """The turn's own spans, by the thread or task that it started and that made them."""
    may_be_elsewhere: bool = False
    """Whether a worker made calls for a turn that has ended, while this one had none."""


_turns: dict[SpanLog, _Meanwhile] = {}
"""Those that are under way, in any run of this process."""
_lock = threading.Lock()


def begin_turn(log: SpanLog) -> None:
    """Start to watch for strays, unless an earlier try has."""
    with _lock:
        log.watch = partial(_note_workers, _turns.setdefault(log, _Meanwhile()))
        unowned.forward = _add_unowned


def end_turn(log: SpanLog) -> None:
    """Add to the log's gaps if some of its spans may be elsewhere, or if it holds those of another turn."""
    with _lock:
        meanwhile = _turns.pop(log, None)
        others = _turns.copy()
        log.forward = _add_late
        log.watch = None
        if not others:
            unowned.forward = None
    if not meanwhile:
        return
    if _may_have_lost_calls(meanwhile):
        log.gaps.append(_MISSING)
    if _shows_no_work(log):
        _note_unseen(log, meanwhile, others)
    elif _holds_anothers_job(log, meanwhile, others):
        log.gaps.insert(0, _MIXED)
        log.is_mixed = True


def _note_unseen(log: SpanLog, meanwhile: _Meanwhile, others: dict[SpanLog, _Meanwhile]) -> None:
    """This turn has no calls of its own, so they may be in one that is still under way."""
    for other, theirs in others.items():
        if other.readers:
            theirs.unseen.append(_Unseen(log.question, meanwhile.began, time.time()))
    if not log.readers or not log.question:  # With no span at all, it says so already.
        return
    for other, theirs in others.items():
        since = [read for read in _of_lasting_workers(theirs) if read().start >= meanwhile.began]
        own = None if other.question == log.question else other.question
        meanwhile.may_be_elsewhere |= _answers_any(read_trace(SpanLog(since)), {log.question}, own)
    if meanwhile.may_be_elsewhere:
        log.gaps.append(_ELSEWHERE)


def _holds_anothers_job(log: SpanLog, meanwhile: _Meanwhile, others: dict[SpanLog, _Meanwhile]) -> bool:
    """A turn with no calls of its own is a sign if its question is here, or if a worker made calls here meanwhile."""
    waiting = [other for other in others if _shows_no_work(other)]
    unseen = meanwhile.unseen + [_Unseen(other.question, others[other].began, time.time()) for other in waiting]
    if not unseen:
        return False
    made = [read() for read in _of_lasting_workers(meanwhile)]
    calls = [(raw.start, raw.end) for raw in made if raw.end and _is_work(raw)]
    served = [other for other in waiting if any(start >= others[other].began for start, _ in calls)]
    for other in served:
        others[other].may_be_elsewhere = True
    if any(turn.began <= start and end <= turn.ended for turn in unseen for start, end in calls):
        return True
    questions = {turn.question for turn in unseen} - {log.question, ""}
    return bool(questions) and _answers_any(read_trace(log), questions, log.question)


def _shows_no_work(log: SpanLog) -> bool:
    return not log.readers or not any(_is_work(read()) for read in list(log.readers))


def _is_work(raw: RawSpan) -> bool:
    return kind_of(raw.attributes) in ("model", "tool")


def _note_workers(meanwhile: _Meanwhile, read: Callable[[], RawSpan]) -> None:
    thread = threading.current_thread()
    if started_thread.get() is thread:
        meanwhile.by_workers.setdefault(thread, []).append(read)
        return
    with suppress(RuntimeError):  # No event loop runs here.
        task = asyncio.current_task()
        if task:
            meanwhile.by_workers.setdefault(task, []).append(read)


def _of_lasting_workers(meanwhile: _Meanwhile) -> list[Callable[[], RawSpan]]:
    return [read for worker, reads in list(meanwhile.by_workers.items()) if _goes_on(worker) for read in reads]


def _goes_on(worker: _Worker) -> bool:
    if isinstance(worker, threading.Thread):
        return worker.is_alive()
    return not worker.done()


def _add_unowned(read: Callable[[], RawSpan]) -> None:
    for meanwhile in list(_turns.values()):
        if len(meanwhile.unowned) < MAX_SPANS:
            meanwhile.unowned.append(read)


def _add_late(read: Callable[[], RawSpan]) -> None:
    for meanwhile in list(_turns.values()):
        if len(meanwhile.late) < MAX_SPANS:
            meanwhile.late.append(read)


def _may_have_lost_calls(meanwhile: _Meanwhile) -> bool:
    """A late model call alone is no sign of it, since many an agent writes a title or a memory after it has replied."""
    if meanwhile.unowned:
        trace = read_trace(SpanLog(meanwhile.unowned))
        if trace.calls or trace.model_calls:
            return True
    return bool(meanwhile.late and read_trace(SpanLog(meanwhile.late)).calls)


def _answers_any(trace: TurnTrace, questions: set[str], own: str | None) -> bool:
    for span in trace.model_calls:
        asked = [str(message.get("content")) for message in span.sent if message["role"] == "user"]
        is_own = own is not None and any(own in text for text in asked)
        if asked and not is_own and any(question in asked[-1] for question in questions):
            return True
    return False
