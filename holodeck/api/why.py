"""`holodeck.why` and `holodeck test why`: a run's failures, grouped by cause."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holodeck.analysis.comparison import compare
from holodeck.analysis.series import current, newer_than
from holodeck.analysis.sides import run_side
from holodeck.api import discovery
from holodeck.api.discovery import project_folder
from holodeck.api.project import Project
from holodeck.errors import ConfigError
from holodeck.reports import causes
from holodeck.runs.entry import RunEntry
from holodeck.runs.format import EvalRun
from holodeck.runs.indexing import entry_of
from holodeck.runs.store import file_stem

if TYPE_CHECKING:
    from holodeck.analysis.diagnosis import Diagnosis
    from holodeck.api.results import EvalResult


class WhyResult:
    """Why a run's attempts did not pass, as `holodeck test why` says it."""

    def __init__(self, diagnosis: Diagnosis) -> None:
        self._diagnosis = diagnosis
        self.groups = diagnosis.groups
        """Largest first. Each has its `kind`, `title`, `tool`, `argument`, `attempts`, `cases` and `would_pass`."""
        self.patterns = diagnosis.patterns
        """What failing attempts have in common that passing ones lack."""
        self.differences = diagnosis.departures
        """If few failures name a tool: the failed attempts, by their first difference from a passing repeat."""
        self.changes = diagnosis.changes
        """By a group's `key`, how it changed since the baseline."""

    def to_dict(self) -> dict[str, Any]:
        """Return all that `holodeck test why --json --verbose` prints."""
        return causes.full_data(self._diagnosis)

    def __str__(self) -> str:
        import click

        from holodeck.reports.terminal_causes import why_report

        return click.unstyle("\n".join(why_report(self._diagnosis, everything=False)))

    def __repr__(self) -> str:
        return f"<WhyResult {causes.headline(self._diagnosis)}: {len(self.groups):,} groups>"

    def _repr_markdown_(self) -> str:
        from holodeck.reports.markdown import markdown_causes

        return "\n\n".join([f"{causes.headline(self._diagnosis)}.", *markdown_causes(self._diagnosis)])


def why(
    run: EvalResult | EvalRun | str | os.PathLike[str] | None = None,
    *,
    baseline: str | os.PathLike[str] | None = None,
    agent: str | os.PathLike[str] = ".",
) -> WhyResult:
    """Group a run's failures by cause. It is a result, a run, a run file, `latest`, `previous` or a prompt version.

    Those names are looked up in `agent`, and so is the run made last, which is the default.
    Changes are given since `baseline`, or else since the baseline of its gate or the run before.
    """
    from holodeck.api.results import EvalResult

    folder = Path(agent).expanduser()
    base = None if baseline is None else os.fspath(baseline)
    if run is None:
        return WhyResult(diagnose(None, folder, base))
    if isinstance(run, EvalResult):
        run = run.path or run.run
    if isinstance(run, EvalRun):
        project = Project.named(run.report.agent_name, project_folder(folder))
        side = run_side(entry_of(file_stem(run), run))
        comparison = None
        if base is not None:
            comparison = compare(project.side(base, side), side)
        return WhyResult(project.why_of(side.last, run.report.results, comparison))
    if not isinstance(run, str | os.PathLike):
        raise ConfigError(f"why() takes a result, a run, a path or a name, not {type(run).__name__}.")
    return WhyResult(diagnose(os.fspath(run), folder, base))


def diagnose(name: str | None, agent: Path, baseline: str | None = None) -> Diagnosis:
    """Return the causes of a run, given by name or path. The agent is opened only if the name is not a path."""
    if name is None:
        project = Project.open(agent)
        return _diagnose(project, last_made(project, project.side("latest").last), baseline)
    if not discovery.names_run_file(name):
        project = Project.open(agent)
        return _diagnose(project, project.side(name).last, baseline)
    entry = discovery.read_entry(Path(name))
    project = Project.of_run_file(Path(name), entry.agent_name, agent)
    project.keep_file(entry, Path(name))
    return _diagnose(project, entry, baseline)


def last_made(project: Project, latest: RunEntry) -> RunEntry:
    """Return the newest run on the branch of `latest`. Unlike that, it may be interrupted or have only some cases."""
    later = newer_than(latest, current(project.history().runs))
    return next((run for run in reversed(later) if run.git_branch == latest.git_branch), latest)


def _diagnose(project: Project, run: RunEntry, baseline: str | None) -> Diagnosis:
    if baseline is None:
        return project.why(run)
    return project.why(run, project.side(baseline, run_side(run)))
