"""Tell when a function that was handed over as an object has changed. It may have no file, as in a notebook."""

import ast
import dis
import functools
import hashlib
import inspect
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType, MethodType
from typing import Any

from holodeck.usercode.file_tracking import is_users_own

_MOST_FUNCTIONS = 500
_PLAIN_TYPES = (str, bytes, int, float, bool, type(None))

IsSecret = Callable[[str, object], bool]
"""From a variable's name and value. A new key is no new setup."""


def function_digest(function: Callable[..., Any], is_secret: IsSecret) -> str:
    """Return a digest of a function's code, the user's functions that it names, and the plain values that it uses.

    Plain values are texts, numbers and tuples of them. A list, a dict or an object's attribute may be state that the
    function changes as it runs, and is left out.
    """
    parts = _Fingerprint(is_secret).of("", function)
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()


class _Fingerprint:
    def __init__(self, is_secret: IsSecret) -> None:
        self._is_secret = is_secret
        self._seen: set[int] = set()

    def of(self, name: str, value: Any) -> Iterator[str]:
        if _is_plain(value):
            if not self._is_secret(name, value):
                yield f"{name}={value!r}"
            return
        if not callable(value) or id(value) in self._seen or len(self._seen) >= _MOST_FUNCTIONS:
            return
        self._seen.add(id(value))
        if isinstance(value, functools.partial):
            for key, part in [("", value.func), *enumerate(value.args), *value.keywords.items()]:
                yield from self.of(str(key), part)
        elif isinstance(value, MethodType):
            yield from self.of("", value.__func__)
            yield from self.of("", type(value.__self__))
        elif isinstance(value, FunctionType):
            yield from self._of_function(value)
        elif isinstance(value, type):
            yield from self._of_class(value)
        else:
            yield from self.of("", type(value))
            yield from self.of("", inspect.getattr_static(value, "__wrapped__", None))

    def _of_class(self, kind: type) -> Iterator[str]:
        for base in kind.__mro__:
            members = {name: getattr(value, "__func__", value) for name, value in vars(base).items()}
            for value in members.values():
                if isinstance(value, FunctionType) and _is_own(value.__code__):
                    yield from self.of("", value)

    def _of_function(self, function: FunctionType) -> Iterator[str]:
        code = function.__code__
        if not _is_own(code):
            yield function.__qualname__
            yield from self.of("", getattr(function, "__wrapped__", None))
            return
        yield _code_text(code)
        for name, value in _values_used(function):
            yield from self.of(name, value)


def _is_plain(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return type(value) in _PLAIN_TYPES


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
