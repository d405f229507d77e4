"""Today's checks for the conversations of an imported run, which no case of the agent need have asked.

A conversation is checked as one with a simulated user is: once, at its end.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from functools import partial
from typing import Any

from holodeck.config.case_templates import is_template
from holodeck.config.schema.cases import Case, Turn
from holodeck.config.schema.evaluations import Metric
from holodeck.config.schema.simulated_user import SimulatedUser
from holodeck.config.tool_rules import NO_RULES, rules_for
from holodeck.errors import ConfigError
from holodeck.runner.attempt import Job, PlannedCase
from holodeck.runner.plan import carried_over
from holodeck.runner.records import has_leaked
from holodeck.runner.replay import Replay, ReplayedUser, replays_of
from holodeck.runner.scenarios import Scenario
from holodeck.runner.suite import Suite
from holodeck.runs import identity
from holodeck.runs.format import EvalRun
from holodeck.runs.results import CUT_SHORT, TestResult
from holodeck.scoring.base import NotApplicable, Sample
from holodeck.scoring.evaluate import Evaluation
from holodeck.scoring.revisions import revisions_of

_ANY_USER = "imported:user"
_NO_ANSWER = "{:,} of the attempts broke or have no reply, and stay as they were."
_REDACTED = "{:,} of the attempts had a secret redacted, so no evaluation can pass them."
_NO_CHECK = "No check applies to {:,} of the attempts, which stay as they were."
_OTHER_TURNS = "{:,} of the attempts have different turns from their case, so its per-turn checks were skipped."
_UNUSED = "{:,} of the imported_cases, such as {!r}, name no conversation of this run."
_NO_VARS = "{:,} of the attempts have no vars for an evaluation with placeholders, which was not applied to them."


class ImportedCases:
    """Finds the checks of each imported attempt: those of the case of its name, or else the agent's own."""

    def __init__(self, suite: Suite, today: Mapping[str, PlannedCase]) -> None:
        self._suite = suite
        self._today = today
        self._unnamed = _agent_wide_case(suite)
        self._notes = Counter[str]()

    def slots_of(self, source: EvalRun) -> list[Job | TestResult]:
        """Return a job for each attempt that can be scored, and the others as they are. Raises ConfigError."""
        attempts: dict[str, list[TestResult]] = defaultdict(list)
        for result in source.report.results:
            attempts[result.case_id].append(result)
        self._check_names({result.test_name for result in source.report.results})
        as_written = {case for case, results in attempts.items() if self._was_asked_as_written(case, results)}
        slots = [self._slot(replay, replay.result.case_id in as_written) for replay in replays_of(source)]
        notes = [text.format(count) for text, count in self._notes.items()]
        if not any(isinstance(slot, Job) for slot in slots):
            advice = "Add checks under `evaluations` or `forbidden_tools`, or by name under `imported_cases`."
            raise ConfigError(" ".join(["no attempt of that run can be rescored.", *notes, advice]))
        for note in notes:
            self._suite.note(note)
        return slots

    def _check_names(self, imported: Set[str | None]) -> None:
        """A conversation must not lose its own checks to a slip in a name. Raises ConfigError."""
        agent = self._suite.file.agent
        for name, count in Counter(case.name for case in agent.test_cases or ()).items():
            if name and count > 1 and name in imported:
                raise ConfigError(
                    f"{count} cases are named {name!r}, so it is not clear which checks that conversation gets. "
                    "Rename them, or put its checks under `imported_cases`."
                )
        unused = [entry.name for entry in agent.imported_cases or () if entry.name not in imported]
        if unused:
            self._suite.note(_UNUSED.format(len(unused), unused[0]))

    def _was_asked_as_written(self, case_id: str, results: Sequence[TestResult]) -> bool:
        planned = self._today.get(case_id)
        if not planned or planned.case.user:
            return False
        questions = [question.input for question in planned.snapshot.questions]
        return all([step.question for step in result.steps] == questions for result in results)

    def _slot(self, replay: Replay, is_as_written: bool) -> Job | TestResult:
        result = replay.result
        named = self._today.get(result.case_id) or self._today.get(result.test_name or "")
        if result.broken_by in CUT_SHORT or all(message.role == "user" for message in result.conversation):
            reason = _NO_ANSWER
        else:
            planned = _as_written(named, result) if named and is_as_written else self._fitted(named, replay)
            if _has_checks(planned):
                if has_leaked(result) and any(planned.evaluations):
                    self._notes[_REDACTED] += 1
                return Job(_without_unknown_limits(planned, result), result.repeat, replay, result)
            reason = _NO_CHECK
        self._notes[reason] += 1
        return carried_over(result, named, self._suite)

    def _fitted(self, named: PlannedCase | None, replay: Replay) -> PlannedCase:
        """Return a case that asks what the attempt's user did, with the checks that need no particular turn."""
        result = replay.result
        base = named or self._unnamed
        if any(_has_own_checks(turn) for turn in base.case.turns or ()):
            self._notes[_OTHER_TURNS] += 1
        fit = partial(_asking_as_in, result)
        case = fit(base.case)
        scenario = None
        if case.user:
            suite = self._suite
            scenario = Scenario(
                case, ReplayedUser(replay), {}, {}, suite.settings.tool_timeout, suite.file.folder, None
            )
        return PlannedCase(
            case,
            fit(base.snapshot),
            result.case_id,
            _hash_of(result, base),
            [[self._suite.evaluations.of(metric) for metric in self._metrics_of(base.case)]],
            None,
            base.tool_rules,
            scenario,
        )

    def _metrics_of(self, case: Case) -> list[Metric]:
        agent = self._suite.file.agent
        pairs = zip(agent.written_metrics_for(case, case), agent.metrics_for(case, case), strict=True)
        usable = [filled for written, filled in pairs if filled is not written or not is_template(written)]
        if len(usable) < len(agent.written_metrics_for(case, case)):
            self._notes[_NO_VARS] += 1
        return usable


def _agent_wide_case(suite: Suite) -> PlannedCase:
    """Return a case with no checks of its own, whose hash is that of the agent's."""
    case = Case(input="any")
    hashed = suite.forms.hashed.model_copy(update={"test_cases": [case]})
    [case_hash] = identity.case_hashes(hashed, suite.evaluations.sources)
    agent = suite.file.agent
    case_hash = identity.revised(case_hash, revisions_of(agent, case, checks_formats=False))
    return PlannedCase(case, case, "", case_hash, [], None, rules_for(agent, case))


def _as_written(named: PlannedCase, result: TestResult) -> PlannedCase:
    """It can be compared with the agent's own attempts, unless those are given something more."""
    given = [message for message in result.history or () if message.role != "system"]
    if named.scenario or (named.snapshot.history or []) != given:
        return replace(named, hash=_hash_of(result, named), scenario=None, scenario_hash=None)
    return named


def _hash_of(result: TestResult, checked_by: PlannedCase) -> str:
    """Its first part stays that of the import, however often the run is rescored."""
    return f"{result.case_hash.partition('+')[0]}+{checked_by.hash}"


def _asking_as_in(result: TestResult, case: Case) -> Case:
    changes: dict[str, Any] = dict.fromkeys(("input", "turns", "user", "files", "mocks", "fixture"))
    changes |= {"name": result.test_name, "history": result.history}
    changes |= {key: getattr(case, key) or getattr(result, key) for key in ("ground_truth", "section", "tags")}
    if result.turns:
        changes["user"] = SimulatedUser(python=_ANY_USER, max_turns=len(result.turns))
    else:
        changes["input"] = result.test_input
    return case.model_copy(update=changes)


def _has_own_checks(turn: Turn) -> bool:
    return bool(turn.checks_tools or turn.evaluations or turn.also or turn.ground_truth)


def _has_checks(planned: PlannedCase) -> bool:
    of_turns = any(question.checks_tools for question in planned.case.questions)
    return any(planned.evaluations) or planned.tool_rules != NO_RULES or of_turns


def _without_unknown_limits(planned: PlannedCase, result: TestResult) -> PlannedCase:
    """A source may give no time or cost, or only those of a whole conversation."""
    is_by_turn = bool(planned.case.turns)
    has_times = result.answer_time_ms is not None and (not is_by_turn or bool(result.trace))
    is_known = {"max_ms": has_times, "max_cost": result.cost is not None and not is_by_turn}

    def applied(evaluation: Evaluation) -> Evaluation:
        if is_known.get(getattr(evaluation.metric, "metric", ""), True):
            return evaluation
        return replace(evaluation, scorer=_not_recorded)

    return replace(planned, evaluations=[list(map(applied, of_turn)) for of_turn in planned.evaluations])


async def _not_recorded(_: Sample) -> NotApplicable:
    return NotApplicable("the imported file does not record this")
