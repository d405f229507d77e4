"""Changes to other libraries that last only as long as a run."""

import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


@contextmanager
def replaced(owner: object, name: str, replacement: object) -> Iterator[None]:
    """Set an attribute, and put it back afterwards unless someone else has set it since."""
    original = vars(owner).get(name)
    had_it = name in vars(owner)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        is_ours = vars(owner).get(name) is replacement
        if is_ours and had_it:
            setattr(owner, name, original)
        elif is_ours:
            delattr(owner, name)


@contextmanager
def on_import(names: Collection[str], imported: Callable[[str], None]) -> Iterator[None]:
    """Call `imported` with each of these modules that is loaded already, and with each as it is loaded later."""
    loaded = [name for name in names if name in sys.modules]
    finder = _Finder(names, imported)
    sys.meta_path.insert(0, finder)
    try:
        for name in loaded:
            imported(name)
        yield
    finally:
        sys.meta_path.remove(finder)


class _Finder:
    """An agent may import its framework inside its function."""

    def __init__(self, names: Collection[str], imported: Callable[[str], None]) -> None:
        self._names = names
        self._imported = imported

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._names:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if not spec or not isinstance(spec.loader, SourceFileLoader):
            return None
        loader = spec.loader

        def load_and_tell(module: ModuleType) -> None:
            del loader.exec_module
            loader.exec_module(module)
            self._imported(name)

        loader.exec_module = load_and_tell  # type: ignore[method-assign]
        return spec
