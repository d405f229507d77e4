"""From a figure back to the attempts that it counted.

Each figure in a tile's data has `counted`, which says in plain values what it is made of, and which a link carries.
A `Selection` reads that back, and finds the attempts with the same scope and measures that gave the figure. It names
no tile and no range, so a link outlasts new runs and edits of the dashboard.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from holodeck.analysis.branches import main_line
from holodeck.analysis.flakiness import flaky_cases
from holodeck.analysis.listing import FAILURES_FIRST
from holodeck.analysis.series import trend
from holodeck.runs.entry import AttemptEntry, RunEntry
from holodeck.tiles.case_filter import GROUPS, CaseFilter, Grouping
from holodeck.tiles.choices import given_answers
from holodeck.tiles.measures import Measure, MeasureName, Of, count_runs, is_lost
from holodeck.tiles.scope import Data, Row, Scope, Sources, digest_of_runs, runs_with


class Selection(BaseModel):
    """The attempts behind one figure."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    first: str
    last: str
    """The ids of the runs at its ends."""
    digest: str | None = None
    """Of the ids of all its runs, to tell whether they are still the same."""
    partial: bool = False
    """Whether subset and incomplete runs count."""
    settings: dict[str, str] = {}
    tests: list[str] = []
    sections: list[str] = []
    tags: list[str] = []
    tries: bool = False
    group: tuple[Grouping, str] | None = None
    measures: list[MeasureName] = Field([], max_length=2)
    """Keeps the attempts that count towards either."""
    of: Of = "mean"
    broken: bool = False
    """Keeps instead the attempts that the measures leave out because they broke, or without any, all that broke."""
    flaky: bool = False
    """Keeps the attempts that show a case to be flaky."""
    criterion: str | None = None
    answer: str | None = None
    """Keeps the attempts to which someone gave this answer, or else any, for the criterion."""


class CountedAttempt(NamedTuple):
    """An attempt, with its value for each of the selection's measures."""

    run: RunEntry
    attempt: AttemptEntry
    values: Sequence[float | None] = ()


@dataclass(frozen=True)
class Counted:
    """What a selection holds now."""

    selection: Selection
    attempts: list[CountedAttempt]
    """The newest run's first."""
    figures: list[Data]
    """For each measure, its description and its value."""
    broken: int
    """How many attempts the measures leave out because they broke."""
    has_changed: bool
    """Whether its runs are no longer those of the figure."""

    @property
    def run_count(self) -> int:
        """The number of runs that the attempts are in."""
        return count_runs(self.attempts)

    def listed(self, outcome: str | None) -> list[CountedAttempt]:
        """Return the attempts with this outcome, or all, with failures first."""
        found = [each for each in self.attempts if outcome in (None, each.attempt.outcome)]
        return sorted(found, key=lambda each: FAILURES_FIRST.index(each.attempt.outcome))


def select(selection: Selection, sources: Sources, history: Sequence[RunEntry]) -> Counted | None:
    """Return a selection's attempts, or None if a run at one of its ends is not in the history."""
    runs = _runs(selection, sources, history)
    if runs is None:
        return None
    rows = _rows(selection, sources, runs)
    measures = [Measure(text, sources, selection.of) for text in selection.measures]
    every = [each for row in reversed(rows) for each in _with_values(row, measures)]
    broken = [each for each in every if any(is_lost(each.attempt, value) for value in each.values)]
    if selection.broken:
        attempts = broken if measures else [each for each in every if each.attempt.outcome == "broken"]
    elif measures:
        attempts = [each for each in every if any(map(Measure.counts, measures, each.values))]
    else:
        attempts = every
    figures = [measure.describe(rows) | measure.over(rows) for measure in measures]
    has_changed = selection.digest not in (None, digest_of_runs(runs))
    return Counted(selection, attempts, figures, len(broken), has_changed)


def _runs(selection: Selection, sources: Sources, history: Sequence[RunEntry]) -> Sequence[RunEntry] | None:
    positions = {run.id: position for position, run in enumerate(history)}
    if selection.first not in positions or selection.last not in positions:
        return None
    between = history[positions[selection.first] : positions[selection.last] + 1]
    if len(between) == 1:
        return between
    admitted = set(main_line(sources.runs) if selection.partial else trend(sources.runs))
    return runs_with([run for run in between if run in admitted], selection.settings)


def _rows(selection: Selection, sources: Sources, runs: Sequence[RunEntry]) -> list[Row]:
    cases = CaseFilter(selection.tests, selection.sections, selection.tags)
    scope = Scope(sources, runs, (), runs, cases=cases, with_tries=selection.tries)
    rows: list[Row] = []
    for run, attempts in scope.rows():
        kept = [attempt for attempt in attempts if _keeps(selection, sources, run, attempt)]
        if kept:
            rows.append((run, kept))
    if selection.flaky:
        return _flaky_rows(rows, runs)
    return rows


def _flaky_rows(rows: Sequence[Row], runs: Sequence[RunEntry]) -> list[Row]:
    cases = {attempt.case for _, attempts in rows for attempt in attempts}
    setups = [flips for flaky in flaky_cases(runs).values() if flaky.case in cases for flips in flaky.setups]
    flipped = {(run, flips.key) for flips in setups for run in flips.runs}
    kept: list[Row] = []
    for run, attempts in rows:
        verdicts = [each for each in attempts if each.outcome in ("passed", "failed") and not each.cached]
        kept.append((run, [each for each in verdicts if (run, (each.case, each.case_hash)) in flipped]))
    return kept


def _keeps(selection: Selection, sources: Sources, run: RunEntry, attempt: AttemptEntry) -> bool:
    if selection.group:
        grouping, name = selection.group
        if name not in GROUPS[grouping](attempt):
            return False
    if selection.criterion:
        given = given_answers(sources, run, attempt, selection.criterion)
        return any(selection.answer in (None, answer) for answer in given)
    return True


def _with_values(row: Row, measures: Sequence[Measure]) -> list[CountedAttempt]:
    run, attempts = row
    columns = [measure.values(run, attempts) for measure in measures]
    return [CountedAttempt(run, attempt, values) for attempt, *values in zip(attempts, *columns, strict=True)]
