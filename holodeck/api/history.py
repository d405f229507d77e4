"""`holodeck.load_runs` and `holodeck.compare`: saved runs, from Python."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from holodeck.analysis.series import current
from holodeck.analysis.sides import Side, run_side
from holodeck.api.compared_runs import open_comparison
from holodeck.api.discovery import names_run_file, project_folder
from holodeck.api.project import Project
from holodeck.api.results import EvalResult
from holodeck.api.shared_history import with_store
from holodeck.errors import ConfigError
from holodeck.reports import retests
from holodeck.runs.entry import RunEntry
from holodeck.runs.format import EvalRun
from holodeck.runs.indexing import entry_of
from holodeck.runs.store import file_stem

if TYPE_CHECKING:
    import pandas

    from holodeck.reports.comparison import ComparisonReport


class Runs(Sequence[EvalRun]):
    """An agent's runs, oldest first. Each is read from its file when it is asked for."""

    def __init__(self, project: Project, entries: Sequence[RunEntry]) -> None:
        self._project = project
        self._entries = entries

    @property
    def paths(self) -> list[Path]:
        """The runs' files."""
        return [self._project.path(entry) for entry in self._entries]

    def to_pandas(self) -> pandas.DataFrame:
        """Return a table with a row for each attempt of each run, and a column for each score."""
        from holodeck.reports.table import to_pandas

        return to_pandas(self._with_ids())

    def to_parquet(self, path: str | os.PathLike[str]) -> None:
        """Write the table of `to_pandas` as one Parquet file."""
        from holodeck.reports.table import write_parquet

        write_parquet(self._with_ids(), Path(path))

    def _with_ids(self) -> Iterator[tuple[str, EvalRun]]:
        return ((entry.id, self._project.read_run(entry)) for entry in self._entries)

    @overload
    def __getitem__(self, index: int) -> EvalRun: ...
    @overload
    def __getitem__(self, index: slice) -> Runs: ...
    def __getitem__(self, index: int | slice) -> EvalRun | Runs:
        if isinstance(index, slice):
            return Runs(self._project, self._entries[index])
        return self._project.read_run(self._entries[index])

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<Runs of {self._project.name}: {len(self):,}>"


def load_runs(agent: str | os.PathLike[str] = ".", *, name: str | None = None) -> Runs:
    """Return the saved runs of an agent file, or of a folder. `name` chooses among several agents in a folder.

    A run that a later one replaces, by rescoring, resuming or merging it, is left out, so no attempt counts twice.
    """
    path = Path(agent).expanduser()
    if name is None:
        project, *others = Project.open_all(path)
        if others:
            names = ", ".join(repr(each.name) for each in (project, *others))
            raise ConfigError(f"there are runs of several agents here. Choose one with name=: {names}.")
    else:
        project = Project.open(path, name)
    return Runs(project, current(project.history().runs))


class ComparisonResult:
    """Whether the agent got better or worse between two runs, as `holodeck test compare` says it."""

    def __init__(self, report: ComparisonReport) -> None:
        self._report = report
        comparison = report.comparison
        self.verdict: str = comparison.verdict
        """`improved`, `regressed` or `unclear`, which does not mean equal."""
        self.p_value: float | None = comparison.p_value
        self.difference: float | None = comparison.difference
        """The change in the pass rate of the cases that both runs have, from -1 to 1."""
        self.regressed: list[str] = list(comparison.regressed)
        self.fixed: list[str] = list(comparison.fixed)
        self.confirmed: list[str] = list(comparison.confirmed)
        """The cases that retests confirmed to have regressed, whatever the verdict on the pass rate."""
        self.findings: dict[str, dict[str, Any]] = {}
        """By retested case, its `direction`, `conclusion` and `evidence`, and the counts behind them."""
        if comparison.confirmation:
            self.findings = {each["case"]: each for each in retests.data(comparison.confirmation)["cases"]}

    def to_dict(self) -> dict[str, Any]:
        """Return all that `holodeck test compare --json` prints."""
        return self._report.data()

    def __str__(self) -> str:
        import click

        from holodeck.reports import terminal

        return click.unstyle("\n".join(terminal.comparison_report(self._report)))

    def __repr__(self) -> str:
        regressed = f"{len(self.regressed):,} regressed"
        if self.confirmed:
            regressed += f" ({len(self.confirmed):,} confirmed)"
        return f"<ComparisonResult {self.verdict}: {regressed}, {len(self.fixed):,} fixed>"

    def _repr_markdown_(self) -> str:
        from holodeck.reports.markdown_comparison import markdown_comparison

        return markdown_comparison(self._report)


def compare(
    before: EvalResult | EvalRun | str | os.PathLike[str] = "previous",
    after: EvalResult | EvalRun | str | os.PathLike[str] = "latest",
    *,
    agent: str | os.PathLike[str] | None = None,
) -> ComparisonResult:
    """Compare two runs. Each is a result, a run, a run file, or `latest`, `previous` or a prompt version.

    Those names are looked up in `agent`, which is by default that of a result, or else the present folder.
    """
    if agent is None:
        agent = _folder_of(after) or _folder_of(before) or "."
    base = _name_or_side(before)
    new = _name_or_side(after)
    if isinstance(base, str) and isinstance(new, str):
        _, report = open_comparison(base, new, Path(agent))
        return ComparisonResult(report)
    name = next(side.last.agent_name for side in (base, new) if isinstance(side, Side))
    project = Project.named(name, project_folder(Path(agent)))
    if any(isinstance(side, str) and not names_run_file(side) for side in (base, new)):
        project = with_store(project)
    return ComparisonResult(project.compare(base, new))


def _folder_of(run: object) -> Path | None:
    if isinstance(run, EvalResult) and run.path:
        return run.path.parent
    return None


def _name_or_side(run: object) -> str | Side:
    if isinstance(run, EvalResult):
        if not run.path:
            raise ConfigError("that result has no saved run to compare.")
        return str(run.path)
    if isinstance(run, EvalRun):
        return run_side(entry_of(file_stem(run), run))
    if isinstance(run, str | os.PathLike):
        return os.fspath(run)
    raise ConfigError(f"compare() takes a result, a run, a path or a name, not {type(run).__name__}.")
