"""Whether a run fails the build."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from holodeck.analysis.comparison import SCORED_DIFFERENTLY, Comparison, compare
from holodeck.analysis.pooling import evidence
from holodeck.analysis.sides import run_side
from holodeck.runs.entry import CaseKey, RunEntry
from holodeck.runs.tally import Counts, Tally

ACCEPTED = "accepted"
"""The label that makes a run the baseline although it regressed."""


class Breach(NamedTuple):
    """A rule of the gate that a run broke, and the cases that did it."""

    rule: Literal[
        "no cases",
        "no checks",
        "must pass",
        "must run",
        "fail under",
        "no longer checked",
        "scored differently",
        "regressed",
        "edited",
        "case dropped",
        "no verdict",
        "too few cases",
    ]
    cases: Collection[str] = ()


@dataclass(frozen=True)
class Gate:
    """The rules that a run must meet. Once either is given, a failed case no longer fails the build by itself."""

    comparison: Comparison | None = None
    fail_under: float | None = None

    def breaches(
        self, counts: Tally, failed_must_pass: Collection[str], unrun_must_pass: Collection[str] = ()
    ) -> Iterator[Breach]:
        """Yield each rule that the run breaks. Unlike a pass rate, the floor counts a broken attempt against it."""
        if unrun_must_pass:
            yield Breach("must run", unrun_must_pass)
        if failed_must_pass:
            yield Breach("must pass", failed_must_pass)
        if not counts.checked:
            yield Breach("no checks")
        elif self.fail_under is not None and round(counts.passed / counts.checked, 12) < self.fail_under:
            yield Breach("fail under")
        comparison = self.comparison
        if comparison:
            yield from drops(comparison)
            reasons = comparison.not_compared
            unjudged = [case for case in comparison.failing_apart if reasons[case] in ("broken", "unchecked")]
            if unjudged:
                yield Breach("no verdict", unjudged)
            if comparison.has_too_few_cases and counts.failed and not comparison.worse_among(SCORED_DIFFERENTLY):
                yield Breach("too few cases")

    def new_failures(self) -> dict[str, list[str]]:
        """Return the failing cases that the baseline does not show failing, by how they came about."""
        found: dict[str, list[str]] = {}
        comparison = self.comparison
        if comparison:
            regressed = set(comparison.regressed)
            for (case, _), (before, now) in comparison.pairs.items():
                if case in regressed or (now.failed and not before.failed):
                    found.setdefault("regressed within noise", []).append(case)
            for case, (then, _) in comparison.failing_apart.items():
                if not then or case in comparison.edited_and_worse:
                    found.setdefault(comparison.not_compared[case], []).append(case)
        return found


def drops(comparison: Comparison) -> Iterator[Breach]:
    """Yield each way in which the new side of a comparison is worse."""
    if comparison.verdict == "regressed":
        yield Breach("regressed", comparison.regressed)
    if comparison.regressed_with_edited:
        yield Breach("edited", comparison.edited_and_worse)
    if comparison.dropped:
        yield Breach("case dropped", comparison.dropped)
    if comparison.no_longer_checked:
        yield Breach("no longer checked", comparison.no_longer_checked)
    unexplained = comparison.worse_among(SCORED_DIFFERENTLY)
    if unexplained:
        yield Breach("scored differently", unexplained)


def without_regressions(runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return a series without the runs that regressed from the last good one.

    Otherwise a rerun would turn a gate green.
    """
    start = max((index for index, run in enumerate(runs) if run.label == ACCEPTED), default=0)
    kept = list(runs[: start + 1])
    for run in runs[start + 1 :]:
        if not run.has_same_outcomes(kept[-1]):
            comparison = compare(run_side(kept[-1]), run_side(run), last_verdicts(kept))
            if any(drops(comparison)):
                continue
        kept.append(run)
    return kept


def last_verdicts(runs: Sequence[RunEntry]) -> dict[CaseKey, Counts]:
    """Return, for each case without a verdict in the last run, its outcomes in the latest run that judged it."""
    if not runs[-1].tally.broken and not runs[-1].tally.unchecked:
        return {}
    wanted = {key for key, counts in evidence(runs[-1:]).items() if not counts.verdicts}
    found: dict[CaseKey, Counts] = {}
    for run in reversed(runs[:-1]):
        wanted -= found.keys()
        if not wanted:
            break
        found |= {key: counts for key, counts in evidence([run]).items() if key in wanted and counts.verdicts}
    return found
