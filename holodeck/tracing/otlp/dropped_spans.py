"""An exporter whose queue is full drops spans and tells nobody. The spans that did come may still show it."""

from collections.abc import Iterator, Sequence, Set

from holodeck.raw_spans import RawSpan
from holodeck.tracing.conventions import ReadSpan

_TOKENS_OF_A_RUN = "gen_ai.aggregated_usage.input_tokens"
"""pydantic-ai's sum over an agent's own model calls."""


def ids_asked_for(spans: Sequence[ReadSpan]) -> set[str]:
    """Return the ids of the calls that the models' replies ask for."""
    return {call["id"] for span in spans for reply in span.replies for call in reply.get("tool_calls", ())}


def lacks_a_call(spans: Sequence[ReadSpan], asked: Set[str]) -> bool:
    """Return whether a model was sent a call of this turn that is not among those `asked` for, and has no span.

    A framework may write a handoff into the history itself.
    """
    tools = [span for span in spans if span.kind == "tool"]
    ran = {span.call_id for span in tools}
    without_ids = {span.name for span in tools if not span.call_id}
    return any(
        not (call_id in asked or call_id in ran or name in without_ids)
        for span in spans
        for call_id, name in _results_since_the_question(span)
        if not name.startswith("transfer_")
    )


def _results_since_the_question(span: ReadSpan) -> Iterator[tuple[str, str]]:
    """Yield the id of each call and its tool's name, which is empty if the server keeps the history."""
    answered = []
    names: dict[str, str] = {}
    for message in reversed(span.sent):
        if "tool_call_id" in message:
            answered.append(message["tool_call_id"])
        elif message["role"] == "user":
            break
        names |= {call["id"]: call["name"] for call in message.get("tool_calls", ())}
    for call_id in answered:
        yield call_id, names.get(call_id, "")


def lacks_tokens(raws: Sequence[RawSpan], spans: Sequence[ReadSpan]) -> bool:
    """Return whether the agents' spans count more tokens than the model calls have."""
    seen = sum(span.usage.prompt_tokens for span in spans if span.usage)
    counted = [raw.attributes.get(_TOKENS_OF_A_RUN) for raw in raws]
    return sum(count for count in counted if isinstance(count, int)) > seen
