"""Tell when a function that was handed over as an object has changed. It may have no file, as in a notebook."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import PurePath
from types import CodeType
from typing import Any

from holodeck.usercode import code_objects
from holodeck.usercode.held_values import Held, Level, PlainData, held_values

_MOST_PATHS = 200
_OF_THIS_PROCESS = re.compile(r"(?i)(^|_)(pid|port|(session|run|trace|request|thread|conversation)_?id)$")
_RANDOM_ID = re.compile(r"(?i)[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}")
_UNIX_TIME = re.compile(r"(?<!\d)\d{10}")
_NUMBERS = {int, float}
"""A vector of these holds no text, and is slow to walk."""
_LONGEST_NAME = 120
_LONGEST_PROCESS_S = 7 * 86_400

Functions = Iterable[Callable[..., Any]]
IsSecret = Callable[[str, str], bool]
"""Gets a variable's name and text. A new key is no new setup."""


def function_digest(function: Callable[..., Any], is_secret: IsSecret, *, is_grader: bool = False) -> str:
    """Return a digest of a function's code, the user's functions that it names, and the data that it uses.

    Left out is what may be state that changes as it runs: a variable that it sets, an object's attributes, and all
    lists, sets and dicts if one of the functions changes any. `value_digests` covers those. Every text that the
    function holds, at any level, is shown to `is_secret`. The order of a grader's texts is left out too: a list that
    is made of a set has another in each process, and regrading shows whether it matters.
    """
    parts: dict[Level, list[bytes]] = {Level.FIXED: [], Level.IN_A_CONTAINER: []}
    changes_a_container = False
    for held in held_values(function, Level.INTERNAL, in_any_order=is_grader):
        secrets = [text for name, text in _texts(held) if is_secret(name, text)]
        if held.level not in parts or (secrets and type(held.value) is not PlainData):
            continue
        if _differs_by_process(held):
            continue
        parts[held.level].append(_encoded(held))
        if type(held.value) is CodeType:
            changes_a_container |= code_objects.may_keep_state(held.value)
    if changes_a_container:
        return _digest(parts[Level.FIXED])
    return _digest(parts[Level.FIXED] + parts[Level.IN_A_CONTAINER])


def value_digests(agent: Functions, graders: Functions, is_secret: IsSecret) -> tuple[dict[str, str], dict[str, str]]:
    """Return a digest of each variable and attribute that the agent's functions hold now, and that the graders hold.

    Those that are the same before and after a run are settings, and the others are state.
    """
    of_agent = list(_comparable_values(agent, is_secret))
    of_graders = list(_comparable_values(graders, is_secret, in_any_order=True))
    shared = list(_comparable_values(agent, is_secret, in_any_order=True)) if of_graders else []
    return _by_path(of_agent), _by_path(_without_the_agents(of_graders, shared))


def texts_named(function: Callable[..., Any]) -> Iterator[str]:
    """Yield the texts and paths that a function holds or that its code spells out."""
    for held in held_values(function, Level.IN_AN_ATTRIBUTE):
        if type(held.value) is CodeType:
            yield from (constant for constant in held.value.co_consts if type(constant) is str)
        elif issubclass(type(held.value), PurePath | str):
            yield str(held.value)


def texts_held(function: Callable[..., Any]) -> Iterator[tuple[str, str]]:
    """Yield every text that a function holds outside arrays and tables, with the name of its variable or key."""
    for held in held_values(function, Level.REBOUND, with_arrays=False):
        yield from _texts(held)


def _comparable_values(functions: Functions, is_secret: IsSecret, *, in_any_order: bool = False) -> Iterator[Held]:
    for function in functions:
        for held in held_values(function, Level.IN_AN_ATTRIBUTE, in_any_order=in_any_order):
            holds_a_secret = issubclass(type(held.value), str) and is_secret(held.name, held.value)
            if not holds_a_secret and not _differs_by_process(held):
                yield held


def _without_the_agents(of_graders: list[Held], of_agent: list[Held]) -> Iterator[Held]:
    """A grader may hold the agent, to see what it did. Of what they share, only what the grader names is its own."""
    if not of_graders:
        return
    shared = set(map(_encoded, of_agent))
    named = set().union(*map(code_objects.attributes_read, _code_in(of_graders) - _code_in(of_agent)))
    for held in of_graders:
        is_named = held.level != Level.IN_AN_ATTRIBUTE or not named.isdisjoint(held.path.split(".")[1:])
        if is_named or _encoded(held) not in shared:
            yield held


def _code_in(values: list[Held]) -> set[CodeType]:
    return {held.value for held in values if type(held.value) is CodeType}


def _by_path(values: Iterable[Held]) -> dict[str, str]:
    parts: dict[str, list[bytes]] = {}
    for held in values:
        is_code = held.level == Level.FIXED and type(held.value) in (CodeType, bytes, type(None))
        if not is_code:  # The hashes have that.
            has_room = held.path in parts or len(parts) < _MOST_PATHS
            parts.setdefault(held.path if has_room else "other values", []).append(_encoded(held))
    return {path: _digest(encoded)[:16] for path, encoded in parts.items()}


def _texts(held: Held) -> Iterator[tuple[str, str]]:
    """Each text with the name of its variable or key."""
    waiting = [(held.name, held.value)]
    if type(held.value) is PlainData:
        waiting = [(held.name, held.value.container)]
    while waiting:
        name, value = waiting.pop()
        kind = type(value)
        if issubclass(kind, str):
            yield name, value
        elif kind is dict:
            waiting += [(key if type(key) is str else name, item) for key, item in value.copy().items()]
        elif kind in (list, tuple, set, frozenset) and not _NUMBERS.issuperset(map(type, tuple(value))):
            waiting += [(name, item) for item in tuple(value)]


def _differs_by_process(held: Held) -> bool:
    """Whether it is a clock reading, or a name that was made up for the occasion."""
    value = held.value
    kind = type(value)
    if kind is float and value != round(value, 4):
        clocks = (time.time(), time.perf_counter(), time.monotonic())
        return value > 1 and any(0 <= now - value < _LONGEST_PROCESS_S for now in clocks)
    if issubclass(kind, datetime):
        return bool(value.microsecond)
    if issubclass(kind, PurePath | str) and _is_a_name(str(value)):
        name = _without_folder(str(value))
        if not name or _RANDOM_ID.fullmatch(name) or _is_stamped(name):
            return True
    return bool(_OF_THIS_PROCESS.search(held.name))


def _is_stamped(name: str) -> bool:
    """Whether it holds the time of about now, as the name of a log does."""
    if any(0 <= time.time() - int(seconds) < _LONGEST_PROCESS_S for seconds in _UNIX_TIME.findall(name)):
        return True
    return bool(re.search(time.strftime(r"%Y-?%m-?%d[T_-]?\d\d"), name))


def _is_a_name(text: str) -> bool:
    return 0 < len(text) <= _LONGEST_NAME and " " not in text


def _without_folder(text: str) -> str:
    """Where a project is differs by machine. A folder, or a temporary file, has no name that lasts."""
    if not os.path.isabs(text):  # noqa: PTH117
        return text
    path = PurePath(text)
    return path.name if path.suffix and not path.name.startswith("tmp") else ""


def _encoded(held: Held) -> bytes:
    value = held.value
    kind = type(value)
    if kind is PlainData:
        value = value.encoded
    elif kind is CodeType:
        value = code_objects.code_text(value)
    elif kind is re.Pattern:
        value = (value.pattern, value.flags)
    elif issubclass(kind, PurePath | str) and _is_a_name(str(value)):
        value = _without_folder(str(value))
    if type(value) is not bytes:
        value = str(value).encode(errors="replace")
    return f"{held.name} {kind is str} ".encode(errors="replace") + value


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()
