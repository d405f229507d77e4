"""Give a project the process's environment and import system for the length of a call, and take them back after.

Both belong to the whole process. Calls that want the same of them overlap, and any others wait their turn.
"""

import asyncio
import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from holodeck.errors import ConfigError
from holodeck.usercode import environment
from holodeck.usercode.file_tracking import is_users_own

_POLL_S = 0.01


@dataclass(eq=False)
class ModuleSet:
    """One import of a project's code, while it is out of `sys.modules`."""

    modules: dict[str, ModuleType] = field(default_factory=dict)
    loaded: dict[object, Any] = field(default_factory=dict)


@dataclass
class ImportedCode:
    """The modules that one project has imported from files."""

    folder: Path
    calls: int = 0
    loaded: dict[object, Any] = field(default_factory=dict)
    """Each function that was asked for. Only the first import shows which modules it loads."""
    modules_before: set[str] = field(default_factory=lambda: set(sys.modules))
    """Those that the calling program had imported. They are used as they are, and stay."""
    _path_before: list[str] = field(default_factory=sys.path.copy)
    _imported: set[str] = field(default_factory=set)
    _folders: set[Path] = field(default_factory=set)
    _set_aside: dict[str, ModuleType] = field(default_factory=dict)

    def add_folders(self, folders: Iterable[Path]) -> None:
        """Set aside each module of the calling program that would be taken for a file in one of these folders."""
        for folder in set(map(Path.resolve, folders)) - self._folders:
            self._folders.add(folder)
            for name in [name for name in self.modules_before if _hides_a_file(name, folder)]:
                self._set_aside |= _remove_package(name)
        self.modules_before -= self._set_aside.keys()

    def note_imports(self, names: Iterable[str]) -> None:
        """Remember modules that an import of the project's code has loaded, wherever their files are."""
        self._imported.update(names)

    def restore(self) -> None:
        """Forget the project's modules, so that the next call reads its own files, as they are by then."""
        roots = [*self._folders, *(Path(entry).resolve() for entry in sys.path if entry not in self._path_before)]
        for name, location in self._own_packages().items():
            if name in self._imported or any(map(location.is_relative_to, roots)):
                _remove_package(name)
        sys.modules.update(self._set_aside)
        sys.path[:] = self._path_before

    def own_files(self) -> list[Path]:
        """Return the Python files of the project's modules."""
        packages = self._own_packages()
        modules = [module for name, module in sys.modules.copy().items() if name.partition(".")[0] in packages]
        return [path for path in map(own_location, modules) if path and path.is_file()]

    @contextmanager
    def using(self, other: ModuleSet) -> Iterator[None]:
        """Put other modules in the place of the project's within this. Those that are imported meanwhile join them."""
        self._exchange(other)
        try:
            yield
        finally:
            self._exchange(other)

    def _exchange(self, other: ModuleSet) -> None:
        present: dict[str, ModuleType] = {}
        for package in self._own_packages():
            present |= _remove_package(package)
        sys.modules.update(other.modules)
        other.modules = present
        other.loaded, self.loaded = self.loaded, other.loaded

    def _own_packages(self) -> dict[str, Path]:
        new_packages = [name for name in sys.modules.copy() if "." not in name and name not in self.modules_before]
        locations = {name: own_location(sys.modules.get(name)) for name in new_packages}
        return {name: location for name, location in locations.items() if location}


def own_location(module: object) -> Path | None:
    """The file of one of the user's own Python modules, or the folder of a package that has none."""
    if type(module) is not ModuleType:  # Reading from a lazy module would load it.
        return None
    location = vars(module).get("__file__")
    if location is None:
        location = next(iter(vars(module).get("__path__", ())), None)
    elif not location.endswith(".py"):
        return None
    if location and is_users_own(location):
        return Path(location).resolve()
    return None


def _hides_a_file(name: str, folder: Path) -> bool:
    if "." in name or name == "__main__":
        return False
    location = own_location(sys.modules.get(name))
    if not location:
        return False
    files = [path.resolve() for path in (folder / f"{name}.py", folder / name / "__init__.py") if path.is_file()]
    return bool(files) and location not in files


def _remove_package(package: str) -> dict[str, ModuleType]:
    names = [name for name in sys.modules.copy() if name.partition(".")[0] == package]
    return {name: sys.modules.pop(name) for name in names}


class _Process:
    """What the calls that are running hold."""

    lock = threading.Lock()
    calls = 0
    variables: Mapping[str, str] = {}
    code: ImportedCode | None = None
    loops: ClassVar[list[asyncio.AbstractEventLoop]] = []
    """The event loop of each call."""


_current: ContextVar["ProjectScope | None"] = ContextVar("project_scope", default=None)
blocked_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("blocked_loop", default=None)
"""The caller's event loop, if that stands still until this call returns."""


class ProjectScope:
    """One call's hold on the process. Enter it with `with`, or with `async with` to wait for its turn."""

    def __init__(
        self, variables: Mapping[str, str], code_folder: Path | None, before_import: Callable[[], None] | None = None
    ) -> None:
        """`code_folder` is the project's folder, or None if the project imports no Python from files."""
        own = environment.own_environ()
        self._variables = {name: value for name, value in variables.items() if own.get(name) != value}
        self._folder = code_folder and code_folder.resolve()
        self.before_import = before_import

    def __enter__(self) -> None:
        if not self._try_to_enter():
            raise ConfigError("a run with other variables or other Python files cannot start inside this one.")

    async def __aenter__(self) -> None:
        if _current.get():  # It would wait for the very call that waits for it.
            self.__enter__()
        else:
            await self._wait_for_turn()
        _Process.loops.append(asyncio.get_running_loop())

    async def _wait_for_turn(self) -> None:
        while not self._try_to_enter():
            if blocked_loop.get() in _Process.loops:
                raise ConfigError(
                    "evaluate() would wait forever for another project's run on the event loop that it blocks. "
                    "Use `await holodeck.evaluate_async(...)`."
                )
            await asyncio.sleep(_POLL_S)

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)
        with _Process.lock:
            if self._folder and _Process.code:
                _Process.code.calls -= 1
                if not _Process.code.calls:
                    _Process.code.restore()
                    _Process.code = None
            _Process.calls -= 1
            if not _Process.calls:
                environment.restore()

    async def __aexit__(self, *_: object) -> None:
        _Process.loops.remove(asyncio.get_running_loop())
        self.__exit__()

    def _try_to_enter(self) -> bool:
        with _Process.lock:
            # A variable that only one of two projects sets is a conflict too: the other's SDK would read it.
            if _Process.calls and _Process.variables != self._variables:
                return False
            if self._folder and _Process.code and _Process.code.folder != self._folder:
                return False
            if not _Process.calls:
                _Process.variables = self._variables
                environment.set_variables(self._variables)
            _Process.calls += 1
            if self._folder:
                importlib.invalidate_caches()
                _Process.code = _Process.code or ImportedCode(self._folder)
                _Process.code.calls += 1
        self._token = _current.set(self)
        return True


def loaded_functions() -> list[Callable[..., Any]]:
    """Return the targets and tools that the current project has imported, if it imports any files."""
    if not _Process.code:
        return []
    return [loaded.function for loaded in list(_Process.code.loaded.values())]


def imported_code() -> ImportedCode:
    """Return what the current project has imported so far."""
    assert _Process.code, "the user's files are imported only within a ProjectScope"
    return _Process.code


import_lock = threading.RLock()
"""Held while a function is loaded, so that two calls for one project agree on what it imported."""


@contextmanager
def importing() -> Iterator[None]:
    """Around an import of the user's code. The variables that it sets last as long as the scope does."""
    scope = _current.get()
    if scope and scope.before_import:
        scope.before_import()
    variables = dict(os.environ)
    modules = set(sys.modules)
    try:
        with keeping_working_folder(), redirect_stdout(sys.stdout), redirect_stderr(sys.stderr):
            yield
    finally:
        imported_code().note_imports(sys.modules.keys() - modules)
        environment.note_changes(variables)


@contextmanager
def keeping_working_folder() -> Iterator[None]:
    """Go back to the present working folder afterwards, wherever the user's code has gone."""
    folder = Path.cwd()
    try:
        yield
    finally:
        with suppress(OSError):
            os.chdir(folder)
