"""Two sides, compared on the cases that both have, unedited and with a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Literal

from holodeck.analysis.pooling import Counts, evidence
from holodeck.analysis.series import previous
from holodeck.analysis.sides import Side, run_side
from holodeck.analysis.statistics import (
    ALPHA,
    FEWEST_CASES,
    Interval,
    Moments,
    fisher,
    holm,
    paired_interval,
    paired_test,
)
from holodeck.runs.entry import CaseKey, RunEntry

SCORED_DIFFERENTLY = "scored differently"
"""Why a case is not compared when one of its checks has changed in HoloDeck between the two sides."""

Verdict = Literal["regressed", "improved", "unclear"]


@dataclass(frozen=True, eq=False)
class Comparison:
    base: Side
    new: Side
    pairs: dict[CaseKey, tuple[Counts, Counts]]
    not_compared: dict[str, str]
    """Case to reason: added, removed, not run, edited, scored differently, broken or unchecked."""
    failing_apart: dict[str, tuple[Counts | None, Counts]] = field(default_factory=dict)
    """Of those, the ones that fail now, each with how it went in the base before it was edited."""
    left_out: Sequence[RunEntry] = ()
    """A prompt version's runs in series that the other side lacks."""
    no_longer_checked: Sequence[str] = ()
    """Unedited cases that passed in the base, and that nothing checked now."""

    @cached_property
    def differences(self) -> list[float]:
        return [now.share - then.share for then, now in self.pairs.values()]

    @cached_property
    def regressed(self) -> list[str]:
        return self._moved(-1)

    @cached_property
    def fixed(self) -> list[str]:
        return self._moved(+1)

    @property
    def moved(self) -> dict[str, str]:
        """The regressed and the fixed cases, each with that word."""
        return dict.fromkeys(self.regressed, "regressed") | dict.fromkeys(self.fixed, "fixed")

    def _moved(self, sign: int) -> list[str]:
        """Cases whose share of passes moved by more than half."""
        return [case for (case, _), d in zip(self.pairs, self.differences, strict=True) if round(sign * d, 9) > 0.5]

    @cached_property
    def rates(self) -> tuple[float, float] | None:
        """Before and after, on the compared cases, each case counting the same."""
        if not self.pairs:
            return None
        return fmean(then.share for then, _ in self.pairs.values()), fmean(now.share for _, now in self.pairs.values())

    @property
    def difference(self) -> float | None:
        return round(fmean(self.differences), 12) if self.pairs else None

    @cached_property
    def p_value(self) -> float:
        return paired_test([(_moments(then), _moments(now)) for then, now in self.pairs.values()])

    @property
    def verdict(self) -> Verdict:
        return verdict(self.p_value, self.difference or 0)

    @property
    def interval(self) -> Interval | None:
        """SavedRun in step with the exact test, so that the two never disagree about zero."""
        if not self.pairs:
            return None
        low, high = paired_interval(self.differences)
        if self.verdict == "unclear":
            return Interval(min(low, 0), max(high, 0))
        return Interval(low, min(high, 0)) if self.verdict == "regressed" else Interval(max(low, 0), high)

    @cached_property
    def dropped(self) -> list[str]:
        """Cases whose own repeats show a drop."""
        if not self.has_repeats or min(self.differences) >= 0:
            return []
        moved = zip(self.pairs.values(), self.differences, strict=True)
        p_values = holm([fisher(a.passed, a.verdicts, b.passed, b.verdicts) if d else 1 for (a, b), d in moved])
        found = zip(self.pairs, self.differences, p_values, strict=True)
        return [case for (case, _), d, p in found if d < 0 and p < ALPHA]

    def worse_among(self, reason: str) -> dict[str, tuple[Counts, Counts]]:
        """The cases that are not compared for this reason, and pass less often than they did."""
        apart = {case: pair for case, pair in self.failing_apart.items() if self.not_compared[case] == reason}
        return {case: (then, now) for case, (then, now) in apart.items() if then and now.share < then.share}

    @cached_property
    def edited_and_worse(self) -> dict[str, tuple[Counts, Counts]]:
        return self.worse_among("edited")

    @property
    def to_rescore(self) -> list[RunEntry]:
        """The runs whose rescoring would let the cases that were scored differently be compared."""
        if SCORED_DIFFERENTLY not in self.not_compared.values():
            return []
        runs = [*self.base.runs, *self.new.runs]
        newest = max(run.scoring_version for run in runs)
        rescored = {run.created_at for run in runs if run.scoring_version == newest}
        return [run for run in runs if run.created_at not in rescored]

    @cached_property
    def regressed_with_edited(self) -> bool:
        """The drop is more than noise only once the edited cases that got worse are counted too."""
        if not self.edited_and_worse or self.verdict == "regressed":
            return False
        pairs = [*self.pairs.values(), *self.edited_and_worse.values()]
        p_value = paired_test([(_moments(then), _moments(now)) for then, now in pairs])
        return verdict(p_value, sum(now.share - then.share for then, now in pairs)) == "regressed"

    @property
    def has_too_few_cases(self) -> bool:
        return len(self.pairs) < FEWEST_CASES

    @property
    def has_repeats(self) -> bool:
        return any(counts.verdicts > 1 for pair in self.pairs.values() for counts in pair)


def verdict(p_value: float, difference: float) -> Verdict:
    return "unclear" if p_value >= ALPHA else "regressed" if difference < 0 else "improved"


def _moments(counts: Counts) -> Moments:
    return Moments(counts.verdicts, counts.passed, counts.passed)


def since_previous(run: RunEntry, runs: Sequence[RunEntry]) -> Comparison | None:
    base = previous(run, runs)
    return compare(run_side(base), run_side(run)) if base else None


def compare(base: Side, new: Side, stand_ins: Mapping[CaseKey, Counts] | None = None) -> Comparison:
    """`stand_ins` take the place of the base's own outcomes for those cases."""
    base, new, left_out = _like_with_like(base, new)
    before, after = {**evidence(base.runs), **(stand_ins or {})}, evidence(new.runs)
    unseen = "added" if base.is_full else "not run"
    earlier_names = dict.fromkeys(case for case, _ in before)
    pairs: dict[CaseKey, tuple[Counts, Counts]] = {}
    compared: set[str] = set()
    reasons: dict[str, str] = {}
    runs = [*base.runs, *new.runs]
    spans_versions = len({run.scoring_version for run in runs}) > 1
    with_thinking = {case for run in runs for case in run.scored_with_thinking} if spans_versions else set()
    changed = SCORED_DIFFERENTLY if spans_versions else "edited"
    for key, now in after.items():  # A case that was edited within a side is compared in its newest shared form.
        case, then = key[0], None if key[0] in with_thinking else before.get(key)
        if then and then.verdicts and now.verdicts and case not in compared:
            pairs[key] = then, now
            compared.add(case)
        elif then:
            is_unchecked = any(counts.unchecked and not counts.verdicts for counts in (then, now))
            reasons.setdefault(case, "unchecked" if is_unchecked else "broken")
        else:
            reasons.setdefault(case, changed if case in earlier_names else unseen)
    gone = "removed" if new.is_full else "not run"
    for case in earlier_names:
        reasons.setdefault(case, gone)
    apart = {case: reason for case, reason in reasons.items() if case not in compared}
    # Newest forms come first, so they are written last.
    was = {case: then for (case, _), then in reversed(before.items()) if apart.get(case) == changed and then.verdicts}
    failing = {case: (was.get(case), now) for (case, _), now in after.items() if case in apart and now.failed}
    unchecked = [key for key, now in after.items() if apart.get(key[0]) == "unchecked" and not now.verdicts]
    lost = [key[0] for key in unchecked if key in before and before[key].passed]
    return Comparison(base, new, pairs, apart, failing, left_out, lost)


def _like_with_like(base: Side, new: Side) -> tuple[Side, Side, list[RunEntry]]:
    """Only the series that both have, if any. Or a weak model on one side would be blamed on its prompt."""
    shared = {run.series for run in base.runs} & {run.series for run in new.runs}
    if not shared or not (others := [run for run in (*base.runs, *new.runs) if run.series not in shared]):
        return base, new, []
    base, new = (replace(side, runs=[run for run in side.runs if run.series in shared]) for side in (base, new))
    return base, new, others
