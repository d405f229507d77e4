"""Where a history really changed. Testing every pair of neighbouring runs would cry wolf."""

from collections.abc import Sequence
from dataclasses import dataclass

from holodeck.analysis.comparison import Comparison, compare
from holodeck.analysis.series import has_verdicts, stretches, trend
from holodeck.analysis.sides import run_side, setup_side
from holodeck.runs.entry import RunEntry, SeriesKey


@dataclass(frozen=True)
class Change:
    """A point in a history, with the runs before and after it compared."""

    comparison: Comparison
    is_drift: bool = False
    """The setup is the same: the latest run differs from the earlier ones."""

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
        if len(latest) > 1:
            drift = Change(compare(setup_side(latest[:-1]), run_side(latest[-1])), is_drift=True)
            if drift.is_real:
                found.append(drift)
    return found
