"""Two sides compared case by case on an amount, such as a score or a time. `comparison` does so for verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from holodeck.analysis.statistics import Moments, paired_test
from holodeck.runs.entry import CaseKey


@dataclass(frozen=True)
class ValueComparison:
    """The values of the cases that both sides have, unedited."""

    pairs: Mapping[CaseKey, tuple[Moments, Moments]]

    @property
    def difference(self) -> float | None:
        """The mean change in the compared cases' means."""
        if not self.pairs:
            return None
        return fmean(now.mean - then.mean for then, now in self.pairs.values())

    @property
    def p_value(self) -> float:
        """The chance that noise alone gives a difference this large."""
        return paired_test(list(self.pairs.values()))


def compare_values(base: Mapping[CaseKey, Sequence[float]], new: Mapping[CaseKey, Sequence[float]]) -> ValueComparison:
    """Pair the cases that have values on both sides."""
    return ValueComparison({key: (Moments.of(base[key]), Moments.of(now)) for key, now in new.items() if key in base})
