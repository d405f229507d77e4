"""How each branch stands against the default branch, where it forked from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from holodeck.analysis.branches import Branch, by_branch, on_default_branch
from holodeck.analysis.comparison import Comparison, severity, since_fork
from holodeck.analysis.series import full_runs
from holodeck.analysis.settled import tone
from holodeck.runs.entry import RunEntry

RECENT = timedelta(days=30)
"""Counted back from the newest run of all."""


@dataclass(frozen=True, eq=False)
class BranchStanding:
    """A branch's full runs, and its verdict. That is worked out only when it is asked for."""

    branch: Branch
    runs: Sequence[RunEntry]
    trunk: Sequence[RunEntry]
    """The default branch's full runs."""

    @cached_property
    def _last_round(self) -> list[RunEntry]:
        """The latest run of each series that was run on the branch's last commit and prompt."""
        last = self.runs[-1]
        alike = [run for run in self.runs if (run.git_commit, run.prompt_hash) == (last.git_commit, last.prompt_hash)]
        return list({run.series: run for run in alike}.values())

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Each of those against the default branch, worst first. There are none if that has no run."""
        found = filter(None, (since_fork(run, self.trunk) for run in self._last_round))
        return sorted(found, key=_worst_first)

    @property
    def latest(self) -> RunEntry:
        """The run that the verdict is about."""
        return self.comparisons[0].new.last if self.comparisons else self.runs[-1]


def _worst_first(comparison: Comparison) -> tuple[bool, bool, tuple[int, float]]:
    return tone(comparison) != "regressed", not comparison.new.broken, severity(comparison)


def branch_standings(history: Sequence[RunEntry]) -> list[BranchStanding]:
    """Return the other branches that have a recent full run, the latest first."""
    full = full_runs(history)
    trunk = on_default_branch(full)
    on_trunk = set(trunk)
    branches = by_branch([run for run in full if run not in on_trunk])
    recent = {branch: runs for branch, runs in branches.items() if full[-1].created_at - runs[-1].created_at <= RECENT}
    return [BranchStanding(branch, runs, trunk) for branch, runs in recent.items()]
