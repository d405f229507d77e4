"""JSON laid out for reading, with nothing lost: 19.90, a repeated key and an escape stay as they were written."""

import json
import re
from collections.abc import Iterator
from typing import Any

from holodeck.runs.json_text import json_in

_DEEPEST_INDENT = 40
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|\{\s*\}|\[\s*\]|[{}\[\],:]|[^\s"{}\[\],:]+')


def pretty(value: Any) -> str:
    """Return indented JSON where the value is, or spells, a map or list. Any other text is returned as it is."""
    if not isinstance(value, str):
        return json.dumps(value, indent=2, ensure_ascii=False)
    source = json_in(value)
    if source is None:
        return value
    return "".join(_indented(source))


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
