"""Whether a run passed. The exit code, `result.passed` and the terminal all come from here."""

import enum
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from holodeck.analysis.comparison import Comparison, compare
from holodeck.analysis.gate import Breach, Gate
from holodeck.analysis.scores import idle_evaluations
from holodeck.analysis.sides import run_side
from holodeck.api.baseline import Baseline
from holodeck.runs.entry import entry_of
from holodeck.runs.format import EvalRun
from holodeck.runs.tally import Tally


class Status(enum.IntEnum):
    """How a run ended, from best to worst."""

    PASSED = enum.auto()
    FAILED = enum.auto()
    """A case failed or, with a gate, the gate did."""
    EVALUATION_BROKE = enum.auto()
    """Or an evaluation applied to no case."""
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
    new_failures: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The cases that a gate lets through although the baseline does not show them failing, by how that came about."""
    idle_evaluations: Mapping[str, str | None] = field(default_factory=dict)
    """Those that applied to no case, each with what it lacked."""


def decide(run: EvalRun, run_id: str, counts: Tally, rules: GateRules, *, met_a_mistake: bool = False) -> Verdict:
    """Return the verdict on a run. `met_a_mistake` says that a mistake in the setup is what stopped it."""
    results = run.report.results
    comparison = None
    if rules.baseline:
        comparison = compare(rules.baseline.side, run_side(entry_of(run_id, run)), rules.baseline.stand_ins)
    broken_by = {result.broken_by for result in results}
    idle = {}
    if "agent" not in broken_by:
        idle = _idle_evaluations(run, counts)

    if not (run.metadata.complete or met_a_mistake):
        status = Status.STOPPED
    elif "agent" in broken_by:
        status = Status.AGENT_BROKE
    elif "evaluation" in broken_by or idle:
        status = Status.EVALUATION_BROKE
    elif rules.baseline or rules.fail_under is not None:
        gate = Gate(comparison, rules.fail_under)
        must_pass = dict.fromkeys(each.case_id for each in results if each.must_pass and each.status != "passed")
        breaches = list(gate.breaches(counts, must_pass, rules.unrun_must_pass))
        return Verdict(Status.FAILED if breaches else Status.PASSED, comparison, breaches, gate.new_failures())
    elif counts.failed:
        status = Status.FAILED
    else:
        status = Status.PASSED
    return Verdict(status, comparison, idle_evaluations=idle)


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
