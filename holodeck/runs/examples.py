"""The few texts that show one failure, which the index keeps for each cause."""

import json
from os.path import commonprefix
from typing import Any, NamedTuple

from holodeck.runs.results import Failure, ResultHead

_LONGEST_MESSAGE = 400
_LONGEST_TEXT = 200
_BEFORE_A_DIFFERENCE = 50


class Example(NamedTuple):
    """One attempt that shows a cause."""

    case: str
    repeat: int
    message: str
    input: str | None = None
    """The start of the user's message in that turn, or else in the first."""
    turn: int | None = None
    """From 1."""
    expected: str | None = None
    actual: str | None = None
    """For a wrong argument, its JSON. Of a long one, the part where the two begin to differ."""


def example_of(failure: Failure, result: ResultHead) -> Example:
    """Return one of an attempt's failures as an example."""
    inputs = {turn.turn_index: turn.input for turn in result.turns or ()}
    question = start_of(inputs.get(failure.turn or 0, result.test_input))
    message = _both_ends_of(failure.message)
    return Example(result.case_id, result.repeat, message, question, failure.turn_number, *_values(failure, result))


def _values(failure: Failure, result: ResultHead) -> tuple[str | None, str | None]:
    position = failure.tool_call
    if failure.argument is None or position is None or not 0 <= position < len(result.tool_invocations):
        return None, None
    args = result.tool_invocations[position].args
    expected = _json(failure.expected)
    if failure.argument not in args:
        return start_of(expected), "(not passed)"
    actual = _json(args[failure.argument])
    start = len(commonprefix([expected, actual])) - _BEFORE_A_DIFFERENCE  # noqa: RUF071 (these are not paths)
    if start > 0 and max(len(expected), len(actual)) > _LONGEST_TEXT // 2:
        expected, actual = f"…{expected[start:]}", f"…{actual[start:]}"
    return start_of(expected), start_of(actual)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def start_of(text: str, longest: int = _LONGEST_TEXT) -> str:
    """Return a text, cut to this length with an ellipsis if it is longer."""
    if len(text) <= longest:
        return text
    return f"{text[: longest - 1]}…"


def _both_ends_of(message: str) -> str:
    """An unmet expectation has its reason at the end, and an error its place."""
    if len(message) <= _LONGEST_MESSAGE:
        return message
    half = _LONGEST_MESSAGE // 2 - 2
    return f"{message[:half]} … {message[-half:]}"
