"""Whether a run fails the build."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from holodeck.analysis.comparison import Comparison
from holodeck.analysis.pooling import Counts, evidence
from holodeck.analysis.statistics import ALPHA, fisher, holm
from holodeck.runs.entry import CaseKey, RunEntry
from holodeck.runs.tally import Tally


class Breach(NamedTuple):
    rule: Literal[
        "no cases", "must pass", "must run", "fail under", "regressed", "case dropped", "no verdict", "too few cases"
    ]
    cases: Collection[str] = ()


@dataclass(frozen=True)
class Gate:
    """Once either rule is given, a failed case no longer fails the build by itself."""

    comparison: Comparison | None = None
    fail_under: float | None = None

    def breaches(
        self, counts: Tally, failed_must_pass: Collection[str], unrun_must_pass: Collection[str] = ()
    ) -> Iterator[Breach]:
        if unrun_must_pass:
            yield Breach("must run", unrun_must_pass)
        if failed_must_pass:
            yield Breach("must pass", failed_must_pass)
        if self.fail_under is not None and round(counts.pass_rate or 0, 12) < self.fail_under:
            yield Breach("fail under")
        if comparison := self.comparison:
            if comparison.verdict == "regressed":
                yield Breach("regressed", comparison.regressed)
            if dropped := dropped_cases(comparison):
                yield Breach("case dropped", dropped)
            if unjudged := failing_without_a_base(comparison):
                yield Breach("no verdict", unjudged)
            if comparison.has_too_few_cases and counts.failed:
                yield Breach("too few cases")


def last_verdicts(runs: Sequence[RunEntry]) -> dict[CaseKey, Counts]:
    """For each case that only broke in the last of these runs, its outcomes in the latest one that judged it."""
    wanted = {key for key, counts in evidence(runs[-1:]).items() if not counts.verdicts}
    found: dict[CaseKey, Counts] = {}
    for run in reversed(runs[:-1]):
        if not (wanted := wanted - found.keys()):
            break
        found |= {key: counts for key, counts in evidence([run]).items() if key in wanted and counts.verdicts}
    return found


def failing_without_a_base(comparison: Comparison) -> list[str]:
    """Cases that fail now and broke in the base, so that nothing shows the failure to be a known one."""
    now = evidence(comparison.new.runs)
    return [
        case for (case, _), counts in now.items() if counts.failed and comparison.not_compared.get(case) == "broken"
    ]


def dropped_cases(comparison: Comparison) -> list[str]:
    """Cases whose own repeats show a drop."""
    pairs = comparison.pairs
    p_values = holm([fisher(then.passed, then.verdicts, now.passed, now.verdicts) for then, now in pairs.values()])
    return [
        case for (case, _), d, p in zip(pairs, comparison.differences, p_values, strict=True) if d < 0 and p < ALPHA
    ]
