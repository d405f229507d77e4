"""Matchers at any depth of an expected argument, such as the `regex` in `{address: {zip: {regex: "9.*"}}}`."""

from collections.abc import Iterator
from typing import Any

_OPERANDS: dict[str, type | tuple[type, ...]] = {
    "fuzzy": (str, int, float),
    "regex": (str, int, float),
    "one_of": list,
    "includes": dict,
}


def kind_of(written: Any) -> str | None:
    """Return the one key of a matcher, or None for a plain value."""
    if not isinstance(written, dict) or len(written) != 1:
        return None
    [(key, operand)] = written.items()
    if key in _OPERANDS and isinstance(operand, _OPERANDS[key]):
        return str(key)
    return None


def matchers_in(written: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """Yield each matcher within a value, the value itself included, after the path to it."""
    if kind_of(written):
        yield path, written
    if isinstance(written, dict):
        for key, inside in written.items():
            yield from matchers_in(inside, (*path, key))
    elif isinstance(written, list):
        for index, inside in enumerate(written):
            yield from matchers_in(inside, (*path, index))


def has_matcher(written: Any) -> bool:
    """Return whether a value is a matcher, or holds one."""
    return any(matchers_in(written))
