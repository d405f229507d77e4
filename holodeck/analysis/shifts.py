"""How scores, time and cost moved between the two sides of a comparison."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from holodeck.analysis.comparison import Comparison, Verdict, verdict
from holodeck.analysis.statistics import Moments, holm, paired_test
from holodeck.runs.entry import CaseKey, RunEntry

Values = dict[str, dict[CaseKey, list[float]]]


@dataclass(frozen=True)
class Shift:
    name: str
    base: float
    new: float
    """Means over the cases that have a value on both sides."""
    cases: int
    p_value: float | None = None
    """For scores, adjusted for how many there are."""

    @property
    def verdict(self) -> Verdict:
        return verdict(1 if self.p_value is None else self.p_value, self.new - self.base)


@dataclass(frozen=True)
class Shifts:
    scores: list[Shift]
    time_ms: Shift | None
    cost: Shift | None
    """For one attempt."""


def shifts(comparison: Comparison) -> Shifts:
    base_scores, base_spent = _values(comparison.base.runs, comparison.pairs)
    new_scores, new_spent = _values(comparison.new.runs, comparison.pairs)
    paired = {name: pairs for name in new_scores if (pairs := _paired(base_scores, new_scores, name))}
    p_values = holm([paired_test(pairs) for pairs in paired.values()])
    scores = [
        replace(_shift(name, pairs), p_value=p) for (name, pairs), p in zip(paired.items(), p_values, strict=True)
    ]
    time_ms, cost = (
        _shift(n, pairs) if (pairs := _paired(base_spent, new_spent, n)) else None for n in ("time", "cost")
    )
    return Shifts(scores, time_ms, cost)


def _values(runs: Sequence[RunEntry], cases: Collection[CaseKey]) -> tuple[Values, Values]:
    scores: Values = {}
    spent: Values = {}
    for run in runs:
        for key, attempt in zip(run.roster, run.attempts, strict=True):
            if key in cases:
                for name, score in attempt.scores.items():
                    if score is not None:
                        scores.setdefault(name, {}).setdefault(key, []).append(score)
                for name, value in (("time", attempt.time_ms), ("cost", attempt.cost)):
                    if value is not None:
                        spent.setdefault(name, {}).setdefault(key, []).append(value)
    return scores, spent


def _paired(base: Values, new: Values, name: str) -> list[tuple[Moments, Moments]]:
    before = base.get(name, {})
    return [(Moments.of(before[key]), Moments.of(values)) for key, values in new.get(name, {}).items() if key in before]


def _shift(name: str, pairs: list[tuple[Moments, Moments]]) -> Shift:
    return Shift(name, fmean(base.mean for base, _ in pairs), fmean(new.mean for _, new in pairs), len(pairs))
