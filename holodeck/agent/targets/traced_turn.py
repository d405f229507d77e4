"""What a target's trace adds to its answer. What the target returns itself wins."""

from collections import defaultdict
from collections.abc import Callable

from holodeck.agent.answer import Answer
from holodeck.agent.targets.returned import Returned
from holodeck.config.forbidden_names import without_prefix
from holodeck.runs.results import TokenUsage, ToolInvocation
from holodeck.runs.tally import total_cost
from holodeck.tracing.conventions import UNFINISHED
from holodeck.tracing.turn_trace import TurnTrace

SpanPricer = Callable[[str | None, str | None, TokenUsage], float | None]
"""From a call's provider, model and tokens to its cost, if that is known."""


def add_trace(answer: Answer, trace: TurnTrace, returned: Returned | None, price: SpanPricer) -> None:
    """Fill in what the trace shows and the target did not say. `returned` is None if it broke."""
    answer.spans = list(trace.spans)
    answer.gaps = trace.gaps if trace.is_cut_short else []
    if not (answer.calls or answer.reports_calls):
        answer.events[:0] = trace.calls
        answer.reports_calls = trace.shows_calls
        answer.gaps = trace.gaps
        answer.has_unknown_calls = bool(trace.gaps)
    else:
        _join_calls(answer, has_own_list=bool(returned and returned.has_own_list))
    answer.retrieved = answer.retrieved or trace.retrieved
    # A stream that the agent left open was paid for, unlike a call that failed.
    paid_for = (None, UNFINISHED) if returned else (None,)
    calls = [span for span in trace.model_calls if span.usage or span.error in paid_for]
    for span in calls:
        span.cost = price(span.provider, span.model, span.usage) if span.usage else None
    if not calls:
        return
    usage = TokenUsage.total([span.usage for span in calls])
    cost = None if trace.is_cut_short else total_cost([span.cost for span in calls])
    tracker = answer.tracker
    if returned and returned.usage:
        is_the_same = usage and usage.total_tokens == returned.usage.total_tokens
        usage = returned.usage
        if cost is None or not is_the_same:
            cost = tracker.costs[-1]
    if returned and returned.cost is not None:
        cost = returned.cost
    tracker.usages = [usage]
    tracker.costs = [cost]
    answer.tool_time_ms = max(0, tracker.time_ms - trace.model_time_ms)  # All that is not a model's.
    tracker.time_ms -= answer.tool_time_ms


def _join_calls(answer: Answer, *, has_own_list: bool) -> None:
    """Give each reported call its span. Messages and streams are completed with the calls that only the trace has."""
    reported: dict[str, list[ToolInvocation]] = defaultdict(list)
    for each in answer.calls:
        reported[without_prefix(each.name)].append(each)
    for needs_same_arguments in (True, False):
        for span in answer.unlisted_calls:
            traced = span.call
            assert traced
            alike = reported[without_prefix(span.name)]
            call = next((call for call in alike if call.args == traced.args or not needs_same_arguments), None)
            if call:
                alike.remove(call)
                span.call = call
                if not has_own_list:
                    call.ran &= traced.ran
                    call.duration_ms = traced.duration_ms
    if not has_own_list:
        answer.list_calls([span for span in answer.unlisted_calls if span.call and not span.call.unconfirmed])
