"""Import the project's code again, so that an agent which it builds once is built for another setup."""

import ast
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from holodeck.errors import ConfigError
from holodeck.usercode import isolation
from holodeck.usercode.file_tracking import is_users_own

T = TypeVar("T")


def on_fresh_import(load: Callable[[], T]) -> T | None:
    """Return what `load` makes of modules that nothing else has, or None if it cannot have such modules.

    It gets its own tools and graders too, so they still share their state with its target.
    """
    code = isolation.imported_code()
    with isolation.import_lock:
        if not code.loaded:  # The first import stays, and shows what the code is made of.
            load()
        first = code.loaded
        files = code.own_files()
        if any(_reaches_shared_code(file, code) for file in files):
            return None
        with code.forgotten():
            try:
                loaded = load()
            except ConfigError:  # Its import may take a port or a lock.
                return None
            is_shared = any(first[key].function is code.loaded[key].function for key in first.keys() & code.loaded)
    return None if is_shared else loaded


def _reaches_shared_code(file: Path, code: isolation.ImportedCode) -> bool:
    """An import inside a function gets the first import's module, and the calling program's modules stay."""
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return True
    if any(name in code.modules_before and _is_own(name) for name in _imported_in(tree)):
        return True
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    return any(not name or _is_own(name) for function in functions for name in _imported_in(function))


def _imported_in(tree: ast.AST) -> Iterator[str]:
    """Yield each top-level package, which is empty for a relative import."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "" if node.level else (node.module or "").partition(".")[0]


def _is_own(package: str) -> bool:
    if package in sys.modules:
        return bool(isolation.own_location(sys.modules[package]))
    paths = (Path(entry, name) for entry in sys.path for name in (f"{package}.py", package))
    return any(path.exists() and is_users_own(str(path)) for path in paths)
