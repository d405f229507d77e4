"""Spans that went astray. A worker that serves several attempts from a queue cannot know whose job it has.

Its spans go to no attempt, or to the one that started it. They are never handed to another on a guess: each turn that
they may belong to, or may have got into, says so.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from holodeck.raw_spans import MAX_SPANS, RawSpan, SpanLog, started_thread, unowned
from holodeck.recording import current_span_log
from holodeck.tracing.conventions import kind_of
from holodeck.tracing.turn_trace import TurnTrace, read_trace

ADVICE = "Have a shared worker run each job in its sender's context, with contextvars.copy_context().run"
_MISSING = f"a thread or task that belongs to no running attempt made calls during this turn. {ADVICE}"
_MIXED = f"its trace may hold another attempt's calls. {ADVICE}"
_ELSEWHERE = f"its calls may be in another attempt's trace. {ADVICE}"

_MOST_QUEUES = 20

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
    sent_to: set[object] = field(default_factory=set)
    """The queues that it has put something on."""
    senders: set[_Worker] = field(default_factory=set)
    """The threads and tasks that did so."""
    for_others: list[Callable[[], RawSpan]] = field(default_factory=list)
    """Its spans by a worker that takes its jobs from a queue which another turn has sent to."""
    by_others: list[Callable[[], RawSpan]] = field(default_factory=list)
    """Other turns' spans by a worker that takes its jobs from a queue which this turn has sent to."""


_turns: dict[SpanLog, _Meanwhile] = {}
"""Those that are under way, in any run of this process."""
_lock = threading.Lock()
_served: ContextVar[tuple[object, ...]] = ContextVar("served_queues", default=())
"""The queues that the calling code takes its jobs from. A job that brings its sender's context does not see them."""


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
    if _has_work(meanwhile.by_others):
        log.gaps.append(_ELSEWHERE)
    if not _has_work(log.readers):
        _note_unseen(log, meanwhile, others)
    elif _has_work(meanwhile.for_others) or _holds_anothers_job(log, meanwhile, others):
        log.gaps.insert(0, _MIXED)
        log.is_mixed = True


def note_put(queue: object) -> None:
    """Note that the calling turn sends a job. What is put back where it was taken, as in a pool, is none."""
    meanwhile = _turns.get(current_span_log() or unowned)
    if meanwhile and queue not in _served.get():
        meanwhile.sent_to.add(queue)
        meanwhile.senders.add(_current_task() or threading.current_thread())


def note_get(queue: object) -> None:
    """Note that the calling code takes a job. Code that has sent one before only waits for the reply."""
    meanwhile = _turns.get(current_span_log() or unowned)
    if not meanwhile or queue in _served.get():
        return
    if (_current_task() or threading.current_thread()) not in meanwhile.senders:
        _served.set((*_served.get()[-_MOST_QUEUES:], queue))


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
    waiting = [other for other in others if not _has_work(other.readers)]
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
    questions = {turn.question for turn in unseen} - {log.question, *log.earlier_questions, ""}
    return bool(questions) and _answers_any(read_trace(log), questions, log.question)


def _has_work(readers: list[Callable[[], RawSpan]]) -> bool:
    return bool(readers) and any(_is_work(read()) for read in list(readers))


def _is_work(raw: RawSpan) -> bool:
    return kind_of(raw.attributes) in ("model", "tool")


def _note_workers(meanwhile: _Meanwhile, read: Callable[[], RawSpan]) -> None:
    thread = threading.current_thread()
    if started_thread.get() is thread:
        meanwhile.by_workers.setdefault(thread, []).append(read)
    elif task := _current_task():
        meanwhile.by_workers.setdefault(task, []).append(read)
    served = _served.get()
    if not served:
        return
    for theirs in list(_turns.values()):
        if theirs is not meanwhile and not theirs.sent_to.isdisjoint(served):
            meanwhile.for_others.append(read)
            theirs.by_others.append(read)


def _current_task() -> asyncio.Task[Any] | None:
    with suppress(RuntimeError):  # No event loop runs here.
        return asyncio.current_task()
    return None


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
