"""Walk through all that a function holds: its code, the user's functions that it names, and their data."""

import asyncio
import dataclasses
import enum
import functools
import gc
import inspect
import itertools
import logging
import marshal
import numbers
import re
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import Context, ContextVar
from datetime import date, time, timedelta
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

from holodeck.usercode import code_objects
from holodeck.usercode.file_tracking import is_users_own

_SCALARS = (str, bytes, numbers.Number, type(None), enum.Enum, PurePath, date, time, timedelta, range, re.Pattern)
_CONTAINERS = (list, tuple, set, frozenset, dict, deque)
_CHANGEABLE = (list, set, dict, deque)
_HOLDERS_OF_SETTINGS = {"SimpleNamespace", "Namespace", "Template"}
"""The other objects of the standard library, such as loggers and locks, hold none."""
_ARRAY_LIBRARIES = {"numpy", "pandas", "polars"}
_OF_THE_WHOLE_PROGRAM = (logging.Manager, asyncio.AbstractEventLoop)
"""These lead to everything else in the process."""
_FEW_ITEMS = 200
_PART_OF_A_PATH = re.compile(r"[A-Za-z_]{1,30}")
_LONGEST_PATH = 80


class Level(enum.IntEnum):
    """How far from the function's code a value is. The further, the likelier it is to be state and not a setting."""

    FIXED = 0
    IN_A_CONTAINER = 1
    IN_AN_ATTRIBUTE = 2
    INTERNAL = 3
    """Within the workings of a library's object."""
    REBOUND = 4
    """In a variable that the code itself sets, as it does for a client that it makes on its first call."""


class Held(NamedTuple):
    """A value, with the way to it."""

    path: str
    """Such as `grade.judge.threshold`. The items of a list or a long dict share their container's."""
    name: str
    """Of the nearest variable, attribute or key."""
    value: Any
    level: Level
    has_own_path: bool = True
    is_in_a_library_object: bool = False

    def part(self, name: str, value: Any, level: Level = Level.FIXED, *, extends_path: bool = False) -> "Held":
        """Return a value that is within this one."""
        if issubclass(type(value), _CHANGEABLE):
            level = max(level, Level.IN_A_CONTAINER)
        path = self.path
        has_own_path = extends_path and self.has_own_path and len(path) < _LONGEST_PATH
        has_own_path = has_own_path and bool(_PART_OF_A_PATH.fullmatch(name))
        if has_own_path:
            path = f"{path}.{name}"
        return Held(path, name, value, max(level, self.level), has_own_path, self.is_in_a_library_object)


class PlainData(NamedTuple):
    """A long container of nothing but built-in types, which is too slow to walk."""

    container: Any
    encoded: bytes


def held_values(
    function: Callable[..., Any], deepest: Level, *, in_any_order: bool = False, with_arrays: bool = True
) -> Iterator[Held]:
    """Yield each scalar, piece of code and `PlainData`, level by level, and within a level the nearest first.

    `in_any_order` sorts lists of texts and the keys of dicts, which may have been made of a set.
    """
    waiting: list[deque[Held]] = [deque() for _ in Level]
    waiting[Level.FIXED].append(Held("self", "", function, Level.FIXED))
    seen: dict[int, object] = {}
    for queue in waiting[: deepest + 1]:
        while queue:
            held = queue.popleft()
            if issubclass(type(held.value), (*_SCALARS, CodeType, PlainData)):  # A mock can deceive isinstance.
                yield held
            elif id(held.value) not in seen and (with_arrays or not _is_array(type(held.value))):
                seen[id(held.value)] = held.value
                if in_any_order:
                    held = held._replace(value=_sorted(held.value))
                for part in _parts(held):
                    waiting[part.level].append(part)


def _sorted(value: Any) -> Any:
    kind = type(value)
    if kind not in (list, tuple, dict) or not set(map(type, value)) <= {str}:
        return value
    if kind is dict:
        return dict(sorted(value.items()))
    return kind(sorted(value))


def _parts(held: Held) -> Iterator[Held]:
    value = held.value
    kind = type(value)
    if issubclass(kind, _CONTAINERS):
        yield from _items(held)
    elif kind is functools.partial:
        yield held.part("", value.func)
        arguments = [*zip(_positional_names(value.func), value.args, strict=False), *value.keywords.items()]
        yield from (held.part(name, argument, extends_path=True) for name, argument in arguments)
    elif kind is MethodType:
        yield held.part("", value.__func__)
        yield held._replace(value=value.__self__)
    elif kind is FunctionType:
        yield from _parts_of_function(held)
    elif kind is BuiltinFunctionType:
        yield held.part(held.name, value.__qualname__.encode())
    elif issubclass(kind, type):
        yield from _parts_of_class(held)
    elif not issubclass(kind, ModuleType):
        yield from _parts_of_object(held)


def _items(held: Held) -> Iterator[Held]:
    """From a copy, since another thread may be changing the container."""
    container = held.value
    is_long = len(container) > _FEW_ITEMS
    if is_long:
        with suppress(ValueError):
            yield held.part(held.name, _plain(container))
            return
        with suppress(TypeError, ValueError):  # Records of one class, with nothing but plain data in them.
            (kind,) = set(map(type, container))
            if _is_own_class(kind) and not isinstance(container, dict | set | frozenset):
                yield held.part(held.name, _plain(list(map(vars, container))), Level.IN_AN_ATTRIBUTE)
                yield held.part(held.name, kind)
                return
    items = list(dict.items(container) if isinstance(container, dict) else container)
    if isinstance(container, set | frozenset):
        items.sort(key=_sort_key)
    if not isinstance(container, dict):
        yield held.part(held.name, len(items))
        yield from (held.part(held.name, item) for item in items)
        return
    yield held.part(held.name, repr([key for key, _ in items if type(key) is str]).encode())
    for key, item in items:
        if type(key) is str:
            yield held.part(key, item, extends_path=not is_long)
        else:
            yield held.part(held.name, (key, item))


def _plain(container: Any) -> PlainData:
    """Raises ValueError if it holds any other type. Later versions of the format depend on which objects are shared."""
    return PlainData(container, marshal.dumps(container, 2))


def _sort_key(item: object) -> str:
    """The order of a set differs from one process to the next."""
    if issubclass(type(item), (*_SCALARS, tuple)) or dataclasses.is_dataclass(type(item)):
        return repr(item)
    return getattr(item, "__qualname__", "")


def _parts_of_function(held: Held) -> Iterator[Held]:
    function = held.value
    code = function.__code__
    if not _is_own_code(code):
        yield held.part(held.name, code.co_qualname.encode())
        yield held.part("", getattr(function, "__wrapped__", None))
        return
    scope = held._replace(path=function.__name__, has_own_path=True, is_in_a_library_object=False)
    yield held.part(held.name, code)
    for name, value in _variables_used(function):
        if type(value) is ModuleType and _is_own_module(value):
            used = sorted(code_objects.attributes_read(code) & vars(value).keys())
            yield from (scope.part(key, vars(value)[key], extends_path=True) for key in used)
        else:
            yield scope.part(name, value, extends_path=True)
    for name, value in _variables(function, code_objects.names_set(code)):
        yield scope.part(name, value, Level.REBOUND)


def _variables(function: FunctionType, names: list[str]) -> Iterator[tuple[str, Any]]:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    for name in names:
        if name in cells:
            with suppress(ValueError):  # The variable has no value yet.
                yield name, cells[name].cell_contents
        elif name in function.__globals__:
            yield name, function.__globals__[name]


def _variables_used(function: FunctionType) -> Iterator[tuple[str, Any]]:
    code = function.__code__
    yield from _variables(function, code_objects.names_read(code))
    yield from zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False)
    yield from (function.__kwdefaults__ or {}).items()


def _parts_of_class(held: Held) -> Iterator[Held]:
    kind = held.value
    yield held.part(held.name, kind.__qualname__.encode())
    scope = held._replace(path=kind.__name__, has_own_path=True)
    for base in filter(_is_own_class, kind.__mro__):
        for name, member in list(vars(base).items()):
            if type(member) in (classmethod, staticmethod):
                yield scope.part(name, member.__func__)
            elif type(member) is property:
                yield scope.part(name, member.fget)
            elif type(member) is FunctionType:
                yield scope.part(name, member)
            elif not name.startswith("__"):
                yield scope.part(name, member, Level.IN_AN_ATTRIBUTE, extends_path=True)


def _parts_of_object(held: Held) -> Iterator[Held]:
    instance = held.value
    kind = type(instance)
    library = str(kind.__module__).partition(".")[0]
    yield held.part(held.name, kind)
    yield held.part("", inspect.getattr_static(instance, "__wrapped__", None))
    if issubclass(kind, _OF_THE_WHOLE_PROGRAM):
        return
    for name, value in _hidden_values(held):
        yield held.part(name, value, Level.INTERNAL)
    if _is_array(kind):
        yield held.part(held.name, _array_content(instance), Level.IN_AN_ATTRIBUTE)
        return
    is_own = _is_own_class(kind) or kind.__name__ in _HOLDERS_OF_SETTINGS
    may_hold_settings = library not in sys.stdlib_module_names and not held.is_in_a_library_object
    scope = held._replace(is_in_a_library_object=not is_own)
    frozen = _frozen_fields(kind)
    for name, value in _attributes(instance):
        level = Level.INTERNAL
        if name in frozen:  # A frozen dataclass is a setting, and not state.
            level = Level.FIXED
        elif is_own or (may_hold_settings and not name.startswith("_")):
            level = Level.IN_AN_ATTRIBUTE
        yield scope.part(name, value, level, extends_path=True)


def _hidden_values(held: Held) -> Iterator[tuple[str, Any]]:
    """What objects that are written in C hold, which no attribute shows."""
    instance = held.value
    kind = type(instance)
    if kind is ContextVar:
        with suppress(LookupError):
            value = instance.get()
            yield from ((held.name, value), (instance.name, value))
    elif issubclass(kind, threading.local):  # Its attributes are those of this thread only.
        yield from ((held.name, each) for each in gc.get_referents(instance) if type(each) is dict)
    elif kind is Context:
        yield from ((variable.name, value) for variable, value in instance.items())
    elif issubclass(kind, asyncio.Future) and instance.done() and not instance.cancelled():
        yield held.name, instance._result


def _is_array(kind: type) -> bool:
    return str(kind.__module__).partition(".")[0] in _ARRAY_LIBRARIES and hasattr(kind, "__array__")


def _array_content(table: Any) -> object:
    array = table.__array__()
    if array.dtype.hasobject:
        return array.ravel().tolist()
    return array.tobytes()


def _attributes(instance: object) -> Iterator[tuple[str, Any]]:
    with suppress(AttributeError):
        yield from dict(object.__getattribute__(instance, "__dict__")).items()
    bases = [base for base in type(instance).__mro__ if vars(base).get("__slots__")]
    for base in bases:
        for name, member in vars(base).items():
            if type(member) is MemberDescriptorType:
                with suppress(AttributeError):  # It has no value yet.
                    yield name, member.__get__(instance)


def _frozen_fields(kind: type) -> set[str]:
    if dataclasses.is_dataclass(kind) and kind.__dataclass_params__.frozen:  # type: ignore[attr-defined]
        return {field.name for field in dataclasses.fields(kind)}
    return set()


def _positional_names(function: Callable[..., Any]) -> Iterator[str]:
    with suppress(TypeError, ValueError):  # Some built-in functions have no signature.
        yield from inspect.signature(function).parameters
    yield from itertools.repeat("")


def _is_own_class(kind: type) -> bool:
    """The module of a class that is defined in a notebook has no file."""
    module = sys.modules.get(kind.__module__)
    return kind.__module__ == "__main__" or module is None or _is_own_module(module)


def _is_own_module(module: ModuleType) -> bool:
    file = vars(module).get("__file__")
    return file is not None and is_users_own(file)


def _is_own_code(code: CodeType) -> bool:
    return is_users_own(code.co_filename) and not code.co_filename.startswith("<frozen")
