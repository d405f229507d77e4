"""The spans that another process has reported for one try, and whether more are to come."""

import asyncio
import math
import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from holodeck.raw_spans import MAX_SPANS, RawSpan
from holodeck.tracing.capture import traceparent
from holodeck.tracing.conventions import kind_of, read_span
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
        self.has_late_spans = False
        """Whether a call that was part of the try was reported after `close`."""
        self._known: set[str] | None = None
        """Once it is closed, the ids of the spans that it had."""
        self._replied_at: dict[str, float] = {}
        """When the target's own span ended, on the clock of its sender."""
        self._size = 0
        self._lock = threading.Lock()
        self._loop = asyncio.get_running_loop()
        self._changed = asyncio.Event()

    def add(self, spans: Sequence[WireSpan], size: int) -> bool:
        """Keep spans that took this many bytes, or return False if it is closed. One that is sent again counts once."""
        with self._lock:
            if self._known is not None:
                self.has_late_spans |= any(self._is_missed(span) for span in spans if span.raw.id not in self._known)
                return False
            self._size += size
            if self._size > MAX_BYTES:
                self.lose(_TOO_LARGE)
                return True
            self.lost_attributes |= any(span.lost_attributes for span in spans)
            for span in spans:
                if len(self._spans) <= MAX_SPANS:  # With one too many, the log says so.
                    self._spans[span.raw.id] = span
        self._wake()
        return True

    def close(self) -> None:
        """Keep no further span, and only note whether one that matters comes."""
        with self._lock:
            self._known = set(self._spans)
            roots = [span for span in self._spans.values() if span.parent in (None, self._span_id)]
            self._replied_at = {span.sender: span.raw.end or 0 for span in roots}

    def drop_spans(self) -> None:
        """Free the spans of a closed trace."""
        with self._lock:
            self._spans = {}

    def _is_missed(self, span: WireSpan) -> bool:
        """Many an agent has a model write a title or a memory after it has replied, which is no part of the turn."""
        read = read_span(span.raw, self.ended)
        if read.kind == "model" and not any("tool_calls" in reply for reply in read.replies):
            return span.raw.start < self._replied_at.get(span.sender, math.inf)
        return read.kind in ("model", "tool", "retrieval")

    def lose(self, why: str) -> None:
        """Note that spans were sent and are not kept."""
        if why not in self.gaps:
            self.gaps.append(why)
        self._wake()

    async def changed(self, seconds: float) -> None:
        """Wait for spans or a loss, but no longer than this."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):  # In Python 3.11, `wait_for` can swallow a Ctrl+C.
                await self._changed.wait()
        self._changed.clear()

    @property
    def is_closed(self) -> bool:
        """Whether its turn is over."""
        return self._known is not None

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
