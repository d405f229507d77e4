"""Tell when a function that was handed over as an object has changed. It may have no file, as in a notebook."""

import dataclasses
import enum
import functools
import hashlib
import inspect
import itertools
import numbers
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from holodeck.usercode import code_objects
from holodeck.usercode.file_tracking import is_users_own
from holodeck.usercode.held_texts import TextSearch

_MOST_VALUES = 20_000
"""Of one variable."""
_MOST_LEVELS = 50
_SCALARS = (bytes, numbers.Number, type(None), enum.Enum, PurePath, date, time, timedelta, range)

NoteIfSecret = Callable[[str, str], bool]
"""Gets a variable's name and text, and returns whether that is a secret. A new key is no new setup."""


def function_digest(function: Callable[..., Any], note_if_secret: NoteIfSecret) -> str:
    """Return a digest of a function's code, the user's functions that it names, and the data that it uses.

    Left out is what may be state that changes as it runs: a variable that it sets, an object's attributes, and all
    lists, sets and dicts if one of the functions changes any. Those are still searched for secrets.
    """
    fingerprint = _Fingerprint(note_if_secret, has_state=False)
    parts = list(fingerprint.of("", function, 0))
    if fingerprint.changes_a_container:
        parts = list(_Fingerprint(note_if_secret, has_state=True).of("", function, 0))
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()


class _Fingerprint:
    def __init__(self, note_if_secret: NoteIfSecret, *, has_state: bool) -> None:
        self.changes_a_container = False
        self._note_if_secret = note_if_secret
        self._has_state = has_state
        self._seen: dict[int, object] = {}
        self._values = 0
        self._search = TextSearch()

    def of(self, name: str, value: Any, level: int) -> Iterator[str]:
        kind = type(value)  # Not isinstance, which a mock can deceive.
        self._values += 1
        is_clock_reading = issubclass(kind, datetime) and value.microsecond
        if self._values > _MOST_VALUES or level > _MOST_LEVELS or is_clock_reading:
            return
        if issubclass(kind, str):
            if not self._note_if_secret(name, value):
                yield f"{level} {name}='{value!s}'"
        elif issubclass(kind, _SCALARS):
            yield f"{level} {name}={value!s}"
        elif kind is re.Pattern:
            yield f"{level} {name}={value.pattern!r} {value.flags}"
        elif self._has_state and issubclass(kind, list | set | dict):
            self._note_secrets(name, value)
        elif issubclass(kind, set | frozenset):
            yield from sorted(part for item in value for part in self.of(name, item, level + 1))
        else:
            yield f"{level} {name}:"
            if id(value) not in self._seen:
                self._seen[id(value)] = value
                of_part = self._of_variable if kind in (FunctionType, functools.partial) else self.of
                for key, part in self._parts(name, value):
                    yield from of_part(key, part, level + 1)

    def _of_variable(self, name: str, value: Any, level: int) -> Iterator[str]:
        """With limits of its own, so that a large variable does not hide the next."""
        outer = (self._values, self._search)
        self._values, self._search = 0, TextSearch()
        yield from self.of(name, value, level)
        self._values, self._search = outer

    def _parts(self, name: str, value: Any) -> Iterator[tuple[str, Any]]:
        kind = type(value)
        if issubclass(kind, list | tuple):
            yield from ((name, item) for item in value)
        elif issubclass(kind, dict):
            yield from ((key, item) for key, item in value.items() if isinstance(key, str))
            yield from ((name, entry) for entry in value.items() if not isinstance(entry[0], str))
        elif kind is functools.partial:
            yield "", value.func
            yield from zip(_positional_names(value.func), value.args, strict=False)
            yield from value.keywords.items()
        elif kind is MethodType:
            yield from [("", value.__func__), ("", value.__self__)]
        elif kind is FunctionType:
            yield from self._parts_of_function(value)
        elif kind is BuiltinFunctionType:
            yield "", value.__qualname__
        elif issubclass(kind, type):
            yield "", value.__qualname__
            yield from (("", method) for method in _own_methods(value))
        elif kind is not ModuleType:
            self._note_secrets(name, value)
            yield "", kind
            yield "", inspect.getattr_static(value, "__wrapped__", None)
            yield from _frozen_fields(value)

    def _parts_of_function(self, function: FunctionType) -> Iterator[tuple[str, Any]]:
        code = function.__code__
        if not _is_own(code):
            yield "", code.co_qualname
            yield "", getattr(function, "__wrapped__", None)
            return
        yield "", code_objects.code_text(code).encode()
        self.changes_a_container |= code_objects.may_keep_state(code)
        for name, value in _values_used(function):
            if type(value) is ModuleType and _is_own_module(value):
                used = code_objects.attributes_read(code) & vars(value).keys()
                yield from ((key, vars(value)[key]) for key in sorted(used))
            else:
                yield name, value

    def _note_secrets(self, name: str, state: object) -> None:
        for key, text in self._search.texts_in(name, state):
            self._note_if_secret(key, text)


def _frozen_fields(instance: object) -> Iterator[tuple[str, Any]]:
    """A frozen dataclass is a setting, and not state."""
    kind = type(instance)
    if dataclasses.is_dataclass(kind) and kind.__dataclass_params__.frozen:  # type: ignore[attr-defined]
        yield from ((field.name, getattr(instance, field.name, None)) for field in dataclasses.fields(kind))


def _positional_names(function: Callable[..., Any]) -> Iterator[str]:
    with suppress(TypeError, ValueError):  # Some built-in functions have no signature.
        yield from inspect.signature(function).parameters
    yield from itertools.repeat("")


def _own_methods(kind: type) -> Iterator[FunctionType]:
    for base in kind.__mro__:
        for member in vars(base).values():
            method = member.__func__ if type(member) in (classmethod, staticmethod) else member
            if type(method) is FunctionType and _is_own(method.__code__):
                yield method


def _is_own_module(module: ModuleType) -> bool:
    file = vars(module).get("__file__")
    return file is not None and is_users_own(file)


def _is_own(code: CodeType) -> bool:
    return is_users_own(code.co_filename) and not code.co_filename.startswith("<frozen")


def _values_used(function: FunctionType) -> Iterator[tuple[str, Any]]:
    code = function.__code__
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    for name in code_objects.names_read(code):
        if name in cells:
            with suppress(ValueError):  # The variable has no value yet.
                yield name, cells[name].cell_contents
        elif name in function.__globals__:
            yield name, function.__globals__[name]
    yield from zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False)
    yield from (function.__kwdefaults__ or {}).items()
