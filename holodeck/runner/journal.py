"""The journal of a run in progress, so that a finished attempt outlives the process.

It is JSON Lines: the run without results, then each result as it finishes, and last a note that the run is being
saved. The running process holds a lock on it, and removes it once the run is saved. `--resume` goes on writing to the
journal that it finds, so no moment has a result in two journals, or in none.
"""

import logging
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

import portalocker
from pydantic import BaseModel, ValidationError

from holodeck.errors import ConfigError
from holodeck.runner.locks import lock
from holodeck.runs.files import files_folder
from holodeck.runs.format import EvalRun
from holodeck.runs.metadata import Timestamp
from holodeck.runs.results import TestResult
from holodeck.runs.retests import Retest
from holodeck.runs.store import discard_drafts, is_saved, journal_folder, replace_file, results_folder

log = logging.getLogger(__name__)

_TIME_TO_LOCK_S = 60
"""An empty journal that is younger than this may be about to be locked."""


class SavingMark(BaseModel):
    saving: Timestamp
    """The run's `report.timestamp`, by which its file is known if the process dies before it removes the journal."""


class FilesRead(BaseModel):
    files_read: dict[str, str]
    """The run's, whenever they change."""
    grader_files_read: dict[str, str] = {}


class Journal:
    """A journal that cannot be written is given up, and the run goes on in memory."""

    def __init__(self, project: Path, agent_name: str, taken_over: Path | None = None) -> None:
        name = f"{datetime.now(UTC):%Y-%m-%dT%H-%M-%S}-{secrets.token_hex(4)}.jsonl"
        self.path = taken_over or journal_folder(project, agent_name) / name
        self.files = files_folder(self.path)
        """Where recorded files wait for the run to be saved."""
        self._file: BinaryIO | None = None
        try:
            if taken_over:
                self._take_over()
            else:
                self._begin()
        except (OSError, portalocker.LockException) as error:
            if taken_over:
                self.close()
                raise ConfigError("another `holodeck test` has resumed that run in the meantime.") from None
            log.debug("The journal cannot be written or locked: %s", error)

    def _begin(self) -> None:
        _make_folder(self.path.parent)
        self._file = self.path.open("xb")
        lock(self._file)

    def _take_over(self) -> None:
        self._file = self.path.open("r+b")
        lock(self._file)
        self._file.seek(0)
        self._file.seek(self._file.read().rfind(b"\n") + 1)  # The last line may have been cut off.
        self._file.truncate()

    @property
    def is_open(self) -> bool:
        return self._file is not None

    def add(self, record: BaseModel) -> bytes:
        """Append a record, and return it as JSON."""
        line = record.__pydantic_serializer__.to_json(record)
        self.add_line(line)
        return line

    def add_line(self, line: bytes) -> None:
        """Append a record that is JSON already."""
        if self._file:
            try:
                self._file.write(line + b"\n")
                self._file.flush()
            except OSError as error:
                log.debug("The journal can no longer be written: %s", error)
                self.close()

    def close(self) -> None:
        """Stop writing, and leave the file for `--resume`."""
        file, self._file = self._file, None
        if file:
            with suppress(OSError):
                file.close()

    def remove(self) -> None:
        """Delete the journal and its recorded files."""
        self.close()  # Windows removes no file that is open.
        _remove(self.path)


def staging_folders(files: Path) -> list[Path]:
    """Return a journal's folder of recorded files, and where they go when that cannot be written."""
    with suppress(OSError):
        return [files, Path(tempfile.gettempdir(), f"holodeck-{files.name}")]
    return [files]


class AbandonedJournal(NamedTuple):
    path: Path
    run: EvalRun


def abandoned_journals(project: Path, agent_name: str) -> list[AbandonedJournal]:
    """Return the journals of killed runs that can be finished."""
    return [journal for journal in _abandoned(project, agent_name) if journal.run.metadata.planned]


def abandoned_retests(project: Path, agent_name: str) -> list[AbandonedJournal]:
    """Return the journals of each killed `holodeck test confirm`. Their runs have only the retests that it made."""
    return [journal for journal in _abandoned(project, agent_name) if not journal.run.metadata.planned]


def _abandoned(project: Path, agent_name: str) -> list[AbandonedJournal]:
    """What else a killed process left is cleared away."""
    found = []
    folder = journal_folder(project, agent_name)
    with suppress(OSError):
        for path in sorted(folder.glob("*.jsonl")):
            with suppress(OSError, portalocker.LockException, ValidationError):
                run = _read(path, results_folder(project, agent_name))
                if run and run.report.agent_name == agent_name:  # Two agents may share a slug.
                    found.append(AbandonedJournal(path, run))
    return found


def _read(path: Path, results: Path) -> EvalRun | None:
    stat = path.stat()
    if not stat.st_size and time.time() - stat.st_mtime < _TIME_TO_LOCK_S:
        return None
    with path.open("r+b") as file:
        lock(file)
        lines = file.read().split(b"\n")[:-1]  # The last line may have been cut off.
    if not lines:
        _remove(path)
        return None
    run = EvalRun.model_validate_json(lines[0])
    if not run.metadata.planned:
        run.report.retests = []  # The saved run has those.
    finished = {}
    savings = []
    for line in lines[1:]:
        with suppress(ValidationError):  # Each `--resume` begins with the run again.
            if line.startswith(b'{"saving"'):
                savings.append(SavingMark.model_validate_json(line).saving)
            elif line.startswith(b'{"files_read"'):
                run.metadata = run.metadata.model_copy(update=dict(FilesRead.model_validate_json(line)))
            elif line.startswith(b'{"setup"'):
                run.report.retests.append(Retest.model_validate_json(line))
            else:
                result = TestResult.model_validate_json(line)
                finished[result.case_id, result.repeat] = result
    for timestamp in savings:
        discard_drafts(results, timestamp)
    # A rescoring plans no case and makes no retest. It is made again from its source.
    if not (run.metadata.planned or run.report.retests) or any(is_saved(results, timestamp) for timestamp in savings):
        _remove(path)
        return None
    run.report.results = list(finished.values())
    return run


@contextmanager
def resume_lock(project: Path, agent_name: str) -> Iterator[None]:
    """Hold a lock for a whole `--resume`. A saved run has no journal to lock, so two commands could both finish it."""
    folder = journal_folder(project, agent_name)
    with ExitStack() as stack:
        try:
            _make_folder(folder)
            lock(stack.enter_context((folder / ".resume.lock").open("ab")))
        except portalocker.AlreadyLocked:
            raise ConfigError("another `holodeck test --resume` is finishing this agent's run. Wait for it.") from None
        except (OSError, portalocker.LockException) as error:
            log.debug("--resume continues without a lock: %s", error)
        yield


def _make_folder(folder: Path) -> None:
    if not (folder / ".gitignore").exists():
        replace_file(folder / ".gitignore", b"*\n")


def _remove(path: Path) -> None:
    for folder in staging_folders(files_folder(path)):
        shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
