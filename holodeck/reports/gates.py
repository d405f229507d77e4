"""A gate's outcome in plain sentences."""

from collections.abc import Iterator, Mapping, Sequence

from holodeck.analysis.gate import Breach
from holodeck.analysis.statistics import FEWEST_CASES
from holodeck.reports import formatting


def breach_sentence(breach: Breach, fail_under: float | None) -> str:
    """Say which rule of the gate was breached, and by which cases."""
    cases = formatting.names(breach.cases)
    floor = f"{100 * (fail_under or 0):g}%"
    return {
        "no cases": "the agent has no 'test_cases', so nothing was tested",
        "no checks": "nothing checked any answer. Give an evaluation a threshold, or add one that has a "
        "verdict, such as contains",
        "must run": f"these must pass, but the run has no answer to what they ask today: {cases}. Run `holodeck test`",
        "no verdict": f"these fail, and have no verdict in the baseline, so may have regressed: {cases}. "
        "Use a baseline in which they have one",
        "must pass": f"these must pass: {cases}",
        "fail under": f"the pass rate is under {floor}",
        "no longer checked": f"these passed in the baseline, and no check applied to them now: {cases}",
        "scored differently": f"these fail, and the baseline was scored by an older HoloDeck, so it cannot tell "
        f"whether the agent changed: {cases}. Rescore the baseline with `holodeck test rescore`",
        "regressed": "the pass rate regressed from the baseline",
        "edited": f"the pass rate regressed, counting these, which passed before they were edited: {cases}. "
        "If they are meant to fail, renew the baseline",
        "case dropped": f"the repeats of these show a drop: {cases}",
        "too few cases": f"fewer than {FEWEST_CASES} cases compare with the baseline, so any failure counts",
    }[breach.rule]


def passed_lines(new_failures: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Say that the gate passed, and which new failures it let through."""
    if not new_failures:
        yield "Gate passed."
        return
    count = formatting.count(sum(map(len, new_failures.values())), "failing case")
    yield f"Gate passed, but lets through {count} that the baseline does not show failing:"
    yield from (f"  {how}: {formatting.names(cases)}" for how, cases in new_failures.items())
    advice = "To catch these, give a case `must_pass: true`, or set a floor with --fail-under."
    if "regressed within noise" in new_failures:
        advice += " --repeat 5, here and in the baseline, can show one case's drop."
    yield advice
