"""Import the project's code again, so that an agent which it builds once is built for another setup."""

import ast
import asyncio
import gc
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import TypeVar

from holodeck.errors import ConfigError
from holodeck.usercode import isolation
from holodeck.usercode.isolation import ModuleSet

T = TypeVar("T")


def on_fresh_import(load: Callable[[], T]) -> tuple[T, ModuleSet] | None:
    """Return what `load` makes of modules that nothing else has, and those modules. None if it cannot have such.

    It gets its own tools and graders too, so they still share their state and their classes with its target.
    """
    code = isolation.imported_code()
    with isolation.import_lock:
        if not code.loaded:  # The first import stays, and shows what the code is made of.
            load()
        if code.calls > 1 or any(_imports_the_callers_code(file, code) for file in code.own_files()):
            return None
        gc.collect()  # Only this frees an earlier import, which may hold a model or an index.
        fresh = ModuleSet()
        try:
            with code.using(fresh):
                made = load()
        except ConfigError:  # Its import may take a port or a lock.
            return None
    if any(code.loaded[key].function is fresh.loaded[key].function for key in code.loaded.keys() & fresh.loaded):
        return None
    return made, fresh


class ImportTurns:
    """Lets one import of the project's code work at a time, since pickle and a late import find modules by name."""

    def __init__(self) -> None:
        self._holder: object = None
        self._users = 0
        self._is_free = asyncio.Event()
        self._installed = ExitStack()

    @asynccontextmanager
    async def of(self, holder: object) -> AsyncIterator[None]:
        """Wait until no other holder is at work. One that is a `ModuleSet` is put in place meanwhile."""
        while self._users and self._holder is not holder:
            await self._is_free.wait()
        if not self._users:
            self._holder = holder
            self._is_free.clear()
            if isinstance(holder, ModuleSet):
                self._installed.enter_context(isolation.imported_code().using(holder))
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            if not self._users:
                self._installed.close()
                self._is_free.set()


def _imports_the_callers_code(file: Path, code: isolation.ImportedCode) -> bool:
    """The calling program's modules stay as they are."""
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return True
    shared = code.modules_before.intersection(_packages_imported_in(tree))
    return any(isolation.own_location(sys.modules.get(name)) for name in shared)


def _packages_imported_in(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
