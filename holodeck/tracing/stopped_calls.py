"""The Agents SDK gives a tool call a span whether or not it runs. In process, `agents_sdk` adds one that tells."""

from collections import defaultdict
from collections.abc import Sequence

from holodeck.tracing.conventions import AGENTS_SDK, ReadSpan
from holodeck.tracing.refusals import reads_like_a_refusal
from holodeck.tracing.spans import TimedSpan

MAY_BE_HELD = "it has no result, as when it waits for approval, and the Agents SDK does not trace a run that is resumed"
UNWATCHED = "this version of the Agents SDK runs its tools in a way that HoloDeck does not know"
NO_SPAN = "its model was sent a result, but the call has no span, which the exporter may have dropped"
NOT_ENTERED = "its model was sent a result, but its function was not entered during this attempt"
WORDED_AS_REFUSED = "the result that its model was sent reads like a refusal"
_GUARDED = "its span does not say whether its guardrail stopped it"
_NO_GUARDRAILS = "its instrumentor, unlike OpenInference's, does not show whether a guardrail stopped it"
_INPUT_GUARDRAIL = "Tool input ("


class Doubts:
    """Tells which of a turn's tool spans may stand for a call that did not run."""

    def __init__(self, spans: Sequence[ReadSpan], *, is_unwatched: bool) -> None:
        self._is_unwatched = is_unwatched
        self._within: dict[TimedSpan | None, list[ReadSpan]] = defaultdict(list)
        for span in spans:
            self._within[span.parent].append(span)

    def about(self, span: ReadSpan, told_to_the_model: object) -> str | None:
        """Return why nothing shows that this call ran, or None if something does."""
        if span.is_conclusive or not span.ran:
            return None
        returned_none = told_to_the_model in ("", "None")
        if span.output is None and not span.error and not returned_none:
            return MAY_BE_HELD
        if self._is_unwatched:
            return UNWATCHED
        if span.scope != AGENTS_SDK:
            return _NO_GUARDRAILS
        within = self._within[span]
        if within and within[-1].name.startswith(_INPUT_GUARDRAIL):  # A later span would be of the function's work.
            return _GUARDED
        if not within and reads_like_a_refusal(span.output):  # An older SDK gives a guardrail no span.
            return WORDED_AS_REFUSED
        return None


def unconfirmed_gap(name: str, doubt: str) -> str:
    """Return what an attempt says of such a call."""
    return (
        f"nothing shows whether {name} ran: {doubt}. Have the code that runs the tool make a tool span of its own, "
        'with OpenTelemetry or, in process, with @h.span(kind="tool")'
    )
