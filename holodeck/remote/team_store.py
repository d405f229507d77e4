"""Push, pull, and read a store's history without pulling it."""

import logging
import math
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from operator import attrgetter, call
from typing import Any

from holodeck.errors import StoreError
from holodeck.remote.address import Address
from holodeck.remote.annotations import SharedBlame, SharedReviews
from holodeck.remote.bucket import Bucket, DamagedError, in_parallel
from holodeck.remote.catalog import Catalog, CatalogEntry
from holodeck.remote.local_runs import LocalRuns
from holodeck.remote.stored_runs import StoredRun, StoredRuns, second_id
from holodeck.runs.entry import RunEntry
from holodeck.runs.index import RunIndex
from holodeck.runs.indexing import entry_of
from holodeck.runs.store import UnreadableRunError

log = logging.getLogger(__name__)

_MOST_RENAMINGS = 5
_size = attrgetter("size")


@dataclass
class Transfer:
    """What a push or a pull copied."""

    store: str
    """The store's address."""
    runs: list[str] = field(default_factory=list)
    """Their ids."""
    reviews: int = 0
    blame_results: int = 0
    renamed: dict[str, str] = field(default_factory=dict)
    """The new id of each run on this machine whose old one belongs to another run in the store."""
    withheld: list[str] = field(default_factory=list)
    """The ids of the runs that were not pushed because their files hold secrets."""
    problems: list[str] = field(default_factory=list, repr=False)
    """Each file that could not be copied, and why."""
    is_finished: bool = field(default=True, repr=False)
    """False if its time ran out first."""
    is_store_empty: bool = field(default=False, repr=False)
    """True if a pull found no run of the agent, as it does at a misspelled address."""


def _verified(entries: Mapping[str, CatalogEntry], runs: Iterable[StoredRun]) -> dict[str, CatalogEntry]:
    """Return, by checksum, the catalog's entries for these runs, without any that is wrong."""
    listed = (run for run in runs if run.checksum in entries)
    return {run.checksum: entries[run.checksum] for run in listed if run.is_described_by(entries[run.checksum])}


class TeamStore:
    """One agent's part of a store, beside its results folder. Every failure is a StoreError."""

    def __init__(self, address: Address, index: RunIndex, agent_name: str, *, may_create: bool = False) -> None:
        self.address = address
        self._local = LocalRuns(index, agent_name)
        self._runs = StoredRuns(Bucket(address, may_create=may_create), self._local)
        self._catalog = Catalog(self._runs.bucket, self._runs.root)
        self._reviews = SharedReviews(self._runs)
        self._blame = SharedBlame(self._runs)
        self._damaged: dict[str, str] = {}
        """By key, what is wrong with each run that is not worth reading again."""
        self._absent: dict[RunEntry, StoredRun] = {}

    def push(self) -> Transfer:
        """Upload what the store lacks."""
        done = Transfer(str(self.address))
        try:
            stored = self._runs.listing()
            claimed = self._claimed(stored, done)
            for run_id, uploaded in zip(claimed, in_parallel(self._upload, claimed, self._local_size), strict=True):
                if uploaded is None:
                    done.withheld.append(run_id)
                elif isinstance(uploaded, str):
                    done.problems.append(uploaded)
                else:
                    stored[uploaded.checksum] = uploaded
                    done.runs.append(uploaded.id)
            done.reviews = self._reviews.push()
            done.blame_results = self._blame.push()
            self._complete_catalog(stored)
        except OSError as error:
            raise StoreError(f"cannot push {error.filename}: {error.strerror}.") from None
        if done.withheld:
            log.warning(
                "Not pushed: %s of the runs here, because holodeck-ai 0.7.1 saved secrets in their files. "
                "To share one, save a redacted copy, as with `holodeck test rescore %s`.",
                len(done.withheld),
                done.withheld[-1],
            )
        return done

    def _local_size(self, run_id: str) -> int:
        return self._local.path(run_id).stat().st_size

    def _claimed(self, stored: Mapping[str, StoredRun], done: Transfer) -> list[str]:
        """Return the ids of the runs to upload, once each has an id that no other run can take."""
        for _ in range(_MOST_RENAMINGS):
            checksums = self._make_way(stored, done)
            readable = {run.id for run in self._local.index.history().runs}
            # Of several copies of one run, the first by name stands for all.
            first = {found: run_id for run_id, found in reversed(checksums.items()) if run_id in readable}
            new = {run_id: found for found, run_id in reversed(first.items()) if found not in stored}
            claims = list(in_parallel(lambda each: self._runs.claim(*each), new.items()))
            if all(claims):
                return list(new)
            for (run_id, found), is_ours in zip(new.items(), claims, strict=True):
                if not is_ours:
                    self._rename(run_id, found, stored, done)
        raise StoreError(f"the store {self.address} has no free id for this run. Check its names/ folder.")

    def _make_way(self, stored: Mapping[str, StoredRun], done: Transfer) -> dict[str, str]:
        """Rename each run here whose id is another's in the store, and return the checksums by id."""
        checksums = self._local.checksums()
        while run := next(
            (run for run in stored.values() if checksums.get(run.id, run.checksum) != run.checksum), None
        ):
            self._rename(run.id, checksums[run.id], stored, done)
            checksums = self._local.checksums()
        return checksums

    def _rename(self, run_id: str, run_checksum: str, stored: Collection[str], done: Transfer) -> None:
        new_id = second_id(run_id, run_checksum)
        try:
            self._local.rename(run_id, new_id, stored)
        except OSError as error:
            raise StoreError(f"cannot rename {self._local.path(run_id)}: {error.strerror or error}.") from None
        done.renamed[run_id] = new_id
        log.warning("Run %s is now %s, because its old name is taken or not valid in the store.", run_id, new_id)

    def _upload(self, run_id: str) -> StoredRun | str | None:
        try:
            return self._runs.upload(run_id)
        except UnreadableRunError as error:
            return f"{self._local.path(run_id)} was not pushed: {error}."

    def _complete_catalog(self, stored: Mapping[str, StoredRun]) -> None:
        """This also adds the runs of a push that was killed or that raced another, and replaces wrong entries."""
        known = _verified(self._catalog.load(), stored.values())
        checksums = self._local.checksums()
        own = {checksums.get(run.id): run for run in self._local.index.history().runs}

        def entry(run: StoredRun) -> RunEntry | None:
            try:
                return own.get(run.checksum) or CatalogEntry.of(self._read_entry(run))
            except DamagedError as error:
                log.warning("%s", error)
                return None

        missing = [run for run in stored.values() if run.checksum not in known]
        entries = zip(missing, in_parallel(entry, missing, _size), strict=True)
        # Another version's key may describe its run otherwise. No reader would use this version's entry for it.
        self._catalog.add({run.checksum: found for run, found in entries if found and run.is_described_by(found)})

    def _read_entry(self, run: StoredRun) -> RunEntry:
        return entry_of(run.id, self._runs.read(run)[1])

    def pull(self, seconds: float = math.inf) -> Transfer:
        """Download what this machine lacks, newest run first. After `seconds`, no further run is begun."""
        done = Transfer(str(self.address))
        # Before the runs, so that the run of each review is in their listing.
        reviews, blame = in_parallel(call, [self._reviews.listing, self._blame.listing])
        stored = self._runs.listing()
        done.is_store_empty = not stored
        missing = self._missing(stored, done)
        end = time.monotonic() + seconds
        wanted = [run for run in reversed(missing) if run.key not in self._damaged]
        begun = takewhile(lambda _: time.monotonic() < end, wanted)
        try:
            outcomes = list(in_parallel(self._download, begun, _size))
        finally:
            self._local.save_checksums()
        done.runs = sorted(filter(None, outcomes))
        done.is_finished = len(outcomes) == len(wanted)
        done.reviews, of_reviews = self._reviews.pull(reviews)
        done.blame_results, of_blame = self._blame.pull(blame)
        of_runs = [self._damaged[run.key] for run in missing if run.key in self._damaged]
        done.problems = [*of_runs, *of_reviews, *of_blame]
        return done

    def pull_newest(self, most: int) -> int:
        """Download what is missing of the newest few runs, without listing the whole store. Return how many."""
        newest = list(self._runs.listing(last_months=2).values())[-most:]
        own = self._local.checksums()
        missing = [run for run in newest if run.id not in own and run.checksum not in own.values()]
        return len(list(filter(None, in_parallel(self._download, reversed(missing), _size))))

    def _missing(self, stored: Mapping[str, StoredRun], done: Transfer) -> list[StoredRun]:
        own = set(self._make_way(stored, done).values())
        return [run for run in stored.values() if run.checksum not in own]

    def _download(self, run: StoredRun) -> str | None:
        try:
            self._runs.download(run)
        except DamagedError as error:
            self._damaged[run.key] = str(error)
            return None
        return run.id

    def latest_pushes(self) -> list[str]:
        """Return, with one request, a value that changes when runs are pushed."""
        return self._catalog.latest_names()

    def absent_runs(self) -> list[RunEntry]:
        """Return the entries of the runs that a pull would bring, without bringing them.

        If one is damaged this raises, since nothing can tell whether it is the run that the caller looks for.
        """
        work: list[Any] = [self._runs.listing, self._catalog.load]
        stored, listed = in_parallel(call, work)
        missing = self._missing(stored, Transfer(str(self.address)))
        known = _verified(listed, missing)
        for run in missing:
            entry = known.get(run.checksum)
            if entry:
                entry.id = run.id
                entry.read_whole = partial(self._read_entry, run)
                self._absent[entry] = run
        unknown = [run for run in missing if run.checksum not in known]
        self._absent.update(zip(in_parallel(self._read_entry, unknown, _size), unknown, strict=True))
        return [entry for entry in self._absent if entry.agent_name == self._local.agent_name]

    def fetch(self, entries: Iterable[RunEntry]) -> bool:
        """Download those of these runs that `absent_runs` found, and complete their entries from their files.

        Return True if the catalog was wrong about one, so that whatever was chosen by it is to be chosen again.
        """
        wanted = {self._absent[entry]: entry for entry in entries if entry in self._absent}
        was_wrong = False
        for entry, run in zip(wanted.values(), in_parallel(self._runs.download, wanted, _size), strict=True):
            del self._absent[entry]
            if isinstance(entry, CatalogEntry):
                was_wrong |= entry.correct(entry_of(entry.id, run))
        return was_wrong

    def fetch_blame(self, name: str) -> bool:
        """Download the outcome of `holodeck test blame` that has this name, and return whether there was a new one."""
        changed, _ = self._blame.pull([version for version in self._blame.listing() if version.name == name])
        return bool(changed)
