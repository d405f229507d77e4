"""Tell when a function that was handed over as an object has changed. It may have no file, as in a notebook."""

import ast
import dis
import enum
import functools
import hashlib
import inspect
import numbers
import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from holodeck.usercode.file_tracking import is_users_own

_MOST_VALUES = 20_000
_MOST_LEVELS = 50
_SCALARS = (bytes, numbers.Number, type(None), enum.Enum, PurePath)
_CHANGES_A_CONTAINER = {
    *("append", "appendleft", "add", "update", "extend", "insert", "setdefault", "pop", "popleft", "popitem"),
    *("remove", "discard", "clear", "sort", "reverse", "STORE_SUBSCR", "DELETE_SUBSCR"),
}

NoteIfSecret = Callable[[str, str], bool]
"""Gets a variable's name and text, and returns whether that is a secret. A new key is no new setup."""


def function_digest(function: Callable[..., Any], note_if_secret: NoteIfSecret) -> str:
    """Return a digest of a function's code, the user's functions that it names, and the data that it uses.

    Left out is what may be state that changes as it runs: a variable that it sets, an object's attributes, and its
    lists, sets and dicts if it changes any.
    """
    parts = _Fingerprint(note_if_secret).of("", function, 0)
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()


class _Fingerprint:
    def __init__(self, note_if_secret: NoteIfSecret) -> None:
        self._note_if_secret = note_if_secret
        self._seen: dict[int, object] = {}
        self._values = 0

    def of(self, name: str, value: Any, level: int) -> Iterator[str]:
        kind = type(value)  # Not isinstance, which a mock can deceive.
        self._values += 1
        if self._values > _MOST_VALUES or level > _MOST_LEVELS:
            return
        if issubclass(kind, str):
            if not self._note_if_secret(name, value):
                yield f"{name}={value!s}"
        elif issubclass(kind, _SCALARS):
            yield f"{name}={value!s}"
        elif kind is re.Pattern:
            yield f"{name}={value.pattern!r} {value.flags}"
        elif issubclass(kind, set | frozenset):
            yield from sorted(part for item in value for part in self.of(name, item, level + 1))
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            for key, part in self._parts(name, value):
                yield from self.of(key, part, level + 1)

    def _parts(self, name: str, value: Any) -> Iterator[tuple[str, Any]]:
        kind = type(value)
        if issubclass(kind, list | tuple):
            yield from ((name, item) for item in value)
        elif issubclass(kind, dict):
            yield from ((key, item) for key, item in value.items() if isinstance(key, str))
            yield from ((name, entry) for entry in value.items() if not isinstance(entry[0], str))
        elif kind is functools.partial:
            yield from [("", value.func), ("", value.args), ("", value.keywords)]
        elif kind is MethodType:
            yield from [("", value.__func__), ("", value.__self__)]
        elif kind is FunctionType:
            yield from _parts_of_function(value)
        elif issubclass(kind, type):
            yield from (("", method) for method in _own_methods(value))
        elif kind is not ModuleType:
            self._note_secret_attributes(value)
            yield "", kind
            yield "", inspect.getattr_static(value, "__wrapped__", None)

    def _note_secret_attributes(self, instance: object) -> None:
        with suppress(TypeError):
            for name, value in vars(instance).items():
                if type(value) is str:
                    self._note_if_secret(name, value)


def _own_methods(kind: type) -> Iterator[FunctionType]:
    for base in kind.__mro__:
        for member in vars(base).values():
            method = member.__func__ if type(member) in (classmethod, staticmethod) else member
            if type(method) is FunctionType and _is_own(method.__code__):
                yield method


def _parts_of_function(function: FunctionType) -> Iterator[tuple[str, Any]]:
    code = function.__code__
    if not _is_own(code):
        yield "", code.co_qualname
        yield "", getattr(function, "__wrapped__", None)
        return
    yield "", _code_text(code).encode()
    words = _words_in(code)
    keeps_state = not words.isdisjoint(_CHANGES_A_CONTAINER)
    for name, value in _values_used(function):
        if type(value) is ModuleType and _is_own_module(value):
            yield from ((key, vars(value)[key]) for key in sorted(words & vars(value).keys()))
        elif not (keeps_state and issubclass(type(value), list | set | dict)):
            yield name, value


@functools.lru_cache(1024)
def _words_in(code: CodeType) -> set[str]:
    """The attributes that it reads, and the operations that it is made of."""
    words = set()
    for instruction in _instructions(code):
        words.add(instruction.opname)
        if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            words.add(instruction.argval)
    return words


def _is_own_module(module: ModuleType) -> bool:
    file = vars(module).get("__file__")
    return file is not None and is_users_own(file)


def _is_own(code: CodeType) -> bool:
    return is_users_own(code.co_filename) and not code.co_filename.startswith("<frozen")


def _code_text(code: CodeType) -> str:
    """The source without its layout, which is the same under every version of Python. Failing that, the bytecode."""
    if code.co_name != "<lambda>":  # Its source is the whole statement that it stands in.
        with suppress(OSError, SyntaxError, TypeError):
            return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(code))))
    return " ".join(map(_instruction_text, _instructions(code)))


def _instruction_text(instruction: dis.Instruction) -> str:
    value = instruction.argval
    if isinstance(value, CodeType):
        return instruction.opname
    if isinstance(value, frozenset):  # Its order differs from one process to the next.
        value = sorted(map(repr, value))
    return f"{instruction.opname} {value!r}"


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


@functools.lru_cache(1024)
def _names_read(code: CodeType) -> list[str]:
    """The globals and closure variables that it reads and never sets."""
    read: dict[str, None] = {}
    written = set()
    for instruction in _instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            read[instruction.argval] = None
        elif instruction.opname in ("STORE_GLOBAL", "STORE_DEREF"):
            written.add(instruction.argval)
    return [name for name in read if name not in written]


def _values_used(function: FunctionType) -> Iterator[tuple[str, Any]]:
    code = function.__code__
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    for name in _names_read(code):
        if name in cells:
            with suppress(ValueError):  # The variable has no value yet.
                yield name, cells[name].cell_contents
        elif name in function.__globals__:
            yield name, function.__globals__[name]
    yield from zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False)
    yield from (function.__kwdefaults__ or {}).items()
