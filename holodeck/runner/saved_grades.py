"""Rescore an attempt that was graded by its fixture's state, which a run does not keep.

Its graders cannot run again. If they are unchanged, their saved scores stand, and every other check is made anew.
"""

from dataclasses import replace
from functools import partial

from holodeck.errors import StepError
from holodeck.recording import current_scope
from holodeck.runner.attempt import PlannedCase
from holodeck.runner.suite import Suite
from holodeck.runs import identity
from holodeck.runs.metadata import EvalRunMetadata
from holodeck.runs.results import TestResult
from holodeck.scoring.base import Sample, Scored
from holodeck.scoring.evaluate import Evaluation
from holodeck.scoring.revisions import revisions_of

_GIVEN_TO_GRADERS = {"ground_truth", "retrieval_context", "turn_config"}


class SavedGrades:
    """The scores that the code graders of one saved run gave."""

    def __init__(self, suite: Suite, saved: EvalRunMetadata) -> None:
        self._today = suite.snapshot
        self._then = saved.agent_config
        self._cases = {}
        """The saved cases by the hashes that they have with today's code. A changed grader gives another hash."""
        if not suite.used_data.graders_changed_since(saved):
            hashes = identity.case_hashes(self._then, suite.sources)
            for case, case_hash in zip(self._then.test_cases or (), hashes, strict=True):
                self._cases[identity.revised(case_hash, revisions_of(self._then, case, checks_formats=False))] = case

    def standing_in(self, case: PlannedCase, result: TestResult) -> PlannedCase | None:
        """Return the case with graders that repeat the result's scores, or None if a grader is new or has changed."""
        then = self._cases.get(result.case_hash)
        if not then or result.broken_by or then.vars != case.snapshot.vars:
            return None
        for before, now in zip(then.questions, case.snapshot.questions, strict=True):
            graders = [metric for metric in self._today.metrics_for(case.snapshot, now) if metric.type == "code"]
            had = [metric.model_dump() for metric in self._then.metrics_for(then, before)]
            if any(grader.model_dump() not in had for grader in graders):
                return None
            if before.model_dump(include=_GIVEN_TO_GRADERS) != now.model_dump(include=_GIVEN_TO_GRADERS):
                return None
        evaluations = [[_repeating(each, result) for each in of_turn] for of_turn in case.evaluations]
        return replace(case, evaluations=evaluations)


def _repeating(evaluation: Evaluation, result: TestResult) -> Evaluation:
    if evaluation.metric.type != "code":
        return evaluation
    return Evaluation(evaluation.metric, partial(_saved_score, result, evaluation.metric.label))


async def _saved_score(result: TestResult, grader: str, sample: Sample) -> Scored:
    scores = [score for score in result.steps[sample.seen.turn_index].metric_results if score.metric_name == grader]
    if len(scores) != 1 or scores[0].score is None:
        raise StepError("the run has no score of this grader to keep, and does not keep a fixture's state")
    current_scope().was_state_graded = True
    return Scored(scores[0].score, scores[0].reasoning, scores[0].passed, scores[0].details)
