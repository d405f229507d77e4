"""The files that the agent's own code reads, and those that its graders read.

Which those are depends on the cases that run, so they cannot be in a hash. Each run lists them instead.
"""

import functools
import hashlib
import importlib.util
import os
import re
import site
import sysconfig
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Literal

from holodeck.usercode import open_hooks

MOST_FILES = 500
LARGEST_READ = 32 * 2**20
"""A larger file goes by its size."""
_SECRET_FILE = re.compile(r"(?i)(^|[\W_])(secrets?|credentials?|passwords?|token|key)$")
"""As `api_key.txt` is named, and `key_facts.md` is not. A new key is no new setup."""
_ANSWER_KEY = re.compile(r"(?i)(answer|grading|marking|scoring|solution)s?[\W_]key$")
_READ_NATIVELY = (".parquet", ".arrow", ".feather", ".db", ".sqlite", ".sqlite3", ".duckdb", ".h5", ".csv")
"""Libraries may open these from C, where no hook hears it."""
_NOT_DATA = (".log", ".env", ".pem", ".key", ".lock", ".tmp")

_SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/run", "/sys", "/usr", "/System", os.environ.get("SYSTEMROOT", "/lib"))

Reader = Literal["agent", "graders"]


class _Watch:
    """The files of one reader. What a module reads on import serves every run of a sweep."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.began = time.time()
        self.roots: set[Path] = set()
        self.opened: deque[tuple[str, bool]] = deque()
        self.known: dict[str, bool] = {}
        """Each path that was opened, and whether ever for writing."""
        self.read: dict[Path, str] = {}

    def catch_up(self) -> bool:
        """Look at the files that were opened since the last call, and return whether any of them is news."""
        has_changed = False
        while self.opened:
            name, writes = self.opened.popleft()
            if self.known.get(name) in (True, writes) or not is_users_own(name):
                continue
            self.known[name] = writes
            with suppress(OSError, ValueError):
                has_changed |= self._note(name, writes=writes)
        return has_changed

    def _note(self, name: str, *, writes: bool) -> bool:
        if self.reader == "graders" and name.endswith((".py", ".pyc")):  # Those are in the case's hash.
            return False
        if name.endswith(".pyc"):
            if writes:
                return False
            name = importlib.util.source_from_cache(name)
        path = Path(name).resolve()
        if writes:
            return self.read.pop(path, None) is not None
        if len(self.read) < MOST_FILES and self._is_data(path) and self.is_untouched(path):
            self.read[path] = _digest(path)
            return True
        return False

    def _is_data(self, path: Path) -> bool:
        inside = [path.relative_to(root).parts for root in self.roots if path.is_relative_to(root)]
        if self.reader == "graders" and not any(map(path.is_relative_to, _SYSTEM_FOLDERS)):
            inside.append(path.parts)  # Labels may be kept apart from the project.
        is_in_view = any(not any(part.startswith(".") for part in parts) for parts in inside)
        is_a_secret = _SECRET_FILE.search(path.stem) and not _ANSWER_KEY.search(path.stem)
        is_a_cache = self.reader == "graders" and "cache" in f"{path.parent.name} {path.name}".lower()
        return is_in_view and path.suffix not in _NOT_DATA and not is_a_secret and not is_a_cache

    def is_untouched(self, path: Path) -> bool:
        """A log or a cache changes as the agent runs, whichever process writes it."""
        with suppress(OSError):
            return path.is_file() and not self.began <= path.stat().st_mtime <= time.time()
        return False


_watches: ContextVar[Mapping[Reader, _Watch]] = ContextVar("file_watches")


@contextmanager
def tracking(*, for_good: bool) -> Iterator[None]:
    """Track files for the runs that are made within this. `for_good` allows a hook that outlasts it."""
    token = _watches.set({"agent": _Watch("agent"), "graders": _Watch("graders")})
    try:
        with open_hooks.listening(for_good=for_good):
            yield
    finally:
        _watches.reset(token)


def watched(reader: Reader) -> AbstractContextManager[None]:
    """Track what is opened within this, which is the reader's own code."""
    watch = _watches.get({}).get(reader)
    if watch is None:
        return nullcontext()
    return open_hooks.Recording(watch.opened)


def note_named(reader: Reader, texts: Iterable[str], folders: Iterable[Path]) -> None:
    """Count as read each table or database that one of these texts names, from any of the folders."""
    watch = _watches.get({}).get(reader)
    names = {text for text in texts if text.endswith(_READ_NATIVELY)}
    if watch and names:
        watch.opened.extend((str(folder / name), False) for folder in folders for name in sorted(names))


def track_around(*folders: Path) -> None:
    """Files count if they are in the repository or Python project of one of these folders, or else in the folder."""
    for folder in map(Path.resolve, folders):
        homes = (p for mark in (".git", "pyproject.toml") for p in (folder, *folder.parents) if (p / mark).exists())
        root = next(homes, folder)
        for watch in _watches.get({}).values():
            watch.roots.add(root)


def has_news() -> bool:
    """Return whether `files_read` has changed since the last look."""
    news = [watch.catch_up() for watch in _watches.get({}).values()]
    return any(news)


def files_read(reader: Reader, project: Path) -> dict[str, str]:
    """Return a digest of each file that was read, by its path from the agent's folder."""
    watch = _watches.get({}).get(reader)
    if watch is None:
        return {}
    watch.catch_up()
    found: dict[str, str] = {}
    for path, digest in watch.read.items():
        with suppress(ValueError):  # On another drive, or with a name that is not text.
            name = Path(os.path.relpath(path, project.resolve())).as_posix().encode().decode()
            if watch.is_untouched(path):
                found[name] = digest
    return dict(sorted(found.items()))


def changed_since(files: Mapping[str, str], project: Path) -> list[str]:
    """Return those of a run's `files_read` that are different now, or gone."""

    def today(path: Path) -> str | None:
        with suppress(OSError, ValueError):
            if path.is_file():
                return _digest(path)
        return None

    return [name for name, digest in files.items() if today(project.resolve() / name) != digest]


def _digest(path: Path) -> str:
    size = path.stat().st_size
    if size > LARGEST_READ:
        return f"{size} bytes"
    return content_digest(path)


def content_digest(file: Path) -> str:
    """Return a file's digest, which is the same whatever its line ends, since git may change those."""
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]


def is_users_own(file: str) -> bool:
    """Return whether a file is neither Python's, nor ours, nor installed. An editable install is the user's own."""
    return not file.startswith(_libraries()) and {"site-packages", "dist-packages"}.isdisjoint(file.split(os.sep))  # noqa: PTH206


@functools.cache
def _libraries() -> tuple[str, ...]:
    installed = [path for path in site.getsitepackages() if path not in site.PREFIXES]  # Windows lists the prefix too.
    folders = [sysconfig.get_path("stdlib"), *installed, Path(__file__).parents[1]]
    return tuple(f"{folder}{os.sep}" for folder in folders)
