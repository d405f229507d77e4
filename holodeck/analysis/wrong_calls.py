"""How the closest call differs from an entry of `expected_tools` that it did not meet."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from holodeck.analysis.value_differences import ValueDifference, value_differences
from holodeck.config.matchers import has_matcher
from holodeck.runs.results import TestResult, ToolCheck, WrongArgument


class WrongCall(NamedTuple):
    """The arguments that were expected and those that were passed, with the expected ones on the left."""

    check: ToolCheck
    expected: dict[str, Any]
    actual: dict[str, Any]
    differences: list[ValueDifference]


def wrong_calls(result: TestResult) -> list[WrongCall]:
    """Return an attempt's calls that had the right tool and a wrong argument."""
    found = []
    for check in (check for step in result.steps for check in step.tool_checks if check.wrong_arguments):
        wrong = check.wrong_arguments
        call = result.call_at(check.tool_call)
        passed = {each.argument: each.actual for each in wrong if each.was_passed}
        expected = {each.argument: each.expected for each in wrong}
        differences = [difference for each in wrong for difference in _differences(each)]
        found.append(WrongCall(check, expected, (call.args if call else {}) | passed, differences))
    return found


def _differences(wrong: WrongArgument) -> Iterator[ValueDifference]:
    path = (wrong.argument,)
    if not wrong.was_passed:
        yield ValueDifference(path, None, wrong.expected)
        return
    inside = value_differences({wrong.argument: wrong.expected}, {wrong.argument: wrong.actual})
    if inside and not has_matcher(wrong.expected):
        yield from inside
    else:  # Redaction can make two values that differed look the same.
        yield ValueDifference(path, path, wrong.expected, wrong.actual)
