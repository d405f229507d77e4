"""A gate's outcome in plain sentences."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from holodeck.analysis.blamable import could_be_blamed
from holodeck.analysis.comparison import Comparison
from holodeck.analysis.gate import Breach, Excuse
from holodeck.analysis.good_runs import ACCEPTED
from holodeck.reports import formatting
from holodeck.runs.metadata import EvalRunMetadata

_MARK_IT = "Fix them, or mark each `known_failure: true`"
_EXCUSES: dict[Excuse, str] = {
    "noise": "noise, as the retests showed",
    "undecided": "undecided and still watched, since the retests could not tell a regression from noise",
    "flaky": "known to be flaky",
    "known failure": "marked `known_failure`",
}


def breach_sentence(breach: Breach, fail_under: float | None) -> str:
    """Say which rule of the gate was breached, and by which cases."""
    cases = formatting.names(breach.cases)
    floor = f"{100 * (fail_under or 0):g}%"
    return {
        "no cases": "the agent has no 'test_cases', so nothing was tested",
        "no checks": "nothing checked any answer. Give an evaluation a threshold, or add one that has a "
        "verdict, such as contains",
        "must run": f"these must pass, but the run has no answer to their current input: {cases}. Run `holodeck test`",
        "must pass": f"these must pass: {cases}",
        "fail under": f"the pass rate is under {floor}",
        "confirmed": f"retests confirm that these regressed: {cases}",
        "together": f"more of these kept failing in their retests than noise explains: {cases}",
        "not retested": f"these used to pass and fail now, and nothing shows that to be noise: {cases}",
        "regressed": "the pass rate regressed from the baseline",
        "case dropped": f"the repeats of these show a drop: {cases}",
        "new case": f"these are new, and fail: {cases}. {_MARK_IT}",
        "edited": f"these fail since they were edited: {cases}. {_MARK_IT}. If only their checks changed, rescore "
        "the baseline",
        "no verdict": f"these fail, and have no verdict in the baseline, so may have regressed: {cases}. "
        "Use a baseline in which they have one",
        "no longer checked": f"these passed in the baseline, and no check applied to them now: {cases}",
        "scored differently": f"these fail, and the baseline was scored by an older HoloDeck, so it cannot tell "
        f"whether the agent changed: {cases}. Rescore the baseline with `holodeck test rescore`",
    }[breach.rule]


def advice_lines(
    breaches: Sequence[Breach], run: EvalRunMetadata, comparison: Comparison | None, baseline: str
) -> Iterator[str]:
    """Say how to go on from a gate that a baseline has failed. `baseline` is the name that it was given by."""
    base = "" if baseline == "previous" else f" {shlex.quote(baseline)}"
    execution = run.agent_config.execution
    if run.confirmation and run.confirmation.is_unfinished:
        how = "`holodeck test --resume` with the same --baseline" if run.planned else f"`holodeck test confirm{base}`"
        yield f"The retests are unfinished. {how} continues them."
        return
    if any(breach.rule == "not retested" for breach in breaches) and not (execution and execution.confirm is False):
        yield f"`holodeck test confirm{base}` retests them."
    if comparison and any(breach.rule in ("confirmed", "together", "regressed", "not retested") for breach in breaches):
        if could_be_blamed(comparison):
            yield f"`holodeck test blame{base}` finds the edits that caused this."
        yield _how_to_accept(comparison)


def _how_to_accept(comparison: Comparison) -> str:
    accept = f"To accept this drop, run `holodeck test rescore --label {ACCEPTED}`"
    version = comparison.new.last.prompt_version
    if comparison.base.kind == "version" and comparison.base.last.prompt_version != version:
        return f"{accept}, and use --baseline {formatting.one_line(version)} from then on."
    return f"{accept}. If the baseline is a file or a run's id, put the new run in its place."


def passed_lines(excused: Mapping[Excuse, Sequence[str]]) -> Iterator[str]:
    """Say that the gate passed, and which new failures it let through. The undecided come last, where they are seen."""
    if not excused:
        yield "Gate passed."
        return
    count = formatting.count(sum(map(len, excused.values())), "case")
    yield f"Gate passed, although {count} newly failed:"
    for excuse in sorted(excused, key=lambda each: each == "undecided"):
        yield f"  {_EXCUSES[excuse]}: {formatting.names(excused[excuse])}"


def now_passing_sentence(cases: Sequence[str]) -> str:
    """Say that some known failures have started to pass."""
    return f"These are marked `known_failure`, and pass now, so remove the mark: {formatting.names(cases)}"
