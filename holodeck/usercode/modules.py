"""The modules that the agent's own code is made of, wherever they are."""

import itertools
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from holodeck.errors import ConfigError
from holodeck.usercode import imports, isolation
from holodeck.usercode.file_tracking import Reader, content_digest, is_users_own, track_around, watched


class LoadedFunction(NamedTuple):
    """A target or a tool."""

    function: Callable[..., Any]
    digest: str
    """Of its file, and of the user's own modules that it imports."""


def from_file(file: Path, name: str, project: Path, reader: Reader = "agent") -> LoadedFunction:
    """Load a function from a Python file. A file in a package is imported as a part of it."""
    return _once(reader, _from_file, file.resolve(), name, project)


def from_module(module: str, name: str, project: Path, reader: Reader = "agent") -> LoadedFunction:
    """Load a function from a module that is in the project's folder or installed."""
    return _once(reader, _from_module, module, name, project)


def _once(reader: Reader, load: Callable[..., LoadedFunction], *args: object) -> LoadedFunction:
    loaded: dict[object, LoadedFunction] = isolation.imported_code().loaded
    with isolation.import_lock, watched(reader):
        if args not in loaded:
            loaded[args] = load(*args)
    return loaded[args]


def _from_file(file: Path, name: str, project: Path) -> LoadedFunction:
    isolation.imported_code().add_folders([project, file.parent])
    before = set(sys.modules)
    packages = list(itertools.takewhile(_is_package, file.parents))
    if not packages:
        return _with_digest(imports.function_in_file(file, name, project), file, project, before)
    root = packages[-1].parent
    with imports.first_on_path(project, file.parent, root):
        if _goes_by_its_package(file, packages[-1], project):
            module = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
            function = imports.function_in_module(module, name, root)
        else:
            function = imports.function_in_file(file, name, project)
    return _with_digest(function, file, project, before)


def _from_module(module: str, name: str, project: Path) -> LoadedFunction:
    isolation.imported_code().add_folders([project])
    before = set(sys.modules)
    try:
        function = imports.function_in_module(module, name, project)
    except ConfigError as error:
        if f"No module named {module.partition('.')[0]!r}" not in str(error):
            raise
        raise ConfigError(
            f"{error}. It is neither beside the agent file nor installed. Name its file, as in "
            f"../src/{module.replace('.', '/')}.py:{name}, or install it with `pip install -e`, "
            "or add its folder to PYTHONPATH."
        ) from None
    return _with_digest(function, imports.file_of(module), project, before)


def _is_package(folder: Path) -> bool:
    return folder.name.isidentifier() and (folder / "__init__.py").is_file()


def _goes_by_its_package(file: Path, package: Path, project: Path) -> bool:
    if file.suffix != ".py" or not file.stem.isidentifier():
        return False
    if package.name in sys.modules:  # Perhaps another package of that name.
        loaded = imports.file_of(package.name)
        if not loaded or loaded.resolve().parent != package:
            return False
    # A grader imports a file beside the agent file by its bare name, and must get the same module.
    return file.parent != project.resolve() or bool(re.search(rb"^[ \t]*from \.", file.read_bytes(), re.M))


def _with_digest(function: Callable[..., Any], file: Path | None, project: Path, before: set[str]) -> LoadedFunction:
    files = _own_files(sys.modules.keys() - before)
    # The calling program may have imported some of them first, and the digest is the same as if it had not.
    files |= _own_files(isolation.imported_code().modules_before) & imports.sources_in(project, file).keys()
    folders = {path.parent for path in files}
    if file and is_users_own(str(file)):
        files.discard(file.resolve())
        folders.add(file.parent)
    track_around(project, *folders)
    others = sorted(content_digest(path) for path in files if path.suffix == ".py" and path.is_file())
    return LoadedFunction(function, "".join([imports.source_digest(project, file), *others]))


def _own_files(module_names: set[str]) -> set[Path]:
    modules = [sys.modules.get(name) for name in module_names]
    # Not getattr, which would make a lazy module load.
    names = [vars(module).get("__file__") for module in modules if type(module) is ModuleType]
    return {Path(name).resolve() for name in names if name and is_users_own(name)}
