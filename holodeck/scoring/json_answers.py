"""Answers that are JSON: find it, take a part of it, and compare it as data."""

import json
import re
from decimal import Decimal, InvalidOperation
from typing import Any

from holodeck.config.json_schema import parse_json
from holodeck.config.templates import value_at
from holodeck.runs.nesting import nests_too_deeply
from holodeck.scoring.base import UnreadableAnswerError

_MAX_DEPTH = 200
_FENCE = re.compile(r"^[ \t]*```[^`\n]*$", re.MULTILINE)
_ONE_LINE_FENCE = re.compile(r"\s*```(?:json)?(.*)```\s*", re.DOTALL)
_OTHER_SPELLINGS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false", "None": "null"}
"""As YAML, Excel and Python write them."""


class WrittenNumber(str):
    """A JSON number with the digits that it was written with."""

    __slots__ = ()


def json_text(answer: str) -> str:
    """The content of the answer's one fenced block, or else the whole answer."""
    fences = list(_FENCE.finditer(answer))
    if len(fences) == 2:
        return answer[fences[0].end() : fences[1].start()]
    fenced = _ONE_LINE_FENCE.fullmatch(answer)
    if fenced and len(fences) < 2:
        return fenced[1]
    return answer


def read(text: str) -> Any:
    """Parse JSON, with each number as a WrittenNumber.

    Raises ValueError, also for a key that is set twice, since either of its values could be meant.
    """

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        entries = dict(pairs)
        if len(entries) < len(pairs):
            raise ValueError("a key is set twice")
        return entries

    data = parse_json(text, parse_int=WrittenNumber, parse_float=WrittenNumber, object_pairs_hook=without_repeats)
    if nests_too_deeply(data, _MAX_DEPTH):
        raise ValueError("it nests too deeply")
    return data


def read_answer(answer: str, path: str | None = None) -> Any:
    """The answer's JSON, or its value at `path`."""
    try:
        data = read(json_text(answer))
    except ValueError as error:
        lacks = f", so it has no {path}" if path else ""
        raise UnreadableAnswerError(f"the answer is not JSON{lacks}: {error}") from None
    if not path:
        return data
    try:
        return value_at(data, path)
    except LookupError:
        raise UnreadableAnswerError(f"the answer has no {path}") from None


def is_text(value: Any) -> bool:
    """Return whether a parsed value is a JSON string, and not a number."""
    return isinstance(value, str) and not isinstance(value, WrittenNumber)


def written(value: Any) -> str:
    """Write a parsed value as JSON, with each number as it was written."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{written(key)}: {written(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(written, value)) + "]"
    if isinstance(value, WrittenNumber):
        return str(value)
    return json.dumps(value, ensure_ascii=False)


def spells(text: str, value: Any) -> bool:
    """Whether a text is one way to write this number, boolean or null."""
    text = text.strip()
    try:
        return difference(read(_OTHER_SPELLINGS.get(text, text)), value) is None
    except ValueError:
        return False


def difference(expected: Any, actual: Any, path: str = "$") -> str | None:
    """Where two values first differ. Key order does not matter, 1.0 is 1, and neither is true or "1"."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key in (*expected, *actual):
            if key not in actual:
                return f"{path}.{key} is missing"
            if key not in expected:
                return f"{path}.{key} is not expected"
        inner = (difference(item, actual[key], f"{path}.{key}") for key, item in expected.items())
    elif isinstance(expected, list) and isinstance(actual, list):
        if len(expected) != len(actual):
            return f"{path} has {len(actual):,} items, not {len(expected):,}"
        inner = (difference(item, actual[index], f"{path}[{index}]") for index, item in enumerate(expected))
    elif _are_equal_scalars(expected, actual):
        return None
    else:
        return f"{path} is {_short(actual)}, not {_short(expected)}"
    return next(filter(None, inner), None)


def _are_equal_scalars(expected: Any, actual: Any) -> bool:
    if isinstance(expected, WrittenNumber) and isinstance(actual, WrittenNumber):
        try:
            return Decimal(expected) == Decimal(actual)
        except InvalidOperation:  # An exponent of dozens of digits.
            return expected == actual
    return type(expected) is type(actual) and bool(expected == actual)


def _short(value: Any) -> str:
    """Long text is described, not truncated: half of a secret could not be redacted."""
    text = written(value)
    if len(text) > 200:
        return f"a value of {len(text):,} characters"
    return text
