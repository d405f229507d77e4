"""Have a function of the user's report that it was entered, whoever holds it and whichever thread calls it.

A wrapper would miss the references that exist already, and a profiler would slow all other code. So the function is
compiled again with one more statement, and is given its own code back afterwards. The statement holds no object of
ours and does nothing where HoloDeck is not loaded, so the function can still be pickled and run elsewhere.
"""

import ast
import contextvars
import threading
import tokenize
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any, NamedTuple

Listener = Callable[[str, Mapping[str, Any]], None]
"""A function at the top level of its module. It is given a hook's label and the hooked function's arguments."""

_Definition = ast.FunctionDef | ast.AsyncFunctionDef
_STATEMENT = """
if {module!r} in __import__("sys").modules:
    __import__("sys").modules[{module!r}].{listener}({label!r}, __import__("sys")._getframe().f_locals)
"""
_STUBS = ("pass", "...", "raise NotImplementedError")


class _Hook(NamedTuple):
    label: str
    original: CodeType
    reporting: CodeType


class EntryHooks:
    """The functions that report to one listener."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._hooks: weakref.WeakKeyDictionary[FunctionType, _Hook] = weakref.WeakKeyDictionary()
        self._compiled: dict[tuple[str, CodeType, str], CodeType | None] = {}
        self._lock = threading.Lock()

    def add(self, function: FunctionType, label: str) -> bool:
        """Return whether the function reports under this label. It needs its source and a body, and has one label."""
        with self._lock:
            if self.label_of(function):
                return self.label_of(function) == label
            code = function.__code__
            key = code.co_filename, code, label
            if key not in self._compiled:
                listener = self._listener
                statement = _STATEMENT.format(module=listener.__module__, listener=listener.__name__, label=label)
                # In a context of its own, or the source would count as data that the agent has read.
                self._compiled[key] = contextvars.Context().run(_beginning_with, statement, code)
            reporting = self._compiled[key]
            if not reporting:
                return False
            self._hooks[function] = _Hook(label, code, reporting)
            function.__code__ = reporting
            return True

    def label_of(self, function: FunctionType) -> str | None:
        """Return the label that a function reports under. A reloader may have replaced its code since."""
        hook = self._hooks.get(function)
        if hook and function.__code__ is hook.reporting:
            return hook.label
        return None

    def remove_all(self) -> None:
        """Give each function its own code back."""
        with self._lock:
            for function, hook in list(self._hooks.items()):
                if self.label_of(function):
                    function.__code__ = hook.original
            self._hooks.clear()
            self._compiled.clear()


def _beginning_with(statement: str, code: CodeType) -> CodeType | None:
    """None for a stub, and if the file does not compile to this very code, as when it has been edited since."""
    with suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        with tokenize.open(code.co_filename) as file:
            tree = ast.parse(file.read())
        definition = _definition_of(code, tree)
        if not definition or _compiled_like(code, tree) != code:
            return None
        start = 0 if ast.get_docstring(definition) is None else 1
        if all(ast.unparse(each).partition("(")[0] in _STUBS for each in definition.body[start:]):
            return None
        definition.body.insert(start, _on_line(statement, definition.body[start].lineno))
        return _compiled_like(code, tree)
    return None


def _definition_of(code: CodeType, tree: ast.Module) -> _Definition | None:
    for node in ast.walk(tree):
        if isinstance(node, _Definition) and node.name == code.co_name:
            first = node.decorator_list[0] if node.decorator_list else node
            if first.lineno == code.co_firstlineno:
                return node
    return None


def _on_line(statement: str, line: int) -> ast.stmt:
    """All of it stands on a line that runs anyway, so that coverage and debuggers see no other."""
    [parsed] = ast.parse(statement).body
    place = ast.Pass(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    for node in ast.walk(parsed):
        ast.copy_location(node, place)
    return parsed


def _compiled_like(code: CodeType, tree: ast.Module) -> CodeType | None:
    module = compile(tree, code.co_filename, "exec", dont_inherit=True)
    place = code.co_qualname, code.co_firstlineno
    return next((each for each in _nested(module) if (each.co_qualname, each.co_firstlineno) == place), None)


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)
