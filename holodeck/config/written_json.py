"""JSON that is parsed and can still be written as it came: 19.90 is not 19.9, and a repeated key is there twice."""

import json
from collections.abc import Iterable
from typing import Any

from holodeck.config.document import WrittenFloat

_MOST_DIGITS = 4000
"""Neither Python nor a run file's reader takes an integer that is much longer."""


class _Digits(str):
    """An integer that is too long to be held as one."""

    __slots__ = ()


class _RepeatedKeys(dict[str, Any]):
    """A map that has the last value of each key, and remembers the others."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _float(text: str) -> float:
    number = float(text)
    if repr(number) == text:
        return number
    return WrittenFloat(text)


def _integer(text: str) -> int | str:
    if len(text) > _MOST_DIGITS:
        return _Digits(text)
    return int(text)


def _map(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    plain = dict(pairs)
    if len(plain) == len(pairs):
        return plain
    return _RepeatedKeys(pairs)


AS_WRITTEN: dict[str, Any] = {"parse_float": _float, "parse_int": _integer, "object_pairs_hook": _map}
"""The hooks with which `json.loads` keeps what `written_text` needs."""


def written_text(value: Any) -> str | None:
    """Return a value's JSON as it was written, apart from spaces and escapes. None if parsing it lost nothing."""
    if not _has_lost_something(value):
        return None
    return _spelled(value)


def _has_lost_something(value: Any) -> bool:
    if isinstance(value, WrittenFloat | _Digits | _RepeatedKeys):
        return True
    if isinstance(value, dict):
        return any(map(_has_lost_something, value.values()))
    return isinstance(value, list) and any(map(_has_lost_something, value))


def _spelled(value: Any) -> str:
    if isinstance(value, WrittenFloat | _Digits):
        return str(value)
    if isinstance(value, _RepeatedKeys):
        return _spelled_map(value.pairs)
    if isinstance(value, dict):
        return _spelled_map(value.items())
    if isinstance(value, list):
        return "[" + ", ".join(map(_spelled, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)


def _spelled_map(pairs: Iterable[tuple[Any, Any]]) -> str:
    return "{" + ", ".join(f"{_spelled(str(key))}: {_spelled(item)}" for key, item in pairs) + "}"
