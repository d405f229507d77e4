"""Give today's code graders the answers of earlier runs, to learn whether they still grade those as they did."""

import asyncio
import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from holodeck.recording import Recording, recording_into
from holodeck.runner.attempt import Job, PlannedCase, run_attempt
from holodeck.runner.replay import Replay
from holodeck.runner.suite import Suite
from holodeck.runs.entry import AttemptEntry
from holodeck.runs.indexing import attempt_of
from holodeck.scoring.base import NotApplicable, Sample, Scored
from holodeck.scoring.evaluate import Evaluation
from holodeck.scoring.grader_api import GraderContext

_CALLS_TO_CONFIRM = 8
"""So many further calls, over all the answers, must repeat a new grade. A grader may be random."""
_BATCH = 4
"""Answers are graded so many at a time, so that a random grader is found out after a few calls."""
_SCORES_SAMPLED = 3
_OF_THE_ANSWER = {
    "agent_response",
    "tool_invocations",
    "retrieval_context",
    "thinking",
    "conversation",
    "trace",
    "__dict__",
    "__reduce_ex__",
}


def score_of(attempt: AttemptEntry, grader: str) -> float | None:
    """Return a grader's score, without the error of floating point."""
    score = attempt.scores.get(grader)
    return score and round(score, 9)


@dataclass(frozen=True, eq=False)
class SavedGrade:
    """What a grader made of an earlier answer, where it made something else of today's."""

    case: PlannedCase
    grader: str
    attempt: AttemptEntry
    replay: Replay
    is_verdict: bool
    """Whether the verdicts differ, and not only the scores."""
    twins: Sequence[AttemptEntry]
    """Today's attempts that gave the same answer."""

    def grade_in(self, attempt: AttemptEntry) -> float | None:
        """Return the verdict or the score that the grader gave an attempt."""
        if self.is_verdict:
            return attempt.verdict_of(self.grader)
        return score_of(attempt, self.grader)


class _RandomGraderError(Exception):
    """It gave one answer two grades, so it can show nothing."""


class _WatchedContext(GraderContext):
    """Notes whether the grader looks at what the agent said or did."""

    was_read = False

    def __getattribute__(self, name: str) -> Any:
        if name in _OF_THE_ANSWER:
            object.__setattr__(self, "was_read", True)
        return object.__getattribute__(self, name)

    def __deepcopy__(self, _memo: object) -> Self:
        return self


class Regrading:
    """Grades saved answers again. Nothing that a grader returns or records here is kept."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self.changed: set[SavedGrade] = set()
        """Those that today's grader steadily contradicts."""
        self.unknown: set[SavedGrade] = set()
        """Those of a random grader, and those on which one broke or went by something other than the answer."""

    async def check(self, saved: Sequence[SavedGrade]) -> None:
        """Add to `changed` and `unknown`. Scores may differ on every case, so a few stand for all until one changes."""
        for grader in dict.fromkeys(each.grader for each in saved):
            verdicts = [each for each in saved if each.grader == grader and each.is_verdict]
            scores = [each for each in saved if each.grader == grader and not each.is_verdict]
            try:
                changed = await self._contradicted(verdicts + scores[:_SCORES_SAMPLED])
                if changed:
                    changed += await self._contradicted(scores[_SCORES_SAMPLED:])
                self.changed.update(changed)
            except _RandomGraderError:
                self.unknown.update(verdicts, scores)

    async def _contradicted(self, saved: Sequence[SavedGrade]) -> list[SavedGrade]:
        changed: list[SavedGrade] = []
        repeats = 0
        for start in range(0, len(saved), _BATCH):
            first = await self._grades(saved[start : start + _BATCH])
            if any(each.grade_in(twin) not in (grade, None) for each, grade in first.items() for twin in each.twins):
                raise _RandomGraderError
            suspects = {each: grade for each, grade in first.items() if grade != each.grade_in(each.attempt)}
            while suspects and repeats < _CALLS_TO_CONFIRM:
                repeats += len(suspects)
                again = await self._grades(list(suspects))
                if not again.items() <= suspects.items():
                    raise _RandomGraderError
                suspects = again
            changed += suspects
        return changed

    async def _grades(self, saved: Sequence[SavedGrade]) -> dict[SavedGrade, float]:
        grades = {}
        waiting = iter(saved)

        async def work() -> None:
            for each in waiting:
                grade = await self._grade(each)
                if grade is None:
                    self.unknown.add(each)
                else:
                    grades[each] = grade

        async with asyncio.TaskGroup() as group:
            for _ in range(min(self._suite.settings.parallel_test_cases, len(saved))):
                group.create_task(work())
        return grades

    async def _grade(self, saved: SavedGrade) -> float | None:
        """A grader that never looks at the answer goes by what the agent left behind, and that is today's."""
        contexts: list[_WatchedContext] = []
        evaluations = [
            [_watched(each, contexts) for each in of_turn if each.metric.label == saved.grader]
            for of_turn in saved.case.evaluations
        ]
        job = Job(replace(saved.case, evaluations=evaluations), saved.attempt.repeat)
        with recording_into(Recording()):
            result, _ = await run_attempt(job, replace(saved.replay), self._suite.attachments)
        if result.broken_by or not any(context.was_read for context in contexts):
            return None
        return saved.grade_in(attempt_of(result))


def _watched(evaluation: Evaluation, contexts: list[_WatchedContext]) -> Evaluation:
    async def score(sample: Sample) -> Scored | NotApplicable:
        context = _WatchedContext(**copy.deepcopy(vars(sample.seen)))
        contexts.append(context)
        return await evaluation.scorer(replace(sample, seen=context))

    return Evaluation(evaluation.metric, score)
