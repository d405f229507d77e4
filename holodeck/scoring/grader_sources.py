"""The user's modules that a grader is made of, wherever they are. An edit to one is an edit to the check."""

import ast
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import FunctionType, ModuleType

from holodeck.usercode import imports
from holodeck.usercode.file_tracking import content_digest, is_users_own


def grader_digest(module: str, project: Path, agent_files: Collection[Path]) -> str:
    """Return a digest of the source of a grader that is imported already, and of the user's modules that it uses.

    The search does not go through the agent's own files, or each change to the agent would count as one to the check.
    """
    file = imports.file_of(module)
    agent_files = with_their_imports(agent_files, project, file)
    beside = imports.sources_in(project, file)
    elsewhere: set[Path] = set()
    pending = [path for path in beside if path not in agent_files or (file and path == file.resolve())]
    while pending:
        found = set(_used_by(pending.pop(), project)) - elsewhere - beside.keys() - set(agent_files)
        elsewhere |= found
        pending += found
    return "".join([imports.source_digest(project, file), *sorted(map(content_digest, elsewhere))])


def string_literals(file: Path) -> list[str]:
    """Return the texts that a module's source spells out."""
    with suppress(OSError, SyntaxError, ValueError):  # It may be compiled.
        constants = [node.value for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.Constant)]
        return [constant for constant in constants if isinstance(constant, str)]
    return []


def with_their_imports(files: Collection[Path], project: Path, grader: Path | None) -> set[Path]:
    """Return the files with the user's modules that they import. A grader in the agent's file keeps its imports.

    They are found by their text alone, since a rescoring does not import them.
    """
    found = set(files)
    pending = [path for path in files if path.is_file() and not (grader and path == grader.resolve())]
    while pending:
        file = pending.pop()
        new = set(_own(*_imported_by(file), *imports.local_imports(file, project))) - found
        found |= new
        pending += new
    return found


def find_module(name: str) -> Path | None:
    """Return a module's file, without importing it or its package."""
    loaded = imports.file_of(name)
    if loaded:
        return loaded
    places: list[str] | None = None
    spec = None
    parts = name.split(".")
    for depth, part in enumerate(parts, 1):
        package = sys.modules.get(".".join(parts[:depth]))
        spec = getattr(package, "__spec__", None) or PathFinder.find_spec(part, places)
        if spec is None:
            return None
        places = list(spec.submodule_search_locations or ())
    if spec and spec.origin:
        return Path(spec.origin)
    return None


def _used_by(file: Path, project: Path) -> Iterator[Path]:
    return _own(*_imported_by(file), *_held_by(file), *imports.local_imports(file, project))


def _own(*paths: Path) -> Iterator[Path]:
    for path in paths:
        if path.suffix == ".py" and is_users_own(str(path)) and path.is_file():
            yield path.resolve()


def _imported_by(file: Path) -> Iterator[Path]:
    """Yield the files that its import statements name, those inside functions too."""
    with suppress(SyntaxError, ValueError):  # It is imported late, and says what is wrong with it then.
        for node in ast.walk(ast.parse(file.read_bytes())):
            names: list[str] = []
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
                names = [str(name.value) for name in node.args[:1] if isinstance(name, ast.Constant)]
            yield from filter(None, map(find_module, names))


def _held_by(file: Path) -> Iterator[Path]:
    """Yield the files of the modules and functions among its globals, which it may have loaded by name or path."""
    for module in list(sys.modules.values()):
        if type(module) is not ModuleType:
            continue
        name = vars(module).get("__file__")
        if name and name.endswith(file.name) and Path(name).resolve() == file:
            for value in list(vars(module).values()):
                if type(value) is FunctionType:
                    yield Path(value.__code__.co_filename)
                elif type(value) is ModuleType and value.__name__.rpartition(".")[0] != module.__name__:
                    yield Path(vars(value).get("__file__") or "")
