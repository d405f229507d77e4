"""Embeddings and context notes by what they were made from, so that only what changed is made again."""

import asyncio
import hashlib
import logging
import sqlite3
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing

from holodeck.folders import cache_folder

log = logging.getLogger(__name__)


async def cached(
    kind: str,
    texts: Sequence[str],
    make: Callable[[list[str]], Awaitable[list[bytes]]],
    *,
    afresh: bool,
    batch: int,
    at_once: int,
) -> list[bytes]:
    """A value for each text. Each batch is stored as it is made, so an interrupted run loses little."""
    keys = {text: hashlib.sha256(f"{kind}\0{text}".encode(errors="replace")).digest() for text in texts}
    known = {} if afresh else _load(list(keys.values()))
    missing = [text for text, key in keys.items() if key not in known]
    batches = iter([missing[start : start + batch] for start in range(0, len(missing), batch)])

    async def work() -> None:
        for some in batches:
            made = dict(zip(map(keys.__getitem__, some), await make(some), strict=True))
            known.update(made)
            _store(made)

    async with asyncio.TaskGroup() as group:
        for _ in range(at_once):
            group.create_task(work())
    return [known[keys[text]] for text in texts]


def _connect() -> sqlite3.Connection:
    cache_folder().mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(cache_folder() / "embeddings.sqlite")
    database.executescript(
        "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS made (key BLOB PRIMARY KEY, value BLOB)"
    )
    return database


def _load(keys: list[bytes]) -> dict[bytes, bytes]:
    try:
        with closing(_connect()) as database:
            return dict(row for key in keys for row in database.execute("SELECT * FROM made WHERE key = ?", [key]))
    except (OSError, sqlite3.Error) as error:
        log.debug("The embedding cache cannot be read: %s", error)
        return {}


def _store(made: dict[bytes, bytes]) -> None:
    try:
        with closing(_connect()) as database, database:
            database.executemany("INSERT OR REPLACE INTO made VALUES (?, ?)", made.items())
    except (OSError, sqlite3.Error) as error:
        log.debug("The embedding cache cannot be written: %s", error)
