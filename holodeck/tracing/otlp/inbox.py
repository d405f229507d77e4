"""Hands the spans that arrive to the traces that expect them. The receiver's threads call it."""

import secrets
import threading
import time
from collections import defaultdict, deque
from http import HTTPStatus

from holodeck.config.extras import install_command
from holodeck.tracing.otlp.decoding import MalformedError, WireSpan, decode
from holodeck.tracing.otlp.remote_trace import RemoteTrace
from holodeck.tracing.otlp.request_body import RefusedError

MAX_REFUSALS_PER_S = 20


class Inbox:
    """The traces that one port is open for."""

    def __init__(self) -> None:
        self._mark = secrets.token_hex(4)
        """Each id begins with it, so that a body can be told to concern us without being decoded."""
        self._traces: dict[str, RemoteTrace] = {}
        self._refused_at: deque[float] = deque([0] * MAX_REFUSALS_PER_S, MAX_REFUSALS_PER_S)
        self._decoding = threading.Lock()
        """A decoded request takes many times the memory of its body."""
        self.last_refusal: str | None = None
        self.has_late_spans = False
        """Whether a call has been reported after its turn was checked."""
        self.has_heard = False
        """Whether a span of any of our traces has come, in time or not."""

    def new_id(self) -> str:
        """Return a trace id that nobody can guess."""
        return self._mark + secrets.token_hex(12)

    def expect(self, trace: RemoteTrace) -> None:
        """Take this trace's spans from now on."""
        self._traces[trace.id] = trace

    def forget(self, trace: RemoteTrace) -> None:
        """Take no more of them."""
        del self._traces[trace.id]

    def take(self, content: bytes, media_type: str, addressed_to: str) -> int:
        """Deliver a request's spans, and return how many nobody expects. Raises RefusedError.

        A program that has an address of its own need not pass our id on: `addressed_to` stands for that of its spans.
        """
        is_flooded = time.monotonic() - self._refused_at[0] < 1
        if is_flooded and addressed_to not in self._traces and not _mentions(content, self._mark):
            raise RefusedError(HTTPStatus.TOO_MANY_REQUESTS, "too many bad requests have come")
        by_trace: dict[str, list[WireSpan]] = defaultdict(list)
        with self._decoding:
            spans = _decoded(content, media_type)
        for span in spans:
            by_trace[addressed_to or span.trace_id].append(span)
        rejected = 0
        for trace_id, own in by_trace.items():
            self.has_heard |= trace_id.startswith(self._mark)
            trace = self._traces.get(trace_id)
            if not (trace and trace.add(own, size=len(content) * len(own) // len(spans))):
                rejected += len(own)
                self.has_late_spans |= bool(trace and trace.has_late_spans)
        return rejected

    def note_refusal(self, refusal: RefusedError, addressed_to: str) -> None:
        """Tell the traces whose spans a request may have held that those are lost."""
        if refusal.status == HTTPStatus.TOO_MANY_REQUESTS:
            return
        self._refused_at.append(time.monotonic())
        self.last_refusal = str(refusal)
        traces = [trace for trace in self._traces.copy().values() if not trace.is_closed]
        if addressed_to:
            lost = [trace for trace in traces if trace.id == addressed_to]
        elif not _mentions(refusal.content, self._mark):
            lost = []
        elif refusal.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:  # The part that was not read may be of any.
            lost = traces
        else:
            lost = [trace for trace in traces if _mentions(refusal.content, trace.id)]
        for trace in lost:
            trace.lose(f"a batch of its spans was refused, since {refusal}")


def _mentions(content: bytes, hex_id: str) -> bool:
    return any(form in content for form in (bytes.fromhex(hex_id), hex_id.encode(), hex_id.upper().encode()))


def _decoded(content: bytes, media_type: str) -> list[WireSpan]:
    try:
        return decode(content, media_type)
    except MalformedError as error:
        raise RefusedError(HTTPStatus.BAD_REQUEST, str(error), content) from None
    except ImportError:
        reason = f"protobuf needs HoloDeck's `tracing` extra. Export JSON, or run: {install_command('tracing')}"
        raise RefusedError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, reason, content) from None
