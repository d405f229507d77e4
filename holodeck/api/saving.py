"""Save a finished run, somewhere, whatever state the results folder is in, and write its reports."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from holodeck.analysis.comparison import Comparison
from holodeck.api.options import RunOptions
from holodeck.api.project import Project
from holodeck.config.paths import is_file
from holodeck.config.user_dirs import state_folder
from holodeck.reports.files import write_report
from holodeck.runs.format import EvalRun
from holodeck.runs.indexing import entry_of
from holodeck.runs.store import results_folder, save_run

if TYPE_CHECKING:
    from holodeck.analysis.diagnosis import Diagnosis


@dataclass(frozen=True)
class SavedRun:
    """Where a run was saved, and what could not be written."""

    path: Path | None
    """None when there was nothing to save, or nowhere to write it."""
    problem: str | None = None
    """Why the run is not in the results folder."""
    journal: Path | None = None
    """A journal that was left in place, with every result."""
    unwritten: Sequence[str] = ()
    """Each report that could not be written, and why."""

    @property
    def run_id(self) -> str:
        """The name of the run's file, without its extension. Empty if there is no file."""
        return self.path.stem if self.path else ""


def save_anywhere(
    run: EvalRun, project: Path, recorded_in: Sequence[Path] = (), lines: Sequence[bytes] = ()
) -> SavedRun:
    """Save the run in its results folder, or else in the user's state folder, or else in a temporary one."""
    try:
        return SavedRun(save_run(run, results_folder(project, run.report.agent_name), recorded_in, lines))
    except OSError as error:
        problem = error.strerror or str(error)
    with suppress(OSError):
        return SavedRun(save_run(run, state_folder(project) / "unsaved", recorded_in, lines), problem)
    with suppress(OSError):
        spare = Path(tempfile.mkdtemp(prefix="holodeck-"))
        try:
            return SavedRun(save_run(run, spare, recorded_in, lines), problem)
        except OSError:
            spare.rmdir()
    return SavedRun(None, problem)


def write_reports(
    run: EvalRun, options: RunOptions, folder: Path, run_file: Path | None, comparison: Comparison | None = None
) -> list[str]:
    """Write each report that the options ask for, and return a sentence on each that could not be written.

    `folder` is the project's, and `comparison` that of the run's gate.
    """
    why = cache(partial(_why, run, folder, run_file, comparison))
    unwritten = []
    for path in options.output:
        try:
            write_report(run, path, options.format, run_file, why)
        except OSError as error:
            stale = ", which is not of this run" if is_file(path) else ""
            unwritten.append(f"could not write {path}{stale}: {error.strerror}")
    return unwritten


def _why(run: EvalRun, folder: Path, run_file: Path | None, comparison: Comparison | None) -> "Diagnosis":
    entry = entry_of(run_file.stem if run_file else "", run)
    project = Project.named(entry.agent_name, folder)
    if run_file and run_file.parent == project.results:
        project.index.remember(entry)
    return project.why_of(entry, run.report.results, comparison)
