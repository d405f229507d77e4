"""Whether the arguments of a call are what an entry of `expected_tools` asks for."""

import json
from decimal import Decimal
from typing import Any

from holodeck.config.matchers import kind_of
from holodeck.runs.results import WrongArgument

_FLOAT_NOISE = Decimal("1e-15")


def wrong_arguments(matchers: dict[str, Any], args: dict[str, Any]) -> list[WrongArgument]:
    """Return each argument that is missing or does not match."""
    return [
        WrongArgument(argument=name, expected=matcher, actual=args.get(name), was_passed=name in args)
        for name, matcher in matchers.items()
        if name not in args or not _matches(matcher, args[name])
    ]


def describe_argument(wrong: WrongArgument) -> str:
    """Say what a wrong argument was."""
    if not wrong.was_passed:
        return f"{wrong.argument} was not passed"
    return f"{wrong.argument} was {json.dumps(wrong.actual, ensure_ascii=False)}"


def _matches(matcher: Any, value: Any) -> bool:
    kind = kind_of(matcher)
    if kind is None:
        return _has_same_parts(matcher, value)
    if matcher == value:  # A tool may take a map that only looks like a matcher.
        return True
    operand = matcher[kind]
    if kind == "one_of":
        return any(_matches(option, value) for option in operand)
    if kind == "includes":
        return isinstance(value, dict) and _has_keys(operand, value)
    texts = [value]
    if not isinstance(value, str):  # Users write it as JSON does, or as Python does.
        texts = [json.dumps(value, ensure_ascii=False), str(value)]
    if kind == "fuzzy":
        return any(_roughly_equal(str(operand), text) for text in texts)
    from holodeck.scoring.patterns import fullmatch

    return any(fullmatch(str(operand), text) for text in texts)


def _has_same_parts(expected: Any, actual: Any) -> bool:
    """Python's ==, except that true is not 1, and that a part may be a matcher."""
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(map(_matches, expected, actual))
    if isinstance(expected, dict) and isinstance(actual, dict):
        return expected.keys() == actual.keys() and _has_keys(expected, actual)
    return isinstance(expected, bool) == isinstance(actual, bool) and bool(expected == actual)


def _has_keys(expected: dict[str, Any], actual: dict[str, Any]) -> bool:
    return all(key in actual and _matches(matcher, actual[key]) for key, matcher in expected.items())


def _roughly_equal(expected: str, actual: str) -> bool:
    wanted, given = _loosened(expected), _loosened(actual)
    if wanted == given:
        return True
    wanted_number, given_number = _number(wanted), _number(given)
    if wanted_number is None or given_number is None:
        return False
    if wanted_number == wanted_number.to_integral_value():
        return wanted_number == given_number
    return abs(wanted_number - given_number) <= _FLOAT_NOISE * min(Decimal(1), abs(wanted_number))  # As in 0.1 + 0.2.


def _loosened(text: str) -> str:
    """Without case, typography, spacing and separators, but for those that make a number what it is."""
    import regex

    from holodeck.scoring import numbers, typography

    text = " ".join(typography.plain(text).casefold().split())
    text = numbers.NUMBER.sub(lambda number: (number["sign"] or "") + numbers.ungrouped(number["digits"]), text)
    return " ".join(regex.sub(r"(?<!\d)[,_]|[,_](?!\d)", "", text).split())


def _number(text: str) -> Decimal | None:
    """None for 007 too, which is an id and not 7."""
    from holodeck.scoring.numbers import NUMBER, value_of

    number = NUMBER.fullmatch(text.removeprefix("+").removesuffix("%").strip())
    if not number or (number["digits"].startswith("0") and number["digits"][1:2].isdigit()):
        return None
    value = value_of(number)
    if value is not None and text.endswith("%"):
        return value / 100
    return value
