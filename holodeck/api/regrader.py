"""Tell a change in a code grader from a change in the agent, where no fingerprint shows it.

A case takes over its graders' revision from the runs before it. Where its grade differs from theirs, today's grader
is given their answer. If it now grades that otherwise too, it has changed, or it looks at something that the agent left
behind, such as a database. Only where the agent is ruled out does the case get another revision, and count as edited.
"""

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from holodeck.analysis.branches import lineage
from holodeck.analysis.series import current, full_runs, has_same_setup, previous
from holodeck.api.baseline import Baseline, in_order_of_arrival
from holodeck.api.project import Project
from holodeck.config.schema.evaluations import CodeMetric
from holodeck.errors import ConfigError
from holodeck.reports import formatting
from holodeck.runner.attempt import PlannedCase
from holodeck.runner.plan import Plan
from holodeck.runner.records import LEAKED_SECRET_FLAG
from holodeck.runner.regrading import Regrading, SavedGrade, score_of
from holodeck.runner.replay import Replay, replays_of
from holodeck.runner.stoppable import Stoppable
from holodeck.runs.entry import AttemptEntry, RunEntry
from holodeck.runs.format import EvalRun
from holodeck.runs.identity import files_that_differ, with_grader_revision
from holodeck.runs.indexing import attempt_of, entry_of, vars_reach_agent

log = logging.getLogger(__name__)

_RECENT_RUNS = 3
_EDITED = (
    "{graders} now grades an earlier run's answers differently. Either it is random, or its code or data has "
    "changed. These cases count as edited, and are not compared with that run: {cases}."
)
_IN_DOUBT = (
    "{graders} now grades an earlier run's answers differently, as it would if it is random or reads state that the "
    "agent changed. The difference is attributed to the agent in these cases: {cases}. "
    "If the grader has changed instead, rescore that run."
)


@dataclass(eq=False)
class _Reference:
    """An earlier run that this one is likely to be compared with."""

    run: RunEntry
    project: Project
    is_settled: bool = True
    """Whether each of its grades that differs from today's could be checked."""

    @cached_property
    def attempts(self) -> dict[str, list[AttemptEntry]]:
        """By the hash of their case."""
        found: dict[str, list[AttemptEntry]] = {}
        for attempt in self.run.attempts:
            found.setdefault(attempt.case_hash, []).append(attempt)
        return found

    @cached_property
    def replays(self) -> dict[tuple[str, int], Replay]:
        """By case and repeat. A redacted answer is not the one that was graded."""
        with suppress(ConfigError):
            replays = replays_of(self.project.read_run(self.run))
            whole = [each for each in replays if LEAKED_SECRET_FLAG not in each.result.flags]
            return {(each.result.case_id, each.result.repeat): each for each in whole}
        return {}


class _Earlier(NamedTuple):
    reference: _Reference
    attempt: AttemptEntry


@dataclass(eq=False)
class _GradedCase:
    """A case with a code grader, as it went today and before."""

    planned: PlannedCase
    graders: dict[str, CodeMetric]
    attempts: list[AttemptEntry] = field(default_factory=list)
    earlier: dict[int, list[_Earlier]] = field(default_factory=dict)
    """By revision, the likeliest first."""
    contradicted: dict[int, list[_Earlier]] = field(default_factory=dict)
    """By revision, the attempts whose answers now get another grade."""

    @property
    def standing(self) -> int | None:
        """The first revision that nothing contradicts."""
        return next((revision for revision in self.earlier if revision not in self.contradicted), None)


class _Today:
    """The run whose revisions are being settled."""

    def __init__(self, run: EvalRun) -> None:
        self._run = run

    @cached_property
    def _entry(self) -> RunEntry:
        return entry_of("", self._run)

    def revision_of(self, case: _GradedCase) -> int:
        """Return the one that stands, or else one that the agent may have contradicted, or else a new one."""
        if case.standing is not None:
            return case.standing
        for revision, attempts in case.contradicted.items():
            has_other_data = all(self.has_other_data(each.reference.run) for each in attempts)
            if not has_other_data and not any(self._agent_did_the_same(case, each) for each in attempts):
                return revision
        return max(case.earlier, default=-1) + 1

    def has_other_data(self, run: RunEntry) -> bool:
        """Return whether a file or value that graders use differs from that run's."""
        return bool(files_that_differ(run.grader_data, self._run.metadata.grader_data))

    def _agent_did_the_same(self, case: _GradedCase, earlier: _Earlier) -> bool:
        run = earlier.reference.run
        if run.created_at == self._entry.created_at:  # This is a rescoring of it.
            return True
        target = self._run.metadata.agent_config.target
        can_change_unseen = target and target.url
        if can_change_unseen or not has_same_setup(run, self._entry):
            return False
        return all(attempt.answer_hash == earlier.attempt.answer_hash for attempt in case.attempts)


class Regrader:
    """Settles the revisions of one run's graders."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._work = Stoppable()

    def stop(self) -> None:
        """Call no more graders, from any thread or a signal handler."""
        self._work.stop()

    async def settle(self, run: EvalRun, plan: Plan, baseline: Baseline | None) -> bool:
        """Record the revisions in the run's metadata. Return False if that was interrupted."""
        cases = _graded_cases(plan)
        references = self._references(plan, baseline) if cases else []
        if not references:
            return True
        takes_vars = vars_reach_agent(run.metadata.agent_config)
        for result in run.report.results:
            if result.case_hash in cases:
                cases[result.case_hash].attempts.append(attempt_of(result, takes_vars=takes_vars))
        attempted = [case for case in cases.values() if case.attempts]
        for case in attempted:
            case.earlier = _earlier_attempts(case, references)
        regrading = Regrading(plan.suite)
        if run.metadata.complete:
            await self._work.run(_regrade(attempted, regrading))
        today = _Today(run)
        revisions = {case.planned.hash: today.revision_of(case) for case in attempted}
        _record_revisions(run, revisions)
        if run.metadata.complete and not self._work.interrupted:
            settled = [reference.run for reference in references if reference.is_settled]
            run.metadata.regraded_runs = [each.grading_key for each in settled if today.has_other_data(each)]
        if not run.metadata.rescored_from:
            in_doubt = {case.planned.hash for case in attempted if revisions[case.planned.hash] in case.contradicted}
            edited = [grade for grade in regrading.changed if grade.case.hash not in in_doubt]
            _add_note(run, plan, edited, _EDITED)
            _add_note(run, plan, regrading.changed.difference(edited), _IN_DOUBT)
        return not self._work.interrupted

    def _references(self, plan: Plan, baseline: Baseline | None) -> list[_Reference]:
        """The baseline comes first, so that no other run can take a case out of the gate's comparison."""
        run = entry_of("", plan.empty_run())
        history = lineage(run, in_order_of_arrival(self._project))
        runs = list(reversed(baseline.side.runs[-_RECENT_RUNS:])) if baseline else []
        runs += reversed(current(history)[-_RECENT_RUNS:])
        runs += full_runs(history)[-1:]
        runs += filter(None, [previous(run, history)])
        return [_Reference(run, self._project) for run in dict.fromkeys(runs)]


def _graded_cases(plan: Plan) -> dict[str, _GradedCase]:
    """By hash. A resumed run has cases without a job, and so has a rescoring, which leaves those as they were."""
    if not plan.suite.graders:
        return {}
    planned = plan.suite.cases if plan.agent_factory else [job.case for job in plan.jobs]
    cases = {}
    for case in planned:
        metrics = [evaluation.metric for of_turn in case.evaluations for evaluation in of_turn]
        graders = {metric.label: metric for metric in metrics if isinstance(metric, CodeMetric)}
        if graders:
            cases[case.hash] = _GradedCase(case, graders)
    return cases


def _earlier_attempts(case: _GradedCase, references: Sequence[_Reference]) -> dict[int, list[_Earlier]]:
    found: dict[int, list[_Earlier]] = {}
    for reference in references:
        for revision in (0, *reference.run.grader_revisions):
            for attempt in reference.attempts.get(with_grader_revision(case.planned.hash, revision), ()):
                found.setdefault(revision, []).append(_Earlier(reference, attempt))
    return found


async def _regrade(cases: Sequence[_GradedCase], regrading: Regrading) -> None:
    """Try each case's earlier revisions in turn, until one stands."""
    while cases:
        saved: dict[SavedGrade, tuple[_GradedCase, int, list[_Earlier]]] = {}
        for case in cases:
            revision = case.standing
            if revision is not None:
                saved |= {grade: (case, revision, group) for grade, group in _grades_to_check(case, revision)}
        await regrading.check(list(saved))
        for grade, (case, revision, group) in saved.items():
            if grade in regrading.changed:
                case.contradicted.setdefault(revision, []).extend(group)
            elif grade in regrading.unknown:
                for each in group:
                    each.reference.is_settled = False
        cases = list({case: None for case, revision, _ in saved.values() if revision in case.contradicted})


def _grades_to_check(case: _GradedCase, revision: int) -> Iterator[tuple[SavedGrade, list[_Earlier]]]:
    """Each with the attempts that had that answer and grade."""
    for grader, metric in case.graders.items():
        alike: dict[object, list[_Earlier]] = {}
        for earlier in _differing(case, revision, grader):
            attempt = earlier.attempt
            alike.setdefault((attempt.answer_hash, attempt.verdict_of(grader)), []).append(earlier)
        for group in alike.values():
            reference, attempt = group[0]
            replay = reference.replays.get(attempt.key) if metric.regrade else None
            if replay and not _has_varied(case.earlier[revision], grader, attempt):
                is_verdict = _has_another_verdict(case, grader, attempt)
                twins = [each for each in case.attempts if each.answer_hash == attempt.answer_hash]
                yield SavedGrade(case.planned, grader, attempt, replay, is_verdict, twins), group
                continue
            for each in group:
                each.reference.is_settled = False


def _differing(case: _GradedCase, revision: int, grader: str) -> Iterator[_Earlier]:
    """An attempt of each run whose grade differs. Where runs differ in their revision, an equal grade shows nothing."""
    by_reference: dict[_Reference, _Earlier] = {}
    scores = {score_of(attempt, grader) for attempt in case.attempts} - {None}
    for earlier in case.earlier[revision]:
        attempt = earlier.attempt
        score = score_of(attempt, grader)
        if attempt.outcome == "broken" or score is None:
            continue
        if _has_another_verdict(case, grader, attempt):
            by_reference[earlier.reference] = earlier
        elif scores - {score} or len(case.earlier) > 1:
            by_reference.setdefault(earlier.reference, earlier)
    return iter(by_reference.values())


def _has_varied(earlier: Sequence[_Earlier], grader: str, attempt: AttemptEntry) -> bool:
    """Whether this answer has had both verdicts already, so that neither would show a change."""
    verdicts = {each.attempt.verdict_of(grader) for each in earlier if each.attempt.answer_hash == attempt.answer_hash}
    return verdicts >= {True, False}


def _has_another_verdict(case: _GradedCase, grader: str, earlier: AttemptEntry) -> bool:
    opposite = not earlier.verdict_of(grader)
    return any(attempt.verdict_of(grader) is opposite for attempt in case.attempts)


def _record_revisions(run: EvalRun, settled: dict[str, int]) -> None:
    before = run.metadata.grader_revisions
    revisions = before | settled
    run.metadata.grader_revisions = {case_hash: revision for case_hash, revision in revisions.items() if revision}
    if run.metadata.rescored_from and run.metadata.grader_revisions != before:  # Retests were graded as the run was.
        run.metadata.confirmation = None
        run.report.retests = []


def _add_note(run: EvalRun, plan: Plan, grades: Collection[SavedGrade], wording: str) -> None:
    if not grades:
        return
    graders = formatting.names(sorted({grade.grader for grade in grades}))
    cases = formatting.names(sorted({grade.case.id for grade in grades}))
    note = plan.suite.scrubber.text(wording.format(graders=graders, cases=cases))
    run.metadata.notes = [*run.metadata.notes, note]
    log.info("%s", note)
