"""The journal of a run in progress, so that a finished attempt outlives the process.

It is JSON Lines: the run without results, then each result as it finishes. The running process holds a lock on it,
and saving the run removes it.
"""

import logging
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import portalocker
from pydantic import BaseModel, ValidationError

from holodeck.runs.files import files_folder
from holodeck.runs.format import EvalRun
from holodeck.runs.results import TestResult
from holodeck.runs.store import agent_folder

log = logging.getLogger(__name__)

_LOCK = portalocker.LOCK_EX | portalocker.LOCK_NB


class Journal:
    """A journal that cannot be written is given up, and the run goes on in memory."""

    def __init__(self, project: Path, agent_name: str) -> None:
        folder = agent_folder(project, agent_name) / "journal"
        self.path = folder / f"{datetime.now(UTC):%Y-%m-%dT%H-%M-%S}-{secrets.token_hex(4)}.jsonl"
        self._file: BinaryIO | None = None
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ".gitignore").write_text("*\n", encoding="utf-8")
            self._file = self.path.open("xb")
            portalocker.lock(self._file, _LOCK)
        except (OSError, portalocker.LockException) as error:
            log.debug("The journal cannot be written or locked: %s", error)
        self.files = files_folder(self.path if self._file else Path(tempfile.gettempdir(), self.path.name))
        """Where recorded files wait for the run to be saved."""

    @property
    def is_open(self) -> bool:
        return self._file is not None

    def add(self, record: BaseModel) -> None:
        if self._file:
            try:
                self._file.write(record.model_dump_json().encode() + b"\n")
                self._file.flush()
            except OSError as error:
                log.debug("The journal stops here: %s", error)
                self.close()

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):
                file.close()

    def remove(self) -> None:
        self.close()
        remove_journal(self.path, self.files)


def remove_journal(path: Path, files: Path | None = None) -> None:
    shutil.rmtree(files or files_folder(path), ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def abandoned_journals(project: Path, agent_name: str) -> Iterator[Path]:
    """Those that no running process holds."""
    for path in sorted((agent_folder(project, agent_name) / "journal").glob("*.jsonl")):
        try:
            if not path.stat().st_size:  # It may be about to be locked.
                continue
            with path.open("ab") as file:
                portalocker.lock(file, _LOCK)
        except (OSError, portalocker.LockException):
            continue
        yield path


def read_journal(path: Path) -> EvalRun | None:
    try:
        head, *lines = path.read_bytes().split(b"\n")
        run = EvalRun.model_validate_json(head)
    except (OSError, ValidationError):
        return None
    for line in lines:
        with suppress(ValidationError):  # The last line may have been cut off.
            run.report.results.append(TestResult.model_validate_json(line))
    return run
