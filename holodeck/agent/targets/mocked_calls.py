"""Mark the calls of a Python target that mocks answered, and notice one that a mock should have."""

from collections import Counter
from collections.abc import Sequence

from holodeck.agent.answer import Answer
from holodeck.attempt_scope import AttemptScope, MockedCall
from holodeck.mocking import mockable_functions
from holodeck.runs.results import ToolInvocation
from holodeck.tracing.spans import TimedSpan

_ONLY_MOCKED = "only the mocked calls are known, since the target neither reports its `tool_calls` nor is traced"


def add_mocked_calls(answer: Answer, mocked: Sequence[MockedCall], scope: AttemptScope) -> None:
    """Bring the calls that mocks answered in one turn into its answer."""
    if mocked and not (answer.calls or answer.reports_calls):
        _add_as_calls(answer, mocked)
        return
    unseen = Counter(call.name for call in mocked)
    calls = [*answer.calls, *(span.call for span in answer.unlisted_calls if span.call)]
    # A call with an error may have been stopped before the function, as for invalid arguments.
    for call in sorted(calls, key=lambda call: call.error is not None):
        if not (scope.mock_of(call.name) and call.ran):
            continue
        if unseen[call.name]:
            call.mocked = True
            call.unconfirmed = False
            unseen[call.name] -= 1
        elif not call.unconfirmed and not (call.error and _is_mockable(call.name)):
            scope.mock_error(
                f"the target called {call.name} without reaching its mock, so the real tool may have run. "
                "Put @holodeck.mockable on the function that the agent calls"
            )
    for each in sorted(mocked, key=lambda each: (not each.error, -each.start)):  # A tool may have tried it again.
        if unseen[each.name]:  # A function that a tool calls, and no tool itself.
            unseen[each.name] -= 1
            answer.spans.append(_span(each))


def _is_mockable(name: str) -> bool:
    """A mock for every other tool also covers those that it cannot replace."""
    return any(name == each for each, _ in mockable_functions())


def _add_as_calls(answer: Answer, mocked: Sequence[MockedCall]) -> None:
    calls = []
    for each in mocked:
        took_ms = round(1000 * (each.end - each.start))
        call = ToolInvocation.of(each.name, each.args, each.result, duration_ms=took_ms, error=each.error, mocked=True)
        answer.spans.append(TimedSpan("tool", each.name, each.start, each.end, error=each.error, call=call))
        calls.append(call)
    answer.events[:0] = calls
    answer.gaps = answer.gaps or [_ONLY_MOCKED]
    answer.has_unknown_calls = True


def _span(call: MockedCall) -> TimedSpan:
    return TimedSpan("other", call.name, call.start, call.end, None, call.args, call.result, call.error, is_mocked=True)
