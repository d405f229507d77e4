"""This machine's side of a transfer: which runs it has, by their content, and how one is added or renamed."""

import codecs
import hashlib
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from holodeck.config.user_dirs import cache_folder, folder_id
from holodeck.runs import store
from holodeck.runs.files import files_folder
from holodeck.runs.index import RunIndex
from holodeck.runs.reviews import ReviewStore

_CHECKSUMS = TypeAdapter(dict[str, tuple[str, str]])


def checksum(content: bytes) -> str:
    """Return the hash by which the store knows some content."""
    return hashlib.sha256(content).hexdigest()[:32]


def content_of(path: Path) -> bytes:
    """Read a JSON file without what git or an editor may have added on Windows, since it is still the same run."""
    return path.read_bytes().removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


class LocalRuns:
    """An agent's results folder, with the folder of what else belongs to its runs."""

    def __init__(self, index: RunIndex, agent_name: str) -> None:
        self.index = index
        self.agent_name = agent_name
        self.folder = index.folder
        self.project = store.project_of_results(index.folder)
        self.reviews = ReviewStore(store.agent_folder(self.project, agent_name))
        self._cache = cache_folder() / "checksums" / f"{folder_id(self.folder)}.json"
        self._known: dict[str, tuple[str, str]] = {}
        """By file name, its stamp and its checksum."""
        with suppress(OSError, ValidationError):
            self._known = _CHECKSUMS.validate_json(self._cache.read_bytes())
        self._saved = dict(self._known)

    def path(self, run_id: str) -> Path:
        """Return the path of a run's file."""
        return store.run_path(self.folder, run_id)

    def checksums(self) -> dict[str, str]:
        """Return the checksum of each run by its id. Only a file that has changed is read."""
        known = {}
        for name, stamp in sorted(store.stamps_in(self.folder).items()):
            if name in self._known and self._known[name][0] == stamp:
                known[name] = self._known[name]
                continue
            with suppress(OSError):
                if (self.folder / name).stat().st_size <= store.MAX_FILE_BYTES:
                    known[name] = stamp, checksum(content_of(self.folder / name))
        self._known = known
        self.save_checksums()
        return {store.run_id_of(name): found for name, (_, found) in known.items()}

    def save_checksums(self) -> None:
        """Keep them for the next command. A cache that cannot be written costs only time."""
        if self._known != self._saved:
            with suppress(OSError):
                store.replace_file(self._cache, _CHECKSUMS.dump_json(self._known))
            self._saved = dict(self._known)

    def add(self, run_id: str, content: bytes) -> None:
        """Write a run whose recorded files are in place. It never takes the place of another."""
        path = self.path(run_id)
        if not path.exists():
            store.replace_file(path, content)
            self._known[path.name] = store.stamp_of(path.stat()), checksum(content)
        elif content_of(path) != content:
            raise FileExistsError(f"{path.name} is another run")

    def rename(self, old: str, new: str, shared: Collection[str]) -> None:
        """Give a run another id, in its reviews too, and in the runs made from it that are not among the `shared`.

        The run's own file goes last, so that a rename that was interrupted is made again.
        """
        if old == new or (self.path(new).exists() and content_of(self.path(new)) != content_of(self.path(old))):
            raise FileExistsError(f"the name {new} is taken too. Give the file another")
        for review in self.reviews.files().values():
            if review.run == old:
                self.reviews.save(review.model_copy(update={"run": new}))
        for path, review in self.reviews.files().items():
            if review.run == old:
                path.unlink()
        for run in self.index.history().runs:
            if old in run.supersedes and checksum(content_of(self.path(run.id))) not in shared:
                _point_elsewhere(self.path(run.id), {old: new})
        if files_folder(self.path(old)).exists() and not files_folder(self.path(new)).exists():
            files_folder(self.path(old)).rename(files_folder(self.path(new)))
        self.path(old).replace(self.path(new))


def _point_elsewhere(path: Path, ids: Mapping[str, str]) -> None:
    run = json.loads(content_of(path))
    metadata = run["metadata"]
    metadata["supersedes"] = [ids.get(run_id, run_id) for run_id in metadata["supersedes"]]
    if metadata.get("rescored_from") in ids:
        metadata["rescored_from"] = ids[metadata["rescored_from"]]
    store.replace_file(path, json.dumps(run, indent=2, ensure_ascii=False).encode() + b"\n")
