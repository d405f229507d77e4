"""Two runs, compared on the cases that they can be compared on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from holodeck.analysis.series import previous
from holodeck.analysis.statistics import ALPHA, mcnemar
from holodeck.runs.entry import RunEntry

Verdict = Literal["regressed", "improved", "unclear"]


@dataclass(frozen=True)
class Comparison:
    base: RunEntry
    new: RunEntry
    compared: int
    base_passed: int
    new_passed: int
    """Both counts are of the compared cases."""
    regressed: list[str]
    fixed: list[str]
    not_compared: dict[str, str]
    """Case to reason: added, removed, edited or broken."""

    @property
    def p_value(self) -> float:
        return mcnemar(len(self.regressed), len(self.fixed))

    @property
    def verdict(self) -> Verdict:
        if self.p_value >= ALPHA:
            return "unclear"
        return "regressed" if len(self.regressed) > len(self.fixed) else "improved"


def since_previous(run: RunEntry, runs: Sequence[RunEntry]) -> Comparison | None:
    base = previous(run, runs)
    return compare(base, run) if base else None


def compare(base: RunEntry, new: RunEntry) -> Comparison:
    before = {attempt.case: attempt for attempt in base.attempts}
    passes: dict[str, tuple[bool, bool]] = {}
    not_compared = {}
    for attempt in new.attempts:
        earlier = before.pop(attempt.case, None)
        if earlier is None:
            not_compared[attempt.case] = "added"
        elif earlier.case_hash != attempt.case_hash:
            not_compared[attempt.case] = "edited"
        elif "broken" in (earlier.outcome, attempt.outcome):
            not_compared[attempt.case] = "broken"
        else:
            passes[attempt.case] = earlier.outcome == "passed", attempt.outcome == "passed"
    not_compared |= dict.fromkeys(before, "removed" if new.complete and not new.subset else "not run")
    return Comparison(
        base=base,
        new=new,
        compared=len(passes),
        base_passed=sum(then for then, _ in passes.values()),
        new_passed=sum(now for _, now in passes.values()),
        regressed=[case for case, (then, now) in passes.items() if then and not now],
        fixed=[case for case, (then, now) in passes.items() if now and not then],
        not_compared=not_compared,
    )
