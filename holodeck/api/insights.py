"""What follows from a whole history. Each analysis is imported where it is used, so that commands start quickly."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from holodeck.analysis.branches import lineage, main_line
from holodeck.analysis.series import off_trend
from holodeck.analysis.sides import Side
from holodeck.runs.entry import RunEntry
from holodeck.runs.index import History

if TYPE_CHECKING:
    from holodeck.analysis.branch_standings import BranchStanding
    from holodeck.analysis.changes import Change
    from holodeck.analysis.comparison import Comparison
    from holodeck.analysis.flakiness import Stability
    from holodeck.analysis.summary import Summary
    from holodeck.reports.comparison import ComparisonReport


class Insights:
    """What holds for a whole history, worked out once for all who ask."""

    def __init__(self, history: History, branches: Sequence[str] = ()) -> None:
        """With `branches`, the trend is drawn from those alone."""
        self.history = history
        self._runs = [run for run in history.runs if not branches or run.git_branch in branches]
        self.of_branches = functools.lru_cache(8)(functools.partial(Insights, history))
        self.since_previous = functools.lru_cache(16)(self._since_previous)
        """Compare a run with the one that it follows or, off the trend's branch, with its fork. A few are kept."""

    def _since_previous(self, run: RunEntry) -> Comparison | None:
        from holodeck.analysis.comparison import since_fork, since_previous

        at_fork = None
        if run.git_branch not in (None, run.git_default_branch) and run not in self.line:
            at_fork = since_fork(run, self.history.runs)
        return at_fork or since_previous(run, self.history.runs)

    @functools.cached_property
    def line(self) -> set[RunEntry]:
        """The runs of the branch that the trend follows, full or not."""
        return set(main_line(self._runs))

    @functools.cached_property
    def branches(self) -> list[BranchStanding]:
        """How the branches with recent runs stand against the default one."""
        from holodeck.analysis.branch_standings import branch_standings

        return branch_standings(self.history.runs)

    @functools.cached_property
    def off_trend(self) -> dict[str, str]:
        """By id, why a run is listed but feeds no figure."""
        return off_trend(self._runs)

    def on_trend(self, runs: Sequence[RunEntry]) -> list[RunEntry]:
        """Return those of these runs that feed figures. The run that replaces one need not be among them."""
        return [run for run in runs if run.id not in self.off_trend]

    @functools.cached_property
    def changes(self) -> list[Change]:
        """The points at which the setup changed."""
        from holodeck.analysis.changes import changes

        return changes(self._runs)

    def summary(self, chosen: Sequence[RunEntry] | None = None) -> Summary:
        """Return how the chosen runs stand, or all of them."""
        from holodeck.analysis.summary import summarise

        if chosen is None:
            chosen = self._runs
        return summarise(chosen, self._runs, self.changes)

    @functools.cached_property
    def stability(self) -> Stability:
        """The flaky cases and the lasting changes."""
        from holodeck.analysis.flakiness import stability

        return stability(main_line(self._runs))


def comparison_report(
    base: Side, new: Side, insights: Insights, arguments: Sequence[str], project: Path
) -> ComparisonReport:
    """Compare two sides in the light of a history. `arguments` name them in the commands that the report suggests."""
    from holodeck.analysis.comparison import compare
    from holodeck.analysis.flakiness import stability
    from holodeck.analysis.settled import baseline_among, other_confirmation, with_retests
    from holodeck.reports.comparison import ComparisonReport
    from holodeck.runs.blame import blame_file, read_blame

    history = insights.history.runs
    new = with_retests(new, base, history)
    compared = [*base.runs, *new.runs]
    if insights.line.issuperset(compared):
        found = insights.stability
    else:  # A file from elsewhere is evidence of flakiness too, and so is the new side's own branch.
        by_id = {run.id: run for run in (*lineage(new.last, history), *compared)}
        found = stability(list(by_id.values()))
    comparison = compare(base, new)
    other = other_confirmation(comparison)
    other_base = baseline_among(other, history) if other else None
    blame = read_blame(blame_file(project, comparison.base.last, comparison.new.last))
    return ComparisonReport(comparison, found, arguments, other_base, blame)
