"""Where a history really changed. Testing every pair of neighbouring runs would cry wolf."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from holodeck.analysis.comparison import Comparison, compare
from holodeck.analysis.flakiness import stability
from holodeck.analysis.series import has_verdicts, stretches, trend
from holodeck.analysis.sides import run_side, setup_side, span_side
from holodeck.analysis.statistics import FEWEST_CASES
from holodeck.runs.entry import RunEntry, SeriesKey

_MOST_STEPS_TESTED = 5


@dataclass(frozen=True)
class Change:
    """A point in a history, with the runs before and after it compared."""

    comparison: Comparison
    is_drift: bool = False
    """The setup is the same: the latest runs differ from the earlier ones."""

    @property
    def first_run(self) -> RunEntry:
        """The first run after the change."""
        return self.comparison.new.runs[0]

    @property
    def is_real(self) -> bool:
        """Whether the difference is more than noise."""
        return self.comparison.verdict != "unclear"


def changes(runs: Sequence[RunEntry]) -> list[Change]:
    """Test every change of setup within a series, oldest first, and add each latest run's drift if it is real."""
    judged = [run for run in trend(runs) if has_verdicts(run)]
    found = []
    earlier: dict[SeriesKey, list[RunEntry]] = {}
    for stretch in stretches(judged):
        before = earlier.get(stretch[0].series)
        if before:
            found.append(Change(compare(setup_side(before), setup_side(stretch))))
        earlier[stretch[0].series] = stretch
    for latest in earlier.values():
        drift = _drift(latest)
        if drift:
            found.append(drift)
    return found


def _drift(runs: Sequence[RunEntry]) -> Change | None:
    """Test the last of one setup's runs against the others. A real change is dated to the run with which it came."""
    if len(runs) == 1:
        return None
    whole = compare(setup_side(runs[:-1]), run_side(runs[-1]))
    if whole.verdict == "unclear":
        return None
    found = stability(runs)
    turned = Counter(streak.first_run for streak in found.recent)
    firsts = {streak.first_run for streak in found.lasting}
    firsts |= {run for run, cases in turned.items() if cases >= FEWEST_CASES}
    steps = [0, *(index for index, run in enumerate(runs[:-1]) if run in firsts), len(runs) - 1]
    for earlier, step in reversed(list(pairwise(steps))[-_MOST_STEPS_TESTED:]):
        base = span_side(runs[earlier:step]) if earlier else setup_side(runs[:step])
        comparison = compare(base, span_side(runs[step:]))
        if comparison.verdict == whole.verdict:
            return Change(comparison, is_drift=True)
    return Change(whole, is_drift=True)
