"""Where a history really changed. Testing every pair of neighbouring runs would cry wolf."""

from collections.abc import Sequence
from dataclasses import dataclass

from holodeck.analysis.comparison import Comparison, compare
from holodeck.analysis.series import has_verdicts, stretches, trend
from holodeck.analysis.sides import run_side, setup_side
from holodeck.runs.entry import RunEntry, SeriesKey


@dataclass(frozen=True)
class Change:
    comparison: Comparison
    is_drift: bool = False
    """The setup is the same: the latest run differs from the earlier ones."""

    @property
    def first_run(self) -> RunEntry:
        return self.comparison.new.runs[0]

    @property
    def is_real(self) -> bool:
        return self.comparison.verdict != "unclear"


def changes(runs: Sequence[RunEntry]) -> list[Change]:
    """Every change of setup within a series, tested, oldest first; then the latest run's drift, if it is real."""
    judged = [run for run in trend(runs) if has_verdicts(run)]
    found = []
    earlier: dict[SeriesKey, list[RunEntry]] = {}
    for stretch in stretches(judged):
        if before := earlier.get(stretch[0].series):
            found.append(Change(compare(setup_side(before), setup_side(stretch))))
        earlier[stretch[0].series] = stretch
    if judged and len(stretch := earlier[judged[-1].series]) > 1:
        drift = Change(compare(setup_side(stretch[:-1]), run_side(stretch[-1])), is_drift=True)
        found += [drift] if drift.is_real else []
    return found
