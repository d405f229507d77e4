"""Mark the calls of a Python target that mocks answered, and notice one that a mock should have."""

import gc
import inspect
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import FunctionType
from typing import Any

from holodeck.agent.answer import Answer
from holodeck.attempt_scope import AttemptScope, MockedCall
from holodeck.mocking import is_imported, is_mockable, mockable_functions
from holodeck.runs.results import ToolInvocation
from holodeck.tracing.spans import TimedSpan
from holodeck.usercode.file_tracking import is_users_own

_ONLY_MOCKED = "only the mocked calls are known, since the target neither reports its `tool_calls` nor is traced"


def stop_unmockable(scope: AttemptScope, tool: str) -> None:
    """Raise MockError if the mock for every other tool covers this one, but cannot replace it."""
    if scope.mock_of_others and tool not in scope.mocks and not is_mockable(tool):
        raise scope.mock_error(
            f'the agent called {tool}, which the mock "*" cannot replace, so the tool was stopped. '
            "Put @holodeck.mockable on its function"
        )


def add_mocked_calls(answer: Answer, mocked: Sequence[MockedCall], scope: AttemptScope) -> None:
    """Bring the calls that mocks answered in one turn into its answer."""
    if mocked and not (answer.calls or answer.reports_calls):
        _add_as_calls(answer, mocked)
        return
    unseen = Counter(call.name for call in mocked)
    calls = [*answer.calls, *(span.call for span in answer.unlisted_calls if span.call)]
    # A call with an error may have been stopped before the function, as for invalid arguments.
    for call in sorted(calls, key=lambda call: (call.error is not None, call.result_unknown)):
        if not (scope.mock_of(call.name) and call.ran):
            continue
        if unseen[call.name]:
            call.mocked = True
            call.unconfirmed = False
            unseen[call.name] -= 1
        elif not (call.unconfirmed or scope.faults or _ended_before_its_mock(call)):
            scope.mock_error(
                f"the target called {call.name} without reaching its mock, so the real tool may have run. "
                "Put @holodeck.mockable on the function that the agent calls"
            )
    for each in sorted(mocked, key=lambda each: (not each.error, -each.start)):  # A tool may have tried it again.
        if unseen[each.name]:  # A function that a tool calls, and no tool itself.
            unseen[each.name] -= 1
            answer.spans.append(_span(each))


def _ended_before_its_mock(call: ToolInvocation) -> bool:
    """A tool may decline before it calls the mockable function. One that does not use it is another, real tool."""
    mockables = [function for name, function in mockable_functions() if name == call.name]
    if call.error or not mockables:
        return bool(mockables)
    replaced = [inspect.unwrap(function) for function in mockables]
    alike = [each for each in _users_functions(call.name) if each not in replaced]
    tools = [each for each in alike if each.__qualname__ == call.name] or alike
    return bool(tools) and all(any(_uses(tool, each) for each in mockables) for tool in tools)


def _users_functions(tool: str) -> list[FunctionType]:
    """Those with the tool's name in their own, or that a LangChain tool of that name holds, wherever they are kept."""
    found = []
    for each in gc.get_objects():
        if type(each) is FunctionType and tool in each.__name__:
            found.append(each)
        elif type(each) is dict and type(each.get("name")) is str and each["name"] == tool:
            found += [held for held in (each.get("func"), each.get("coroutine")) if type(held) is FunctionType]
    return [each for each in found if is_users_own(each.__code__.co_filename) and is_imported(each)]


def _uses(function: FunctionType, used: Callable[..., Any]) -> bool:
    """Return whether its code names `used`, by itself or as an attribute of something that it names."""
    with suppress(ValueError):  # One of its variables has no value yet.
        names = inspect.getclosurevars(function)
        values = [*names.nonlocals.values(), *names.globals.values()]
        members = [inspect.getattr_static(value, name, None) for value in values for name in function.__code__.co_names]
        return any(each is used for each in [*values, *members])
    return False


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
