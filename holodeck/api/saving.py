"""Save a finished run, somewhere, whatever state the results folder is in."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from holodeck.config.user_dirs import state_folder
from holodeck.runs.format import EvalRun
from holodeck.runs.store import results_folder, save_run


@dataclass(frozen=True)
class SavedRun:
    path: Path | None
    """None when nothing could be written anywhere."""
    problem: str | None = None
    """Why the run is not in the results folder."""
    journal: Path | None = None
    """A journal that was left in place, with every result."""
    unwritten: Sequence[str] = ()
    """Each report that could not be written, and why."""


def keep(run: EvalRun, project: Path, recorded_in: Sequence[Path] = (), lines: Sequence[bytes] = ()) -> SavedRun:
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
