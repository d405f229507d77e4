"""The spans that another process has reported for one try, and whether more are to come."""

import asyncio
import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from holodeck.raw_spans import MAX_SPANS, RawSpan
from holodeck.tracing.capture import traceparent
from holodeck.tracing.conventions import kind_of
from holodeck.tracing.otlp.clocks import on_our_clock
from holodeck.tracing.otlp.decoding import WireSpan
from holodeck.tracing.turn_trace import TRACED_KINDS

MAX_BYTES = 200 * 1024**2
_TOO_LARGE = f"its spans are larger than {MAX_BYTES // 1024**2} MB, and the later ones were not kept"


class RemoteTrace:
    """The receiver's threads add to it, and the attempt's task reads it."""

    def __init__(self, trace_id: str) -> None:
        self.id = trace_id
        self._span_id = secrets.token_hex(8)
        self.traceparent = traceparent(trace_id, self._span_id)
        self.began = time.time()
        self.ended = self.began
        """When the target answered or failed."""
        self.is_awaited = True
        """False if the target turned the request away, or never got it."""
        self.gaps: list[str] = []
        """Why spans are lost, so that waiting would not make it whole."""
        self.lost_attributes = False
        self._spans: dict[str, WireSpan] = {}
        self._size = 0
        self._lock = threading.Lock()
        self._loop = asyncio.get_running_loop()
        self._changed = asyncio.Event()

    def add(self, spans: Sequence[WireSpan], size: int) -> None:
        """Keep spans that took this many bytes. One that is sent again counts once."""
        self._size += size
        if self._size > MAX_BYTES:
            self.lose(_TOO_LARGE)
            return
        if any(span.lost_attributes for span in spans):
            self.lost_attributes = True
        with self._lock:
            for span in spans:
                if len(self._spans) <= MAX_SPANS:  # With one too many, the log says so.
                    self._spans[span.raw.id] = span
        self._wake()

    def lose(self, why: str) -> None:
        """Note that spans were sent and are not kept."""
        if why not in self.gaps:
            self.gaps.append(why)
        self._wake()

    async def changed(self, seconds: float) -> None:
        """Wait for spans or a loss, but no longer than this."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), seconds)
        self._changed.clear()

    @property
    def is_empty(self) -> bool:
        """Whether no span has come."""
        return not self._spans

    @property
    def is_cut_short(self) -> bool:
        """Whether it is known never to become whole."""
        return bool(self.gaps) or len(self._spans) > MAX_SPANS

    def is_whole(self) -> bool:
        """Return whether spans have come, and so has the parent of each. A parent ends, and is sent, last."""
        spans = self._snapshot()
        known = {None, self._span_id, *(span.raw.id for span in spans)}
        has_a_root = any(span.parent in (None, self._span_id) for span in spans)
        return has_a_root and all(span.parent in known for span in spans)

    def may_go_on_elsewhere(self) -> bool:
        """Return whether a service behind the target may yet report, in a batch of its own."""
        spans = self._snapshot()
        kinds = {span.raw.id: kind_of(span.raw.attributes) for span in spans}
        if not any(kind in TRACED_KINDS for kind in kinds.values()):
            return True
        parents = {span.parent for span in spans}
        unanswered = [span for span in spans if span.is_request and span.raw.id not in parents]
        return any("model" not in (kinds[span.raw.id], kinds.get(span.parent or "")) for span in unanswered)

    def raw_spans(self) -> list[RawSpan]:
        """Return the spans so far, with their times on our clock."""
        return on_our_clock(self._snapshot(), self.began, self.ended)

    def _snapshot(self) -> list[WireSpan]:
        with self._lock:
            return list(self._spans.values())

    def _wake(self) -> None:
        with suppress(RuntimeError):  # The run has just ended.
            self._loop.call_soon_threadsafe(self._changed.set)
