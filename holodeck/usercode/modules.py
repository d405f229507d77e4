"""The modules that the agent's own code is made of, wherever they are."""

import functools
import itertools
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from holodeck.errors import ConfigError
from holodeck.usercode import imports
from holodeck.usercode.file_tracking import content_digest, is_users_own, look_around, watched


class Loaded(NamedTuple):
    function: Callable[..., Any]
    source: str
    """A digest of its file, and of the user's own modules that it imports."""


@functools.cache  # Only the first import shows which modules it loads, and a sweep asks for each of its runs.
@watched()
def from_file(file: Path, name: str, project: Path) -> Loaded:
    """A file in a package is imported as a part of it."""
    before, file = set(sys.modules), file.resolve()
    if not (packages := list(itertools.takewhile(_is_package, file.parents))):
        return _loaded(imports.function_in_file(file, name, project), file, project, before)
    root = packages[-1].parent
    with imports.first_on_path(project, file.parent, root):
        if _goes_by_its_package(file, packages[-1], project):
            module = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
            function = imports.function_in_module(module, name, root)
        else:
            function = imports.function_in_file(file, name, project)
    return _loaded(function, file, project, before)


@functools.cache
@watched()
def from_module(module: str, name: str, project: Path) -> Loaded:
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
    return _loaded(function, imports.file_of(module), project, before)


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


def _loaded(function: Callable[..., Any], file: Path | None, project: Path, before: set[str]) -> Loaded:
    # Not getattr, which would make a lazy module load.
    new = [module for name, module in sys.modules.copy().items() if name not in before and type(module) is type(sys)]
    names = filter(None, (vars(module).get("__file__") for module in new))
    files = {Path(name).resolve() for name in names if is_users_own(name)} - {file and file.resolve()}
    look_around(project, *{path.parent for path in [*files, file] if path and is_users_own(str(path))})
    others = sorted(content_digest(path) for path in files if path.suffix == ".py" and path.is_file())
    return Loaded(function, "".join([imports.source_digest(project, file), *others]))
