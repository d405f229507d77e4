"""Whether a run passed. The exit code, `result.passed` and the terminal all come from here."""

import enum
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from holodeck.analysis.comparison import Comparison, compare
from holodeck.analysis.gate import Breach, Excuse, Gate
from holodeck.analysis.good_runs import failing_steadily, flaky_in
from holodeck.analysis.retesting import changed_cases
from holodeck.analysis.scores import idle_evaluations
from holodeck.analysis.sides import run_side
from holodeck.api.baseline import Baseline
from holodeck.runs.format import EvalRun
from holodeck.runs.indexing import entry_of
from holodeck.runs.results import CUT_SHORT
from holodeck.runs.tally import Tally


class Status(enum.IntEnum):
    """How a run ended, from best to worst."""

    PASSED = enum.auto()
    FAILED = enum.auto()
    """A case failed or, with a gate, the gate did."""
    EVALUATION_BROKE = enum.auto()
    """Or a simulated user, a mock or a fixture did, or an evaluation applied to no case."""
    AGENT_BROKE = enum.auto()
    STOPPED = enum.auto()
    """By an interruption or a limit on cost."""


@dataclass(frozen=True)
class GateRules:
    """What a run is held to, beyond its own cases. With neither rule, any failed case fails it."""

    baseline: Baseline | None = None
    fail_under: float | None = None
    unrun_must_pass: Collection[str] = ()
    """The `must_pass` cases that a rescored run has no answer to."""


@dataclass(frozen=True)
class Verdict:
    """A run's status, and the reasons for it."""

    status: Status
    comparison: Comparison | None = None
    """With the baseline, if there is one."""
    breaches: Sequence[Breach] | None = None
    """None if no gate decided: there was none, or the run was broken or incomplete."""
    excused: Mapping[Excuse, Sequence[str]] = field(default_factory=dict)
    """The newly failing cases that a gate lets through, by the reason."""
    idle_evaluations: Mapping[str, str | None] = field(default_factory=dict)
    """Those that applied to no case, each with what it lacked."""


def with_baseline(run: EvalRun, baseline: Baseline | None) -> Comparison | None:
    """Compare a run, which need not be saved yet, with its baseline if it has one."""
    if not baseline:
        return None
    return compare(baseline.side, run_side(entry_of("", run)), baseline.stand_ins)


def decide(
    run: EvalRun, counts: Tally, rules: GateRules, comparison: Comparison | None, *, met_a_mistake: bool = False
) -> Verdict:
    """Return the verdict on a run. `met_a_mistake` says that a mistake in the setup is what stopped it."""
    outage = outage_in(run, counts, met_a_mistake=met_a_mistake)
    if outage:
        return replace(outage, comparison=comparison)
    results = run.report.results
    if not rules.baseline and rules.fail_under is None:
        has_failure = counts.failed and any(each.status == "failed" and not each.known_failure for each in results)
        return Verdict(Status.FAILED if has_failure else Status.PASSED)
    gate = Gate(comparison, rules.fail_under)
    if rules.baseline and comparison and changed_cases(comparison):
        history = rules.baseline.history
        flaky = flaky_in(rules.baseline.side.runs, history)
        gate = replace(gate, flaky=flaky, failing_steadily=failing_steadily(comparison, history))
    must_pass = dict.fromkeys(each.case_id for each in results if each.must_pass and each.status != "passed")
    breaches = list(gate.breaches(counts, must_pass, rules.unrun_must_pass))
    return Verdict(_gate_status(breaches, comparison), comparison, breaches, gate.excused())


def record_gate(run: EvalRun, verdict: Verdict) -> None:
    """Keep in a run that had a baseline what later gates need to know of its own."""
    run.metadata.passed_gate = verdict.status is Status.PASSED
    if verdict.comparison:
        run.metadata.baseline_runs = [each.created_at.isoformat() for each in verdict.comparison.base.runs]
    run.metadata.let_through = list(verdict.excused.get("flaky", ()))


def outage_in(run: EvalRun, counts: Tally, *, met_a_mistake: bool = False) -> Verdict | None:
    """Return the verdict on a run that was stopped or had attempts break, which no gate can change."""
    broken_by = {result.broken_by for result in run.report.results}
    idle = {}
    if CUT_SHORT.isdisjoint(broken_by):
        idle = _idle_evaluations(run, counts)
    if not (run.metadata.complete or met_a_mistake):
        return Verdict(Status.STOPPED, idle_evaluations=idle)
    if "agent" in broken_by:
        return Verdict(Status.AGENT_BROKE)
    if any(broken_by) or idle:
        return Verdict(Status.EVALUATION_BROKE, idle_evaluations=idle)
    return None


def _gate_status(breaches: Sequence[Breach], comparison: Comparison | None) -> Status:
    """Retests that were cut short say nothing of the agent, unless something else has failed the gate."""
    confirmation = comparison and comparison.confirmation
    if confirmation and confirmation.stopped == "interrupted":
        return Status.STOPPED
    if confirmation and [breach.rule for breach in breaches] == ["not retested"] and confirmation.is_unfinished:
        return Status.STOPPED if confirmation.stopped else Status.AGENT_BROKE
    return Status.FAILED if breaches else Status.PASSED


def decide_without_cases(*, has_gate: bool, agent_has_cases: bool) -> Verdict:
    """Return the verdict when there was nothing to run. An empty shard passes a gate, and an empty agent does not."""
    if not has_gate:
        return Verdict(Status.PASSED)
    if agent_has_cases:
        return Verdict(Status.PASSED, breaches=[])
    return Verdict(Status.FAILED, breaches=[Breach("no cases")])


def _idle_evaluations(run: EvalRun, counts: Tally) -> dict[str, str | None]:
    names = idle_evaluations(counts)
    # Only a full run can show that an evaluation applies to no case.
    if not names or not entry_of("", run).is_full:
        return {}
    scores = [score for result in run.report.results for score in result.metric_results]
    return {name: next(score.not_applicable for score in scores if score.metric_name == name) for name in names}
