"""The index entries of the store's runs, so that a baseline is chosen among all of them without reading one.

Like the local index it is only a cache. The listing says which runs exist, and each run's key holds a checksum of its
entry, made from the file. A run whose entry is missing or does not match is read in full.

It is kept in packs, at `<agent>/catalog/<countdown>.<layout>.<runs>.<checksum>.gz`, which list newest first. A pack
names the older packs that complete it. Each push adds one, into which it folds those that are no larger, so a reader
of n runs needs about log n packs. Two pushes at once each miss the other's run, and the next push adds it.
"""

import gzip
import re
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from pydantic import BaseModel, NonNegativeInt, TypeAdapter

from holodeck.remote.bucket import Bucket, DamagedError, in_parallel
from holodeck.remote.local_runs import checksum
from holodeck.runs import index
from holodeck.runs.entry import AttemptEntry, RunEntry

_PACK_NAME = re.compile(r"\d{13}\.(?P<layout>\d+)\.(?P<runs>\d{1,9})\.(?P<checksum>[0-9a-f]{32})\.gz")
_END_OF_TIME_MS = 10**13 - 1
_MOST_PACKS = 200
_MOST_RUNS_IN_A_PACK = 8192
_MOST_PACK_BYTES = 128 * 1024**2
_MOST_UNPACKED_BYTES = 512 * 1024**2
"""Of all the packs together."""
_MOST_TRIES = 3
_NOT_IN_THE_HEAD = {"roster_json", "setup_json", "attempts_json", "read_whole"}
_SETUP = TypeAdapter(tuple[str | None, dict[str, Any]])


@dataclass(eq=False)
class CatalogEntry(RunEntry):
    """An entry without its attempts, which are most of its size. The run is fetched if they are asked for."""

    read_whole: Any = field(default=None, repr=False)
    """A function that returns the run's whole entry."""

    @classmethod
    def of(cls, entry: RunEntry) -> "CatalogEntry":
        """Return an entry as the catalog keeps it."""
        values: dict[str, Any] = {each.name: getattr(entry, each.name) for each in fields(RunEntry)}
        values["attempts_json"] = b"[]"
        return cls(**values)

    def correct(self, whole: RunEntry) -> bool:
        """Take every value from the entry that the run's own file gives, and return whether any differed."""
        claimed = CatalogEntry.of(self)
        vars(self).clear()
        vars(self).update(vars(whole), read_whole=lambda: whole)
        return vars(claimed) != vars(CatalogEntry.of(whole))

    @cached_property
    def attempts(self) -> list[AttemptEntry]:
        whole: RunEntry = self.read_whole()
        return whole.attempts


class _Row(BaseModel, defer_build=True):
    checksum: str
    roster: NonNegativeInt
    setup: NonNegativeInt
    """Positions in the pack's `texts`, since most runs share these with others."""
    head: CatalogEntry


class _Pack(BaseModel, defer_build=True):
    older: list[str]
    texts: list[bytes]
    rows: list[_Row]

    def complete_heads(self) -> None:
        """Give each entry its texts. Raises ValueError or IndexError if a setup is not as a run's file gives it."""
        for at in {row.setup for row in self.rows}:
            _SETUP.validate_json(self.texts[at])
        for row in self.rows:
            row.head.roster_json = self.texts[row.roster]
            row.head.setup_json = self.texts[row.setup]


class Catalog:
    """The entries that the store's packs hold now."""

    def __init__(self, bucket: Bucket, root: str) -> None:
        self._bucket = bucket
        self._folder = f"{root}/catalog"
        self._packs: dict[str, dict[str, CatalogEntry]] = {}
        """By name, oldest first."""
        self._room = _MOST_UNPACKED_BYTES

    def latest_names(self) -> list[str]:
        """Return the names of the newest packs, with one request. They change whenever runs are pushed."""
        return [each.key.rpartition("/")[2] for each in self._bucket.objects(self._folder, only_first=True)]

    def load(self) -> dict[str, CatalogEntry]:
        """Return the entries by their runs' checksums. A pack that is damaged or gone is left out."""
        names = filter(None, map(_PACK_NAME.fullmatch, self.latest_names()))
        usable = [name for name in names if int(name["layout"]) == index.LAYOUT]
        self._packs = {}
        self._room = _MOST_UNPACKED_BYTES
        fullest_first = sorted(usable[:_MOST_PACKS], key=lambda name: -int(name["runs"]))
        for fullest in fullest_first[:_MOST_TRIES]:
            older, entries = self._unpack(self._download(fullest[0]))
            if entries:
                read = map(self._unpack, in_parallel(self._download, older))
                self._packs = {name: found for name, (_, found) in zip(older, read, strict=True) if found}
                self._packs[fullest[0]] = entries
                break
        return {key: entry for pack in self._packs.values() for key, entry in pack.items()}

    def _download(self, name: str) -> bytes:
        """Return a pack's content, which is empty if it is damaged or gone."""
        parts = _PACK_NAME.fullmatch(name)
        with suppress(DamagedError):
            content = parts and self._bucket.read(f"{self._folder}/{name}", _MOST_PACK_BYTES)
            if parts and content and checksum(content) == parts["checksum"]:
                return content
        return b""

    def _unpack(self, content: bytes) -> tuple[list[str], dict[str, CatalogEntry]]:
        """Return the names of a pack's older packs, and its entries. A small file can unpack to any size."""
        if not self._room:
            return [], {}
        try:
            unpacked = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16).decompress(content, self._room)
            self._room -= len(unpacked)
            pack = _Pack.model_validate_json(unpacked)
            pack.complete_heads()
        except (zlib.error, ValueError, IndexError):
            return [], {}
        return pack.older[:_MOST_PACKS], {row.checksum: row.head for row in pack.rows}

    def add(self, entries: Mapping[str, RunEntry]) -> None:
        """Add entries, by their runs' checksums, to those that were loaded."""
        new = [(key, CatalogEntry.of(entry)) for key, entry in entries.items()]
        for start in range(0, len(new), _MOST_RUNS_IN_A_PACK):
            self._add_pack(dict(new[start : start + _MOST_RUNS_IN_A_PACK]))

    def _add_pack(self, entries: dict[str, CatalogEntry]) -> None:
        for name, last in reversed(list(self._packs.items())):
            if len(last) > len(entries) or len(last) + len(entries) > _MOST_RUNS_IN_A_PACK:
                break
            entries = self._packs.pop(name) | entries
        texts: dict[bytes, int] = {}

        def place(text: bytes) -> int:
            return texts.setdefault(text, len(texts))

        rows = [
            _Row(checksum=key, roster=place(entry.roster_json), setup=place(entry.setup_json), head=entry)
            for key, entry in entries.items()
        ]
        pack = _Pack(older=list(self._packs), texts=list(texts), rows=rows)
        encoded = pack.model_dump_json(exclude={"rows": {"__all__": {"head": _NOT_IN_THE_HEAD}}})
        content = gzip.compress(encoded.encode(), 6, mtime=0)
        countdown = _END_OF_TIME_MS - time.time_ns() // 10**6
        runs = len(entries) + sum(map(len, self._packs.values()))
        name = f"{countdown:013}.{index.LAYOUT}.{runs}.{checksum(content)}.gz"
        self._bucket.create(f"{self._folder}/{name}", content)
        self._packs[name] = entries
