"""What models made, by what it was made from. A cache that cannot be used costs only time."""

import asyncio
import hashlib
import sqlite3
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cached_property

from holodeck.config.user_dirs import cache_folder
from holodeck.redaction.scrubber import KNOWN, scrubbed_bytes
from holodeck.runs.sqlite_recovery import discard_if_damaged


def key_of(text: str) -> bytes:
    """Return the cache key for a text."""
    return hashlib.sha256(text.encode(errors="backslashreplace")).digest()


class Cache:
    """A key-value store in a SQLite file in the user's cache folder."""

    def __init__(self, name: str) -> None:
        self._path = cache_folder() / f"{name}.sqlite"

    @cached_property
    def _database(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.touch(0o600)
        database = sqlite3.connect(self._path)
        try:
            database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS made (key BLOB PRIMARY KEY, value BLOB)"
            )
        except sqlite3.Error:
            database.close()
            raise
        return database

    def load(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Return the stored values of those keys that have one."""
        try:
            return dict(
                row for key in keys for row in self._database.execute("SELECT * FROM made WHERE key = ?", [key])
            )
        except (OSError, sqlite3.Error) as error:
            discard_if_damaged(self._path, error, self._close)
            return {}

    def store(self, made: Mapping[bytes, bytes]) -> None:
        """Save values by key. A failure to write is ignored."""
        try:
            with self._database:
                self._database.executemany("INSERT OR REPLACE INTO made VALUES (?, ?)", made.items())
        except (OSError, sqlite3.Error) as error:
            discard_if_damaged(self._path, error, self._close)

    def _close(self) -> None:
        database = vars(self).pop("_database", None)
        if database:
            database.close()

    async def each(
        self,
        kind: str,
        texts: Sequence[str],
        make: Callable[[list[str]], Awaitable[list[bytes]]],
        *,
        afresh: bool,
        batch: int,
        at_once: int,
    ) -> list[bytes]:
        """Return a value for each text, calling `make` in batches for those that are not cached.

        Each batch is stored as it is made, so an interrupted run loses little. A value with a secret is not stored.
        """
        keys = {text: key_of(f"{kind}\0{text}") for text in texts}
        known: dict[bytes, bytes] = {}
        if not afresh:
            known = self.load(list(keys.values()))
        missing = [text for text, key in keys.items() if key not in known]
        batches = iter([missing[start : start + batch] for start in range(0, len(missing), batch)])

        async def work() -> None:
            for batch_texts in batches:
                values = await make(batch_texts)
                made = {keys[text]: value for text, value in zip(batch_texts, values, strict=True)}
                known.update(made)
                self.store({key: value for key, value in made.items() if scrubbed_bytes(value, KNOWN.text) == value})

        async def run_workers() -> None:
            async with asyncio.TaskGroup() as group:
                for _ in range(at_once):
                    group.create_task(work())

        # In a task of its own: on Python 3.11, a group that fails leaves its task marked as cancelled.
        await asyncio.create_task(run_workers())
        return [known[keys[text]] for text in texts]
