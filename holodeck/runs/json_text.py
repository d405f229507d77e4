"""Texts that spell a map or list, as many tools' results do."""

import ast
import json

_LARGEST_PARSED = 1_000_000


def json_in(text: str) -> str | None:
    """Return the map or list that a text spells, as JSON. None if it spells neither."""
    if text.lstrip()[:1] not in ("{", "[") or len(text) > _LARGEST_PARSED:
        return None
    return text if _is_json(text) else _python_as_json(text)


def _is_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=str)  # `int` refuses thousands of digits.
    except (ValueError, RecursionError):
        return False
    return True


def _python_as_json(text: str) -> str | None:
    """A function tool's result arrives as Python prints it. Return it as JSON, if that says exactly the same."""
    try:
        value = ast.literal_eval(text)
        as_json = json.dumps(value, ensure_ascii=False)
        is_the_same = repr(json.loads(as_json)) == text
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return as_json if is_the_same else None
