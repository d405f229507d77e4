"""Whether a run fails the build. A case that did not fail in the baseline and fails now does, unless that is noise."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from holodeck.analysis.comparison import NOT_TRACED, SCORED_DIFFERENTLY, Comparison
from holodeck.analysis.retesting import changed_cases
from holodeck.runs.tally import Tally

Rule = Literal[
    "no cases",
    "no checks",
    "must pass",
    "must run",
    "fail under",
    "confirmed",
    "together",
    "not retested",
    "regressed",
    "case dropped",
    "new case",
    "edited",
    "no verdict",
    "no longer checked",
    "scored differently",
]
Excuse = Literal["noise", "undecided", "flaky", "known failure"]


class Breach(NamedTuple):
    """A rule of the gate that a run broke, and the cases that did it."""

    rule: Rule
    cases: Collection[str] = ()


def without_known_failures(comparison: Comparison) -> Comparison:
    """Return a comparison without the cases that are marked `known_failure`, which may fail."""
    known = set(comparison.new.last.known_failures)
    if not known:
        return comparison
    return replace(
        comparison,
        pairs={key: pair for key, pair in comparison.pairs.items() if key[0] not in known},
        failing_apart={case: pair for case, pair in comparison.failing_apart.items() if case not in known},
    )


@dataclass(frozen=True)
class Gate:
    """The rules that a run must meet. Once either is given, a failed case no longer fails the build by itself."""

    comparison: Comparison | None = None
    fail_under: float | None = None
    flaky: Collection[str] = ()
    """The cases that were known to be flaky in the baseline."""
    failing_steadily: Collection[str] = ()
    """Those for which having been flaky is no excuse any more."""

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
        yield from self.drops()

    def drops(self) -> Iterator[Breach]:
        """Yield each way in which the run is worse than its baseline."""
        comparison = self._gated
        if not comparison:
            return
        scored_differently = [*comparison.worse_among(SCORED_DIFFERENTLY), *self._failing_apart(SCORED_DIFFERENTLY)]
        by_rule: dict[Rule, Collection[str]] = {
            "confirmed": self._cases_that_are("confirmed"),
            "not retested": self._cases_that_are("not retested"),
            "case dropped": comparison.dropped,
            "new case": self._failing_apart("added", "not run"),
            "edited": [*comparison.edited_and_worse, *self._failing_apart("edited")],
            "no verdict": self._failing_apart("broken", "unchecked", NOT_TRACED),
            "no longer checked": comparison.no_longer_checked,
            "scored differently": scored_differently,
        }
        yield from (Breach(rule, cases) for rule, cases in by_rule.items() if cases)
        undecided = [case for case in self._cases_that_are("undecided") if not comparison.findings[case].is_set_aside]
        if undecided and not by_rule["confirmed"] and comparison.confirmation and comparison.confirmation.is_drop:
            yield Breach("together", undecided)
        if comparison.verdict == "regressed":
            yield Breach("regressed", comparison.regressed)

    def excused(self) -> dict[Excuse, list[str]]:
        """Return the newly failing cases that do not fail the gate by themselves, by the reason."""
        excuses: tuple[Excuse, ...] = ("noise", "undecided", "flaky")
        found = {excuse: self._cases_that_are(excuse) for excuse in excuses}
        if self.comparison:
            known = set(self.comparison.new.last.known_failures)
            found["known failure"] = [case for case in changed_cases(self.comparison) if case in known]
        return {excuse: cases for excuse, cases in found.items() if cases}

    @cached_property
    def _gated(self) -> Comparison | None:
        return self.comparison and without_known_failures(self.comparison)

    @cached_property
    def _new_failures(self) -> dict[str, str]:
        """Each with what is known of it. One that also passed in this very run is flaky."""
        comparison = self._gated
        if not comparison:
            return {}
        findings = comparison.findings
        passed_too = {case for (case, _), (_, now) in comparison.pairs.items() if now.passed}
        of_baseline = comparison.base.last.confirmation
        was_noise = {*comparison.base.last.let_through, *(of_baseline.passed_again if of_baseline else ())}
        is_unfinished = comparison.confirmation and comparison.confirmation.is_unfinished
        known: dict[str, str] = {}
        for case in changed_cases(comparison):
            finding = findings.get(case)
            if finding and finding.direction == "regressed":
                is_cut_short = finding.conclusion == "undecided" and is_unfinished and not finding.is_set_aside
                known[case] = "not retested" if is_cut_short else finding.conclusion
            elif case in self.failing_steadily:
                known[case] = "not retested"
            elif case in self.flaky or case in passed_too or case in was_noise:
                known[case] = "flaky"
            else:
                known[case] = "not retested"
        return known

    def _cases_that_are(self, state: str) -> list[str]:
        return [case for case, known in self._new_failures.items() if known == state]

    def _failing_apart(self, *reasons: str) -> list[str]:
        """Those that are not compared for one of these reasons, and had no verdict in the baseline."""
        assert self._gated
        why = self._gated.not_compared
        return [case for case, (then, _) in self._gated.failing_apart.items() if not then and why[case] in reasons]
