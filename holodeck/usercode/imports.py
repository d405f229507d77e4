"""Import the user's own Python (tools, graders and targets), and tell when it has changed."""

import ast
import hashlib
import importlib
import importlib.util
import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from holodeck.errors import ConfigError
from holodeck.usercode import isolation
from holodeck.usercode.calls import UserCodeError, guarded, in_thread
from holodeck.usercode.file_tracking import is_users_own

IMPORT_LIMIT_S = 600


def function_in_file(file: Path, name: str, project: Path) -> Callable[..., Any]:
    """Import a Python file and return one of its functions. Raises ConfigError."""
    module = _imported(lambda: _module_from(file.resolve()), file.name, project, file.parent)
    return _function(module, name, file.name)


def function_in_module(module_name: str, name: str, project: Path) -> Callable[..., Any]:
    """Import a module that is in the project's folder or installed, and return one of its functions."""
    module = _imported(lambda: importlib.import_module(module_name), module_name, project)
    return _function(module, name, module_name)


@contextmanager
def first_on_path(*folders: Path) -> Iterator[None]:
    """Put the user's folders first on `sys.path`, and afterwards last, where they shadow nothing of ours."""
    isolation.imported_code().add_folders(folders)
    entries = list(dict.fromkeys(map(str, folders)))
    sys.path[:0] = entries
    try:
        yield
    finally:
        others = [entry for entry in sys.path if entry not in entries]
        position = _first_rival(others, folders)
        sys.path[:] = [*others[:position], *entries, *others[position:]]


def _first_rival(path: Sequence[str], folders: Sequence[Path]) -> int:
    """The calling program may have another project on its path, whose files a late import must not get."""
    names = {file.name for folder in folders for file in folder.glob("*.py")}
    for position, entry in enumerate(path):
        other = Path(entry).resolve()
        if is_users_own(str(other / "*.py")) and any((other / name).is_file() for name in names):
            return position
    return len(path)


def _imported(load: Callable[[], ModuleType], what: str, *folders: Path) -> ModuleType:
    try:
        with isolation.import_lock, first_on_path(*folders), isolation.importing():
            return in_thread(lambda: guarded(load)).result(IMPORT_LIMIT_S)
    except UserCodeError as error:
        raise ConfigError(f"importing {what} raised {error}") from None
    except TimeoutError:
        advice = "Put what must not run on import under `if __name__ == '__main__':`."
        raise ConfigError(f"importing {what} did not end within {IMPORT_LIMIT_S:g} s. {advice}") from None


def _module_from(file: Path) -> ModuleType:
    """One module per file, shared with any `import` of it, so that tools and graders see the same state."""
    importable = file.stem.isidentifier() and importlib.util.find_spec(file.stem)
    if importable and importable.origin and Path(importable.origin).resolve() == file:
        return importlib.import_module(file.stem)
    name = f"holodeck_user_{hashlib.sha256(bytes(file)).hexdigest()[:16]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        if spec is None or spec.loader is None:
            raise ImportError(f"{file.name} is not a Python file")
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def _function(module: ModuleType, name: str, where: str) -> Callable[..., Any]:
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise ConfigError(f"{where} has no function named {name!r}")
    return function


def file_of(module_name: str) -> Path | None:
    """Return the file of a module that is imported already."""
    file = getattr(sys.modules.get(module_name), "__file__", None)
    return Path(file) if file else None


def source_digest(project: Path, file: Path | None) -> str:
    """Return a digest of a Python file and of the project's files that it imports, whatever their line ends."""
    return hashlib.sha256("\0".join(sorted(sources_in(project, file).values())).encode()).hexdigest()


def sources_in(project: Path, file: Path | None) -> dict[Path, str]:
    """Return the text of a Python file, and of each that it imports from its own folder or the project's."""
    texts: dict[Path, str] = {}
    if not file:
        return texts
    pending = [file]
    while pending:
        path = pending.pop().resolve()
        if path not in texts and path.suffix == ".py":
            texts[path] = importlib.util.decode_source(path.read_bytes())
            pending += local_imports(path, project)
    return texts


def local_imports(file: Path, project: Path) -> Iterator[Path]:
    """Yield the files beside this one, or in the project's folder, that its import statements name."""
    folder = file.parent
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # It is imported late, if ever, and says what is wrong with it then.
        return
    for node in ast.walk(tree):
        roots = [folder, project]
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            if node.level:
                roots = [folder, *folder.parents][node.level - 1 : node.level]
            names = [node.module or "", *(f"{node.module or ''}.{alias.name}" for alias in node.names)]
        else:
            continue
        for root, name in itertools.product(roots, names):
            stem = root.joinpath(*name.split("."))
            yield from (path for path in (Path(f"{stem}.py"), stem / "__init__.py") if path.is_file())
