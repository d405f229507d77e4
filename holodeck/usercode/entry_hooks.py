"""Have a function of the user's report that it was entered, whoever holds it and whichever thread calls it.

A wrapper would miss the references that exist already, and a profiler would slow all other code. So the function is
compiled again with one more statement, and is given its own code back afterwards.
"""

import ast
import contextvars
import sys
import threading
import tokenize
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

Listener = Callable[[str, Mapping[str, Any]], None]
"""Is given a hook's label and the function's arguments."""

_PLACEHOLDER = "holodeck's entry hook"


class _Hook:
    """A constant of the new code."""

    def __init__(self, label: str, listener: Listener) -> None:
        self.label = label
        self._listener = listener

    def holodeck_entered(self) -> None:
        self._listener(self.label, sys._getframe(1).f_locals)


class EntryHooks:
    """The functions that report to one listener."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._originals: weakref.WeakKeyDictionary[FunctionType, CodeType] = weakref.WeakKeyDictionary()
        self._compiled: dict[tuple[str, CodeType], CodeType | None] = {}
        self._lock = threading.Lock()

    def add(self, function: FunctionType, label: str) -> bool:
        """Return whether the function now reports under this label. It needs its source, and can have only one."""
        with self._lock:
            code = function.__code__
            if function in self._originals:
                return any(isinstance(each, _Hook) and each.label == label for each in code.co_consts)
            key = code.co_filename, code
            if key not in self._compiled:
                # In a context of its own, or the source would count as data that the agent has read.
                self._compiled[key] = contextvars.Context().run(_with_placeholder, code)
            compiled = self._compiled[key]
            if not compiled:
                return False
            hook = _Hook(label, self._listener)
            constants = tuple(hook if each == _PLACEHOLDER else each for each in compiled.co_consts)
            self._originals[function] = code
            function.__code__ = compiled.replace(co_consts=constants)
            return True

    def remove_all(self) -> None:
        """Give each function its own code back."""
        with self._lock:
            for function, code in list(self._originals.items()):
                function.__code__ = code
            self._originals.clear()


def _with_placeholder(code: CodeType) -> CodeType | None:
    """None if the file does not compile to this very code, as when it has been edited since."""
    with suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        with tokenize.open(code.co_filename) as file:
            tree = ast.parse(file.read())
        if code.co_name == "<lambda>" or _compiled_like(code, tree) != code:
            return None
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == code.co_name:
                _insert_call(node)
        return _compiled_like(code, ast.fix_missing_locations(tree))
    return None


def _insert_call(function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    method = ast.Attribute(ast.Constant(_PLACEHOLDER), _Hook.holodeck_entered.__name__, ast.Load())
    statement = ast.copy_location(ast.Expr(ast.Call(method, [], [])), function.body[0])
    has_docstring = ast.get_docstring(function) is not None
    function.body.insert(int(has_docstring), statement)


def _compiled_like(code: CodeType, tree: ast.Module) -> CodeType | None:
    module = compile(tree, code.co_filename, "exec", dont_inherit=True)
    place = code.co_qualname, code.co_firstlineno
    return next((each for each in _nested(module) if (each.co_qualname, each.co_firstlineno) == place), None)


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)
