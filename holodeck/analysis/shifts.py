"""How scores, time and cost moved between the two sides of a comparison."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean

from holodeck.analysis.comparison import Comparison, Verdict, verdict
from holodeck.analysis.statistics import Moments, holm, paired_test
from holodeck.runs.entry import CaseKey, RunEntry

Values = dict[str, dict[CaseKey, list[float]]]


@dataclass(frozen=True)
class Shift:
    """One number on both sides of a comparison."""

    name: str
    base: float
    new: float
    """Means over the cases that have a value on both sides."""
    cases: int
    p_value: float | None = None
    """For scores, adjusted for how many there are."""

    @property
    def verdict(self) -> Verdict:
        """Whether it moved by more than noise. Without a test, it is unclear."""
        if self.p_value is None:
            return "unclear"
        return verdict(self.p_value, self.new - self.base)


@dataclass(frozen=True)
class Shifts:
    """The scores, time and cost on both sides of a comparison."""

    scores: list[Shift]
    time_ms: Shift | None
    cost: Shift | None
    """For one attempt."""
    first_token_ms: Shift | None


def shifts(comparison: Comparison) -> Shifts:
    """Return how each score, the time and the cost moved, on the compared cases."""
    parts = comparison.series.values()
    if parts:
        base_scores, base_spent = _series_means([_values(part.base.runs, part.pairs) for part in parts])
        new_scores, new_spent = _series_means([_values(part.new.runs, part.pairs) for part in parts])
    else:
        base_scores, base_spent = _values(comparison.base.runs, comparison.pairs)
        new_scores, new_spent = _values(comparison.new.runs, comparison.pairs)
    paired = {name: _paired(base_scores, new_scores, name) for name in new_scores}
    paired = {name: pairs for name, pairs in paired.items() if pairs}
    p_values = holm([paired_test(pairs) for pairs in paired.values()])
    scores = [_shift(name, pairs, p) for (name, pairs), p in zip(paired.items(), p_values, strict=True)]

    def spent(name: str) -> Shift | None:
        pairs = _paired(base_spent, new_spent, name)
        if not pairs:
            return None
        return _shift(name, pairs)

    return Shifts(scores, time_ms=spent("time"), cost=spent("cost"), first_token_ms=spent("first token"))


def _values(runs: Sequence[RunEntry], cases: Collection[CaseKey]) -> tuple[Values, Values]:
    scores: Values = {}
    spent: Values = {}
    for run in runs:
        for key, attempt in zip(run.roster, run.attempts, strict=True):
            if key in cases:
                for name, score in attempt.scores.items():
                    if score is not None:
                        scores.setdefault(name, {}).setdefault(key, []).append(score)
                measured = {"time": attempt.time_ms, "first token": attempt.first_token_ms, "cost": attempt.cost}
                for name, value in measured.items():
                    if value is not None:
                        spent.setdefault(name, {}).setdefault(key, []).append(value)
    return scores, spent


def _series_means(of_series: Sequence[tuple[Values, Values]]) -> tuple[Values, Values]:
    """Give each series one value for a case, so that the one that ran most often weighs no more."""
    merged: tuple[Values, Values] = {}, {}
    for own in of_series:
        for means, values in zip(merged, own, strict=True):
            for name, by_case in values.items():
                for key, numbers in by_case.items():
                    means.setdefault(name, {}).setdefault(key, []).append(fmean(numbers))
    return merged


def _paired(base: Values, new: Values, name: str) -> list[tuple[Moments, Moments]]:
    before = base.get(name, {})
    return [(Moments.of(before[key]), Moments.of(values)) for key, values in new.get(name, {}).items() if key in before]


def _shift(name: str, pairs: list[tuple[Moments, Moments]], p_value: float | None = None) -> Shift:
    return Shift(name, fmean(base.mean for base, _ in pairs), fmean(new.mean for _, new in pairs), len(pairs), p_value)
