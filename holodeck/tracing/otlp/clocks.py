"""Move the spans of a machine whose clock differs from ours to where they can have happened."""

import time
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

from holodeck.raw_spans import RawSpan
from holodeck.tracing.otlp.decoding import WireSpan


def on_our_clock(spans: Sequence[WireSpan], began: float, ended: float) -> list[RawSpan]:
    """Return the spans of a try that lasted from `began` to `ended`. Each sender's keep their order and lengths."""
    offsets = _offsets(spans, began, ended)
    now = time.time()
    moved = []
    for span in spans:
        raw = span.raw
        start = min(max(raw.start + offsets.get(span.sender, 0), began), now)
        length = raw.end - raw.start if raw.start and raw.end else 0
        moved.append(replace(raw, start=start, end=start + min(max(length, 0), now - began)))
    return moved


def _offsets(spans: Sequence[WireSpan], began: float, ended: float) -> dict[str, float]:
    """A sender's first span begins after its parent and before the try ends. If not, it is moved to the parent."""
    timed = sorted((span for span in spans if span.raw.start), key=lambda span: span.raw.start)
    ids = {span.raw.id for span in timed}
    children: dict[str | None, list[WireSpan]] = defaultdict(list)
    for span in timed:
        children[span.parent if span.parent in ids else None].append(span)
    offsets: dict[str, float] = {}
    pending = deque((span, began) for span in children[None])
    while pending:
        span, earliest = pending.popleft()
        start = span.raw.start
        offset = offsets.setdefault(span.sender, 0 if earliest <= start <= ended else earliest - start)
        pending += [(child, start + offset) for child in children[span.raw.id]]
    return offsets
