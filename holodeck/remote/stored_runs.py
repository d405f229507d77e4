"""An agent's runs in the store.

    <agent>/runs/<month>/<id>.<checksum>.<entry's checksum>.json   the run's file, written last: a listed run is whole
    <agent>/files/<name>   a recorded file, which is named for its content
    <agent>/names/<id>     the checksum of the run that was first to take this id

A listing so tells which runs differ without reading one, and the months can be listed side by side.
"""

import logging
import re
from operator import attrgetter
from typing import NamedTuple

from holodeck.compat.run_files import holds_secrets
from holodeck.errors import StoreError
from holodeck.recording import MAX_FILE_BYTES as MAX_RECORDED_BYTES
from holodeck.remote.bucket import Bucket, in_parallel
from holodeck.remote.entry_checksum import entry_checksum
from holodeck.remote.local_runs import LocalRuns, checksum, content_of
from holodeck.runs import store
from holodeck.runs.entry import RunEntry
from holodeck.runs.files import files_folder, is_stored_name, recorded_file
from holodeck.runs.format import EvalRun
from holodeck.runs.indexing import entry_of

log = logging.getLogger(__name__)

_LONGEST_ID = 100
_ID = rf"[A-Za-z0-9_][A-Za-z0-9_.+-]{{0,{_LONGEST_ID + 20}}}"
"""A name that every store and every file system takes as it is, and that cannot lead out of a folder."""
_RUN_KEY = re.compile(rf"[^/]+/runs/[^/]+/({_ID})\.([0-9a-f]{{32}})\.([0-9a-f]{{32}})\.json")
_MONTH = re.compile(r"\d{4}-\d\d")


class StoredRun(NamedTuple):
    """A run, as the store's listing shows it."""

    id: str
    checksum: str
    entry_checksum: str
    key: str
    size: int

    def is_described_by(self, entry: RunEntry) -> bool:
        """Return whether an entry is the one that the run's file gave when it was pushed."""
        return entry_checksum(entry) == self.entry_checksum


def second_id(run_id: str, run_checksum: str) -> str:
    """Return the id of a run that cannot have its own in the store. It is the same on every machine."""
    start = re.sub(r"[^A-Za-z0-9_.+-]+", "-", run_id)[:_LONGEST_ID].lstrip(".+-") or "run"
    return f"{start}-{run_checksum[:8]}"


class StoredRuns:
    """Moves single runs between a bucket and this machine."""

    def __init__(self, bucket: Bucket, local: LocalRuns) -> None:
        self.bucket = bucket
        self.local = local
        self.root = store.slugify(local.agent_name)
        self._strays: set[str] = set()

    def listing(self, *, last_months: int | None = None) -> dict[str, StoredRun]:
        """Return the runs by checksum, oldest first. No two have the same id."""
        folders = self.bucket.subfolders(f"{self.root}/runs")
        if last_months:
            folders = sorted(each for each in folders if _MONTH.match(each.rpartition("/")[2]))[-last_months:]
        months = in_parallel(self.bucket.objects, folders)
        runs: dict[str, StoredRun] = {}
        ids = set()
        for listed in sorted((each for month in months for each in month), key=attrgetter("modified", "key")):
            found = _RUN_KEY.fullmatch(listed.key)
            if not found:
                self._mention_stray(listed.key)
            elif found[2] not in runs:
                run_id = second_id(found[1], found[2]) if found[1] in ids else found[1]
                ids.add(run_id)
                runs[found[2]] = StoredRun(run_id, found[2], found[3], listed.key, listed.size)
        return {run.checksum: run for run in sorted(runs.values())}

    def _mention_stray(self, key: str) -> None:
        if not self._strays:
            log.warning(
                "Ignored %s and any similar files in the store: only `holodeck test push` adds runs.", ascii(key)
            )
        self._strays.add(key)

    def read(self, stored: StoredRun) -> tuple[bytes, EvalRun]:
        """Return a run's content, and the run. Raises DamagedError unless it is the one that its key names."""
        content = self.bucket.read(stored.key, store.MAX_FILE_BYTES)
        if content is None:
            raise StoreError(f"{self.bucket.address}/{stored.key} has just been deleted. Try again.")
        if checksum(content) != stored.checksum:
            raise self.bucket.damaged(stored.key, "its content does not match its checksum")
        try:
            run = store.parse_run(content)
        except store.UnreadableRunError as error:
            raise self.bucket.damaged(stored.key, str(error)) from None
        if not run.report.results:
            raise self.bucket.damaged(stored.key, "it holds no results")
        return content, run

    def download(self, stored: StoredRun) -> EvalRun:
        """Copy a run to the results folder, after its recorded files, and return it."""
        content, run = self.read(stored)
        folder = files_folder(self.local.path(stored.id))
        try:
            for name in filter(is_stored_name, store.recorded_names(run)):
                recorded = self._read_recorded(name)
                if recorded is not None:  # Whoever pushed the run may have had only its JSON file.
                    store.replace_file(folder / name, recorded)
            self.local.add(stored.id, content)
        except OSError as error:
            raise StoreError(f"cannot save {stored.id} in {self.local.folder}: {error.strerror or error}.") from None
        return run

    def _read_recorded(self, name: str) -> bytes | None:
        key = f"{self.root}/files/{name}"
        content = self.bucket.read(key, MAX_RECORDED_BYTES)
        if content is not None and not name.startswith(checksum(content)):
            raise self.bucket.damaged(key, "its content does not match its checksum")
        return content

    def claim(self, run_id: str, run_checksum: str) -> bool:
        """Take an id for a run, and return False if it is unusable or another's. Of two that try at once, one wins."""
        if not re.fullmatch(_ID, run_id):
            return False
        key = f"{self.root}/names/{run_id}"
        mine = run_checksum.encode()
        return self.bucket.create(key, mine) or self.bucket.read(key, 1024**2) == mine

    def upload(self, run_id: str) -> StoredRun | None:
        """Copy a run whose id is claimed to the store, after its recorded files. Raises UnreadableRunError.

        Return None, and copy nothing, if its file holds secrets.
        """
        path = self.local.path(run_id)
        content = content_of(path)
        run = store.parse_run(content)
        if holds_secrets(content):
            return None
        for name in store.recorded_names(run):
            file = recorded_file(files_folder(path), name)
            recorded = file.read_bytes() if file else b""
            if name.startswith(checksum(recorded)):
                self.bucket.create(f"{self.root}/files/{name}", recorded)
            else:
                log.warning("Run %s is pushed without its file %s, which is missing or changed.", run_id, ascii(name))
        return self.create(run_id, content, entry_of(run_id, run))

    def create(self, run_id: str, content: bytes, entry: RunEntry) -> StoredRun:
        """Write a run's file, under the key that its content and its entry give."""
        month = _MONTH.match(run_id)
        of_run, of_entry = checksum(content), entry_checksum(entry)
        key = f"{self.root}/runs/{month[0] if month else 'named'}/{run_id}.{of_run}.{of_entry}.json"
        self.bucket.create(key, content)
        return StoredRun(run_id, of_run, of_entry, key, len(content))
