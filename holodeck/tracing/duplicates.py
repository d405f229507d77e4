"""One call that two libraries both traced, such as a framework and the provider's SDK under it, is one span."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from holodeck.tracing.conventions import ReadSpan
from holodeck.tracing.spans import TimedSpan


def without_duplicates(spans: Sequence[ReadSpan]) -> list[ReadSpan]:
    """Return the spans, which are in order of their start, with each duplicate merged into its original."""
    originals: dict[TimedSpan | None, ReadSpan] = {}
    for outer, inner in _nested_model_calls(spans):
        answered = [span for span in inner if span.usage or not span.error] or inner[-1:]
        if len(answered) == 1:
            originals[answered[0]] = outer
            for span in inner:
                if span is not answered[0]:  # A try that failed.
                    span.kind = "other"
        else:  # It stands for several calls, and its tokens are their sum.
            outer.kind = "other"
            outer.usage = outer.model = None
            for span in inner:
                span.traces_every_tool |= outer.traces_every_tool
    originals |= _side_by_side([span for span in spans if span not in originals])
    for span in reversed(spans):
        if span in originals:
            _complete(originals[span], span)
        while span.parent in originals:
            span.parent = originals[span.parent]
    return [span for span in spans if span not in originals]


def _nested_model_calls(spans: Sequence[ReadSpan]) -> Iterator[tuple[ReadSpan, list[ReadSpan]]]:
    enclosing: dict[TimedSpan | None, ReadSpan | None] = {}
    within: dict[ReadSpan, list[ReadSpan]] = defaultdict(list)
    for span in spans:
        outer = enclosing.get(span.parent)
        if span.kind == "model":
            enclosing[span] = span
            if outer and span.start <= outer.end:  # A stream may leave its span as the current one.
                within[outer].append(span)
        elif span.kind == "other":  # A call that a tool makes is its own, even while a reply is being streamed.
            enclosing[span] = outer
    return iter(within.items())


def _side_by_side(spans: Sequence[ReadSpan]) -> dict[TimedSpan | None, ReadSpan]:
    """LangChain's spans are not the parents of those within them, and nor is a stream's."""
    originals: dict[TimedSpan | None, ReadSpan] = {}
    under_way: list[ReadSpan] = []
    taken: set[tuple[ReadSpan, str]] = set()
    for span in spans:
        if span.kind not in ("model", "tool", "retrieval"):
            continue
        under_way = [other for other in under_way if other.end >= span.start]
        alike = [other for other in under_way if (other, span.scope) not in taken and _is_same_call(other, span)]
        if alike:
            original = next((other for other in alike if other.output == span.output), alike[0])
            originals[span] = original
            taken.add((original, span.scope))
        else:
            under_way.append(span)
    return originals


def _is_same_call(first: ReadSpan, second: ReadSpan) -> bool:
    if first.kind != second.kind or first.scope == second.scope:
        return False
    if first.kind == "tool":
        return first.name == second.name
    if first.kind == "retrieval":
        return bool(first.input == second.input)
    if first.usage and second.usage:
        return first.usage.completion_tokens == second.usage.completion_tokens
    shorter, longer = sorted([first.model or "", second.model or ""], key=len)
    return shorter in longer


def _complete(original: ReadSpan, duplicate: ReadSpan) -> None:
    for name in ("input", "output", "usage", "model", "provider", "sent", "replies"):
        if not getattr(original, name):
            setattr(original, name, getattr(duplicate, name))
    original.traces_every_tool |= duplicate.traces_every_tool
    if _count_requests(duplicate) > _count_requests(original):  # LangChain leaves out the provider's own tools.
        original.output = original.replies = duplicate.replies
    if original.kind == "tool":
        original.ran &= duplicate.ran
        original.is_conclusive |= duplicate.is_conclusive
        original.error = original.error or duplicate.error


def _count_requests(span: ReadSpan) -> int:
    return sum(len(reply.get("tool_calls", ())) for reply in span.replies)
