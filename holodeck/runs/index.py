"""The runs of one agent, read through a cache so that each file is parsed once.

The files are the truth. The cache may be deleted, damaged or unwritable, and then costs only time.
"""

import json
import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from holodeck import __version__
from holodeck.config.user_dirs import cache_folder, folder_id
from holodeck.runs.entry import RunEntry, entry_adapter
from holodeck.runs.indexing import entry_of
from holodeck.runs.sqlite_recovery import discard_if_damaged
from holodeck.runs.store import UnreadableRunError, read_head, run_id_of, run_path, stamp_of, stamps_in

log = logging.getLogger(__name__)

LAYOUT = 30
"""Raise this when RunEntry, AttemptEntry or what they are derived from changes."""
_BLOBS = ("roster_json", "setup_json", "attempts_json", "causes_json")
_BATCH = 50


class Skipped(NamedTuple):
    """A file that could not be read as a run, and why."""

    file: str
    reason: str


@dataclass(frozen=True, eq=False)
class History:
    """What an agent's results folder holds."""

    runs: list[RunEntry]
    """Oldest first."""
    skipped: list[Skipped]
    other_agents: list[str]
    """Names of agents that share this folder, whose runs are left out."""


class RunIndex:
    """The entries of an agent's runs, kept in step with its results folder."""

    def __init__(self, folder: Path, agent_name: str) -> None:
        self.folder = folder
        self._agent_name = agent_name
        self._database = cache_folder() / "index" / f"{folder_id(folder)}-{__version__}-{LAYOUT}.sqlite"
        self._lock = threading.Lock()
        self._stamps: dict[str, str] | None = None
        self._entries: dict[str, RunEntry | Skipped] = {}
        self._history = History([], [], [])

    def history(self) -> History:
        """Return the runs as they are on disk now. While nothing changes, this is the same object."""
        with self._lock:
            stamps = stamps_in(self.folder)
            if stamps != self._stamps:
                self._update(stamps)
            return self._history

    def known(self, name: str) -> RunEntry | None:
        """Return one file's entry, if the cache holds it as it is now."""
        return self._cached({name: stamps_in(self.folder).get(name, "")}).get(name)

    def remember(self, entry: RunEntry) -> None:
        """Cache the entry of a run that this process has just saved, so that nobody has to parse the file."""
        with suppress(OSError):
            path = run_path(self.folder, entry.id)
            self._store({path.name: entry}, {path.name: stamp_of(path.stat())})

    def fill_cache(self) -> None:
        """Index the files for another process, and keep nothing in this one.

        It starts at the last name and `history` at the first, so two processes share the work until they meet.
        """
        stamps = stamps_in(self.folder)
        if not stamps:
            return
        known = self._known_stamps()
        missing = sorted((name for name, stamp in stamps.items() if known.get(name) != stamp), reverse=True)
        for batch in _batches(missing):
            cached = self._cached({name: stamps[name] for name in batch})
            if not self._store({name: self._read(name) for name in batch if name not in cached}, stamps):
                break

    def _update(self, stamps: dict[str, str]) -> None:
        before = self._stamps or {}
        entries = {name: entry for name, entry in self._entries.items() if before[name] == stamps.get(name)}
        wanted = {name: stamp for name, stamp in stamps.items() if name not in entries}
        self._forget([name for name in self._known_stamps() if name not in stamps])
        entries |= self._cached(wanted)
        for batch in _batches(sorted(name for name in wanted if name not in entries)):
            entries |= self._cached({name: stamps[name] for name in batch})  # Another process may have got there.
            fresh = {name: self._read(name) for name in batch if name not in entries}
            self._store(fresh, stamps)
            entries |= fresh
        for name in wanted:
            if isinstance(skipped := entries[name], Skipped):
                log.warning("Skipped %s: %s.", *skipped)
        self._entries = entries
        self._stamps = stamps

        runs = [entry for entry in self._entries.values() if isinstance(entry, RunEntry)]
        self._history = History(
            runs=sorted((r for r in runs if r.agent_name == self._agent_name), key=lambda r: (r.created_at, r.id)),
            skipped=sorted(entry for entry in self._entries.values() if isinstance(entry, Skipped)),
            other_agents=sorted({run.agent_name for run in runs} - {self._agent_name}),
        )

    def _read(self, name: str) -> RunEntry | Skipped:
        if not name.isprintable():
            return Skipped(ascii(name), "its name is not printable text")
        try:
            run = read_head(self.folder / name)
            if not run.report.results:
                raise UnreadableRunError("it holds no results")
            return entry_of(run_id_of(name), run)
        except UnreadableRunError as error:
            return Skipped(name, str(error))

    def _known_stamps(self) -> dict[str, str]:
        if self._database.exists():
            with self._connection() as database:
                return dict(database.execute("SELECT name, stamp FROM runs"))
        return {}

    def _forget(self, names: list[str]) -> None:
        if names:
            with self._connection() as database, database:
                database.executemany("DELETE FROM runs WHERE name = ?", [(name,) for name in names])

    def _cached(self, wanted: dict[str, str]) -> dict[str, RunEntry]:
        """The entries that the cache holds for these names and stamps."""
        found = {}
        shared: dict[bytes, bytes] = {}
        if not self._database.exists():
            return {}
        with self._connection() as database:
            names = [name for name in wanted if name.isprintable()]
            rows = "SELECT * FROM runs WHERE name IN (SELECT value FROM json_each(?))"
            for name, stamp, head, roster, setup, attempts, causes in database.execute(rows, [json.dumps(names)]):
                if stamp == wanted[name]:
                    entry = found[name] = entry_adapter().validate_json(head)
                    # Most runs have these in common with others, and can share one copy.
                    entry.roster_json = shared.setdefault(roster, roster)
                    entry.setup_json = shared.setdefault(setup, setup)
                    entry.attempts_json = attempts
                    entry.causes_json = shared.setdefault(causes, causes)
        return found

    def _store(self, fresh: dict[str, RunEntry | Skipped], stamps: dict[str, str]) -> bool:
        """False when the cache cannot be written."""
        rows = [
            (name, stamps[name], entry_adapter().dump_json(entry, exclude=set(_BLOBS)), *attrgetter(*_BLOBS)(entry))
            for name, entry in fresh.items()
            if isinstance(entry, RunEntry)
        ]
        if not rows:
            return True
        with self._connection() as database:
            with database:
                database.executemany("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            return self._database.exists()
        return False

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """The cache, or an empty one in memory when it cannot be opened. No fault of it gets past this."""
        try:
            self._database.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            database = _open(self._database)
        except (OSError, sqlite3.Error) as error:
            discard_if_damaged(self._database, error)
            database = _open(":memory:")
        try:
            with closing(database):
                yield database
        except (sqlite3.Error, ValidationError) as error:
            discard_if_damaged(self._database, error)


def _batches(names: list[str]) -> Iterator[list[str]]:
    return (names[start : start + _BATCH] for start in range(0, len(names), _BATCH))


def _open(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=2)
    try:
        database.execute(
            "CREATE TABLE IF NOT EXISTS runs (name TEXT PRIMARY KEY, stamp, head, roster, setup, attempts, causes)"
        )
    except sqlite3.Error:
        database.close()
        raise
    return database
