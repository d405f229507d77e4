"""Which runs may be a baseline. If a red one could, running it again would turn the gate green."""

from collections.abc import Sequence

from holodeck.analysis.comparison import compare
from holodeck.analysis.flakiness import flaky_cases
from holodeck.analysis.gate import Gate
from holodeck.analysis.pooling import evidence
from holodeck.analysis.series import has_same_setup
from holodeck.analysis.sides import run_side
from holodeck.runs.entry import CaseKey, RunEntry
from holodeck.runs.tally import Counts

ACCEPTED = "accepted"
"""The label that makes a run the baseline although it is red."""


def good_runs(runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return the runs that passed their gate, if they had one, and that would pass one against the last good run."""
    start = max((index for index, run in enumerate(runs) if run.label == ACCEPTED), default=None)
    kept: list[RunEntry] = []
    if start is not None:
        kept = [run for run in runs[:start] if run.passed_gate is not False] + [runs[start]]
        runs = runs[start + 1 :]
    flips = _FirstFlips([*kept, *runs])
    for run in runs:
        if run.passed_gate is not False and (not kept or _is_no_worse(run, kept, flips)):
            kept.append(run)
    return kept


class _FirstFlips:
    """Since which run each flaky case has been known to be so."""

    def __init__(self, runs: Sequence[RunEntry]) -> None:
        self._since: dict[str, RunEntry] = {}
        for case, flaky in flaky_cases(runs).items():
            flips = flaky.setups[0]
            seen: set[bool] = set()
            for run in flips.setup:
                seen.update(run.fresh_verdicts(flips.key))
                if len(seen) > 1:
                    self._since[case] = run
                    break

    def known_at(self, baseline: RunEntry) -> set[str]:
        return {case for case, run in self._since.items() if run.created_at <= baseline.created_at}


def _is_no_worse(run: RunEntry, kept: Sequence[RunEntry], flips: _FirstFlips) -> bool:
    if run.has_same_outcomes(kept[-1]):
        return True
    comparison = compare(run_side(kept[-1]), run_side(run), last_verdicts(kept))
    return not any(Gate(comparison, flaky=flips.known_at(kept[-1])).drops())


def flaky_in(baseline: Sequence[RunEntry], history: Sequence[RunEntry]) -> set[str]:
    """Return the cases that were flaky under the baseline's setup by the time that it was run."""
    last = baseline[-1]
    times = {run.created_at for run in baseline}
    earlier = [run for run in history if run.created_at < last.created_at and run.created_at not in times]
    return set(flaky_cases([*(run for run in earlier if has_same_setup(run, last)), *baseline]))


def last_verdicts(runs: Sequence[RunEntry]) -> dict[CaseKey, Counts]:
    """Return, for each case without a verdict in the last run, its outcomes in the latest run that judged it."""
    if not runs[-1].tally.broken and not runs[-1].tally.unchecked:
        return {}
    wanted = {key for key, counts in evidence(runs[-1:]).items() if not counts.verdicts}
    found: dict[CaseKey, Counts] = {}
    for run in reversed(runs[:-1]):
        wanted -= found.keys()
        if not wanted:
            break
        found |= {key: counts for key, counts in evidence([run]).items() if key in wanted and counts.verdicts}
    return found
