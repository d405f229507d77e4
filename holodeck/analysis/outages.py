"""Which points of a line an outage may have moved."""

from collections.abc import Sequence
from statistics import median_low

from holodeck.runs.entry import RunEntry

_TOLERATED = 0.05
"""Of a run's attempts. Losing this many moves a rate by about five points at most."""


def moved_by_outage(broken_shares: Sequence[float]) -> list[bool]:
    """Return, for each point, whether clearly more of its attempts broke than is usual on its line.

    Its figure is then over other cases than its neighbours' are, and a step to it would be no change in quality.
    """
    if not broken_shares:
        return []
    usual = median_low(broken_shares)
    return [share - usual > _TOLERATED for share in broken_shares]


def outage_runs(runs: Sequence[RunEntry]) -> set[RunEntry]:
    """Return those of one series' runs whose figures an outage may have moved."""
    moved = moved_by_outage([run.tally.broken / (run.tally.total or 1) for run in runs])
    return {run for run, is_moved in zip(runs, moved, strict=True) if is_moved}
