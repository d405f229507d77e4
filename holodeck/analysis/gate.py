"""Whether a run fails the build."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from holodeck.analysis.comparison import Comparison
from holodeck.analysis.statistics import ALPHA, fisher, holm
from holodeck.runs.tally import Tally


class Breach(NamedTuple):
    rule: Literal["must pass", "fail under", "regressed", "case dropped", "too few cases"]
    cases: Collection[str] = ()


@dataclass(frozen=True)
class Gate:
    """Once either rule is given, a failed case no longer fails the build by itself."""

    comparison: Comparison | None = None
    fail_under: float | None = None

    @property
    def is_set(self) -> bool:
        return self.comparison is not None or self.fail_under is not None

    def breaches(self, counts: Tally, failed_must_pass: Collection[str]) -> Iterator[Breach]:
        if failed_must_pass:
            yield Breach("must pass", failed_must_pass)
        if self.fail_under is not None and round(counts.pass_rate or 0, 12) < self.fail_under:
            yield Breach("fail under")
        if comparison := self.comparison:
            if comparison.verdict == "regressed":
                yield Breach("regressed", comparison.regressed)
            if dropped := dropped_cases(comparison):
                yield Breach("case dropped", dropped)
            if comparison.has_too_few_cases and counts.failed:
                yield Breach("too few cases")


def dropped_cases(comparison: Comparison) -> list[str]:
    """Cases whose own repeats show a drop."""
    pairs = comparison.pairs
    p_values = holm([fisher(then.passed, then.verdicts, now.passed, now.verdicts) for then, now in pairs.values()])
    return [
        case for (case, _), d, p in zip(pairs, comparison.differences, p_values, strict=True) if d < 0 and p < ALPHA
    ]
