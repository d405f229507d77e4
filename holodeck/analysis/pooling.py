"""The outcomes of several runs, gathered by case."""

from collections.abc import Sequence

from holodeck.runs.entry import CaseKey, RunEntry, count_outcomes
from holodeck.runs.tally import Counts


def evidence(runs: Sequence[RunEntry]) -> dict[CaseKey, Counts]:
    """Count each case's outcomes for a statistical test.

    Over several runs a cached answer repeats one that is there already, so it counts only where none is.
    """
    every = count_outcomes(runs, cached=True)
    if len(runs) == 1 or not any(run.tally.cached for run in runs):
        return every
    fresh = count_outcomes(runs, cached=False)
    return {key: counts if counts.verdicts else every[key] for key, counts in fresh.items()}
