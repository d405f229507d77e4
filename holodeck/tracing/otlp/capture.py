"""The capture of a service or a program: a trace id for each try, and the wait for its spans."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from holodeck.raw_spans import LateSpans, RawSpan, SpanLog
from holodeck.recording import current_recording
from holodeck.tracing.capture import Capture, TraceContext
from holodeck.tracing.conventions import kind_of, read_span
from holodeck.tracing.otlp.dropped_spans import ids_asked_for, lacks_a_call, lacks_tokens
from holodeck.tracing.otlp.receiver import Receiver, receiving
from holodeck.tracing.otlp.remote_trace import RemoteTrace
from holodeck.tracing.slots import lending_the_slot

_USUAL_DELAY_S = 6
"""Exporters send a batch every 5 seconds."""
_SILENT_TURNS = 3
"""After this many turns were waited for in vain, and no span has ever come, the rest do not wait."""
_NOT_THE_AGENT = "no span of the target's model or tool calls came. Switch on its framework's OpenTelemetry tracing"
_NOT_FLUSHED = "the program ended before it had sent all its spans. Have it shut its tracer provider down as it exits"
_LOST_ATTRIBUTES = "the agent's tracing dropped some of a span's attributes. Raise its OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"
_DROPPED = (
    "its messages or token counts show a call that has no span. "
    "If its exporter drops spans, raise its OTEL_BSP_MAX_QUEUE_SIZE"
)
_INTERRUPTED = "the run was interrupted before all the target's spans had come"


class Listening(NamedTuple):
    """How to listen for a target's spans. The defaults are for a program, which has sent them all when it ends."""

    port: int = 0
    """0 is any free one."""
    timeout: float = 0
    """Seconds to wait for them after its answer."""
    variables: Callable[[str], Mapping[str, str]] | None = None
    """From an endpoint to the variables that point a program at it."""
    expects_spans: bool = True
    """Whether a turn without any has a gap."""


@contextmanager
def over_otlp(listening: Listening, note: Callable[[str], None]) -> Iterator[Capture]:
    """Listen for a target's spans, and yield its capture. Raises ConfigError if the port is in use."""
    with receiving(listening.port) as receiver:
        capture = _OverOtlp(receiver, listening, note)
        try:
            yield capture
        finally:
            for trace in capture.issued:
                receiver.inbox.forget(trace)


class _OverOtlp(Capture):
    def __init__(self, receiver: Receiver, listening: Listening, note: Callable[[str], None]) -> None:
        self._receiver = receiver
        self._listening = listening
        self._timeout = listening.timeout
        self._note = note
        self._tries: dict[SpanLog, list[RemoteTrace]] = {}
        self._silent_turns = 0
        self._call_ids: set[str] = set()
        """Of the calls that models have asked for so far."""
        self.issued: list[RemoteTrace] = []

    def begin_try(self, log: SpanLog) -> TraceContext:
        log.is_remote = True
        inbox = self._receiver.inbox
        trace = RemoteTrace(inbox.new_id())
        inbox.expect(trace)
        self.issued.append(trace)
        self._tries.setdefault(log, []).append(trace)
        if not self._listening.variables:
            return TraceContext(trace.traceparent)
        return TraceContext(trace.traceparent, self._listening.variables(f"{self._receiver.url}/{trace.id}"))

    def end_try(self, log: SpanLog, *, was_taken_up: bool) -> None:
        trace = self._tries[log][-1]
        trace.ended = time.time()
        trace.is_awaited = was_taken_up

    async def collect(self, log: SpanLog) -> None:
        traces = self._tries.get(log, [])
        try:
            await self._wait_for(traces)
        finally:
            _fill(log, traces)

    async def end_turn(self, log: SpanLog) -> None:
        traces = self._tries.pop(log, [])
        try:
            await self._wait_for(traces)
        finally:
            for trace in traces:
                trace.close()
            _fill(log, traces)
            for trace in traces:
                log.gaps += self._gaps(trace)
        if traces and traces[-1].is_awaited and traces[-1].is_empty and not _is_being_cancelled():
            self._note_silence(log)
        recording = current_recording()
        if recording:
            seeming_whole = traces if log.readers and not log.gaps else []
            recording.late_spans.append(self._watch(seeming_whole))
        for trace in traces:
            trace.drop_spans()

    def _watch(self, traces: list[RemoteTrace]) -> LateSpans:
        ended = max((trace.ended for trace in traces), default=0)
        until = ended + min(self._timeout, _USUAL_DELAY_S)
        return LateSpans(until, lambda: any(trace.has_late_spans for trace in traces))

    def why_unseen(self, log: SpanLog) -> str | None:
        if not self._listening.expects_spans:
            return None
        return _NOT_THE_AGENT if log.readers else self._why_silent()

    def _note_silence(self, log: SpanLog) -> None:
        self._silent_turns += 1
        if log.gaps:
            self._note(f"A trace is missing: {log.gaps[0]}.")
        elif log.readers:  # They are those of an earlier try.
            log.gaps.append(self._why_silent())
        elif self._timeout:
            self._note(f"A trace is missing: {self._why_silent()}.")

    def _why_silent(self) -> str:
        refusal = self._receiver.inbox.last_refusal
        if refusal:
            return f"no span came from the target, and a request to the receiver was refused, since {refusal}"
        if not self._timeout:
            return (
                "the program sent no span. Have it export OTLP over HTTP and flush as it exits, "
                "or say where its tool calls are, as in response: {text: reply, tool_calls: calls}"
            )
        return (
            f"no span came from the target. Have it read the `traceparent` header, and export OTLP over HTTP to "
            f"{self._receiver.url} within {self._timeout:g} s of its answer (execution.trace_timeout)"
        )

    async def _wait_for(self, traces: list[RemoteTrace]) -> None:
        if _is_being_cancelled() or not any(self._time_left(trace) > 0 for trace in traces):
            return
        async with lending_the_slot():
            for trace in traces:
                seconds = self._time_left(trace)
                while seconds > 0:
                    await trace.changed(seconds)
                    seconds = self._time_left(trace)

    def _time_left(self, trace: RemoteTrace) -> float:
        never_reports = self._silent_turns >= _SILENT_TURNS and not self._receiver.inbox.has_heard
        if not self._timeout or not trace.is_awaited or trace.is_cut_short or (never_reports and trace.is_empty):
            return 0
        waited = max(0, time.time() - trace.ended)
        if not trace.is_whole():
            return self._timeout - waited
        if self._receiver.inbox.has_late_spans or trace.may_go_on_elsewhere():
            return min(self._timeout, _USUAL_DELAY_S) - waited
        return 0

    def _gaps(self, trace: RemoteTrace) -> list[str]:
        if trace.is_cut_short or trace.is_empty:
            return list(trace.gaps)
        if trace.is_whole():
            if trace.lost_attributes:
                return [_LOST_ATTRIBUTES]
            return [_DROPPED] if self._has_dropped_spans(trace) else []
        if _is_being_cancelled():
            return [_INTERRUPTED]
        if not self._timeout:
            return [_NOT_FLUSHED]
        return [
            f"some of the target's spans did not come within {self._timeout:g} s. Lower its OTEL_BSP_SCHEDULE_DELAY "
            "or raise execution.trace_timeout, and have every traced service on the way export to HoloDeck"
        ]

    def _has_dropped_spans(self, trace: RemoteTrace) -> bool:
        raws = trace.raw_spans()
        calls = [read_span(raw, trace.ended) for raw in raws if kind_of(raw.attributes) in ("model", "tool")]
        asked = ids_asked_for(calls)
        self._call_ids |= asked
        # A plain loop resumes nothing, and some servers give every call the same id.
        may_resume = any(kind_of(raw.attributes) in ("agent", "tool") for raw in raws)
        return lacks_a_call(calls, self._call_ids if may_resume else asked) or lacks_tokens(raws, calls)


def _is_being_cancelled() -> bool:
    task = asyncio.current_task()
    return bool(task and task.cancelling())


def _fill(log: SpanLog, traces: list[RemoteTrace]) -> None:
    log.readers.clear()
    for trace in traces:
        for raw in trace.raw_spans():
            log.add(partial(_itself, raw))


def _itself(raw: RawSpan) -> RawSpan:
    return raw
