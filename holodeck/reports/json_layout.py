"""JSON laid out for reading, with nothing lost: 19.90, a repeated key and an escape stay as they were written."""

import ast
import json
import re
from collections.abc import Iterator
from typing import Any

_LARGEST_PARSED = 1_000_000
_DEEPEST_INDENT = 40
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|\{\s*\}|\[\s*\]|[{}\[\],:]|[^\s"{}\[\],:]+')


def pretty(value: Any) -> str:
    """Return indented JSON where the value is, or spells, a map or list. Any other text is returned as it is."""
    if not isinstance(value, str):
        return json.dumps(value, indent=2, ensure_ascii=False)
    if value.lstrip()[:1] not in ("{", "[") or len(value) > _LARGEST_PARSED:
        return value
    source = value if _is_json(value) else _python_as_json(value)
    if source is None:
        return value
    return "".join(_indented(source))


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


def _indented(source: str) -> Iterator[str]:
    """Yield the tokens of valid JSON as they are, with new space between them."""
    depth = 0
    for token in _TOKEN.findall(source):
        if token in ("{", "["):
            depth += 1
            yield token + _new_line(depth)
        elif token in ("}", "]"):
            depth -= 1
            yield _new_line(depth) + token
        elif token == ",":
            yield token + _new_line(depth)
        elif token == ":":
            yield ": "
        else:
            yield token


def _new_line(depth: int) -> str:
    return "\n" + "  " * min(depth, _DEEPEST_INDENT)
