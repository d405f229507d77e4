"""The progress of a `holodeck test`, in a file for the dashboard that started it."""

import functools
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field

from holodeck.redaction.scrubber import KNOWN
from holodeck.reports.progress import Progress, ProgressState

PROGRESS_FILE_VARIABLE = "HOLODECK_PROGRESS_FILE"
"""Names the file. The dashboard sets it for a run that it starts."""
_SECONDS_BETWEEN_WRITES = 0.5


class RunProgress(BaseModel):
    """How far one run has come."""

    swept: dict[str, str]
    """The params that tell it from the other runs of a sweep."""
    state: ProgressState
    has_ended: bool = False
    run_id: str | None = None
    """Once it is saved in the results folder."""


class CommandProgress(BaseModel):
    """How far a command has come with its runs, of which a sweep has several."""

    run_count: int = 1
    runs: list[RunProgress] = Field(default_factory=list)
    """Those that have begun."""
    problems: list[str] = Field(default_factory=list)
    """What the user has to put right, such as a mistake in the agent file."""

    @property
    def is_complete(self) -> bool:
        """Whether every run has ended."""
        return sum(run.has_ended for run in self.runs) == self.run_count

    @classmethod
    def read(cls, path: Path) -> Self:
        """Return what a file holds, or no progress if it has not been written yet."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except (OSError, ValueError):
            return cls()


class ProgressFile:
    """Keeps the file up to date. With no path, it does nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._progress = CommandProgress()

    @contextmanager
    def following(self, counted: Progress, swept: Mapping[str, str], run_count: int) -> Iterator[None]:
        """Add a run, and write its counts by the clock, so that they are true even while one slow case holds it up."""
        if not self._path:
            yield
            return
        run = RunProgress(swept=KNOWN.scrub(dict(swept)), state=counted.state())
        self._progress.run_count = run_count
        self._progress.runs.append(run)
        self._write()
        is_over = threading.Event()

        def keep_writing() -> None:
            while not is_over.wait(_SECONDS_BETWEEN_WRITES):
                run.state = counted.state()
                self._write()

        writer = threading.Thread(target=keep_writing, daemon=True)
        writer.start()
        try:
            yield
        finally:
            is_over.set()
            writer.join()
            run.state = counted.state()
            self._write()

    def end_run(self, run_id: str | None) -> None:
        """Note that the run that was being followed has ended."""
        if self._progress.runs:
            self._progress.runs[-1].has_ended = True
            self._progress.runs[-1].run_id = run_id
            self._write()

    def add_problem(self, problem: str) -> None:
        """Note something that the user has to put right."""
        problem = KNOWN.text(problem)
        if problem not in self._progress.problems:
            self._progress.problems.append(problem)
            self._write()

    def _write(self) -> None:
        """In one step, so that a reader never sees a part of it."""
        if not self._path:
            return
        draft = self._path.with_name(f"{self._path.name}.tmp")
        with suppress(OSError):  # A dashboard that has gone, or a full disk, is no reason to lose the run.
            draft.write_text(self._progress.model_dump_json(), encoding="utf-8")
            draft.replace(self._path)


@functools.cache
def progress_file() -> ProgressFile:
    """Return this process's file. The variable is taken away, so that a command which the agent starts has none."""
    path = os.environ.pop(PROGRESS_FILE_VARIABLE, None)
    return ProgressFile(Path(path) if path else None)
