"""One case, once: ask each of its questions, score the answers and decide the outcome."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from holodeck.agent.answer import Responder
from holodeck.agent.attachments import Attachment, Attachments, without_files
from holodeck.config.schema.cases import Case
from holodeck.config.tool_rules import NO_RULES, ToolRules
from holodeck.models.messages import FatalError, SetupError
from holodeck.models.retries import elapsed_ms
from holodeck.recording import current_scope
from holodeck.runner.driving import Driver
from holodeck.runner.mocks import mock_turns
from holodeck.runner.scenarios import Scenario
from holodeck.runner.stored_result import stored_result
from holodeck.runner.turns import Turn
from holodeck.runs.results import TestResult
from holodeck.scoring.evaluate import Evaluation
from holodeck.tracing.spans import TimedSpan

_HAS_FILES = "(left out: it may quote an attached file)"


@dataclass(frozen=True)
class PlannedCase:
    """A case that is ready to be asked and scored."""

    case: Case
    snapshot: Case
    """Without its secrets."""
    id: str
    hash: str
    evaluations: list[list[Evaluation]]
    """For each question. The last one's include those that judge the whole conversation."""
    schema_violation: Callable[[str], str | None] | None
    """Checks an answer against `response_format`."""
    tool_rules: ToolRules = NO_RULES
    """For the calls of all turns together."""
    scenario: Scenario | None = None
    scenario_hash: str | None = None
    """Of its user, mocks and fixture, if it has any. Unlike its checks, those shape the answers."""


@dataclass(frozen=True)
class Job:
    """An attempt that is still to be made."""

    case: PlannedCase
    repeat: int
    responder: Responder | None = None
    """Answers in the agent's place."""
    earlier: TestResult | None = None
    """The attempt whose answers those are."""


class Mistake(NamedTuple):
    """What broke an attempt, if that lies in the setup and not in the case."""

    kind: type[SetupError]
    text: str
    """What happened, and what to do."""


class InterruptedAttempt(asyncio.CancelledError):
    """The cancellation of an attempt, with what the agent had done by then."""

    def __init__(self, result: TestResult) -> None:
        super().__init__()
        self.result = result


async def run_attempt(job: Job, agent: Responder, attachments: Attachments) -> tuple[TestResult, Mistake | None]:
    """Make one attempt. Whatever goes wrong is in its result, and only a cancellation is raised."""
    scenario = job.case.scenario
    if scenario and scenario.mocked_functions is not None:
        async with mock_turns.of(scenario.mocked_functions):
            return await _attempt(job, agent, attachments)
    return await _attempt(job, agent, attachments)


async def _attempt(job: Job, agent: Responder, attachments: Attachments) -> tuple[TestResult, Mistake | None]:
    started = time.perf_counter()
    driver = Driver(job.case, job.repeat, job.responder or agent, attachments)
    try:
        await driver.run()
    except asyncio.CancelledError:
        if not driver.turns:
            raise
        turn = driver.turns[-1]
        turn.broken_by = "evaluation" if driver.recording.is_grading else "agent"
        turn.errors.append("The run was interrupted.")
        raise InterruptedAttempt(_result_of(job, driver.turns, started)[0]) from None
    return _result_of(job, driver.turns, started)


def _result_of(job: Job, turns: list[Turn], started: float) -> tuple[TestResult, Mistake | None]:
    planned = job.case
    files = [file for turn in turns for file in turn.files]
    if files:
        _remove_file_contents(turns, files)
    mistake = _mistake_in(turns, files)
    _use_snapshot(turns, planned.snapshot)
    result = stored_result(
        planned.snapshot,
        turns,
        case_id=planned.id,
        case_hash=planned.hash,
        repeat=job.repeat,
        execution_time_ms=elapsed_ms(started + sum(turn.answer.seconds_after_reply for turn in turns)),
        broken_by_setup=mistake and True,
        scenario_hash=planned.scenario_hash,
        graded_state=(planned.scenario and current_scope().was_state_graded) or None,
    )
    return result, mistake


def _mistake_in(turns: list[Turn], files: list[Attachment]) -> Mistake | None:
    errors = [tracker.mistake for turn in turns if turn.broken_by for tracker in turn.trackers if tracker.mistake]
    if not errors:
        return None
    worst = max(errors, key=lambda error: isinstance(error, FatalError))
    what = without_files(str(worst), files).removesuffix(".")
    return Mistake(type(worst), f"{what}. {worst.advice}".strip())


def _use_snapshot(turns: list[Turn], snapshot: Case) -> None:
    """A result repeats its case as the snapshot has it, with `${NAME}` where a secret was filled in."""
    questions = snapshot.questions
    if snapshot.user:  # Only the first message can be the case's own.
        first = turns[0].question
        questions = [first.model_copy(update={"input": snapshot.input or first.input, "files": snapshot.files})]
    for turn, question in zip(turns, questions, strict=False):
        turn.question = question
        if turn.files:
            declared = zip(turn.files, question.files or (), strict=False)
            turn.files = [replace(file, declared=stored) for file, stored in declared]


def _remove_file_contents(turns: list[Turn], files: list[Attachment]) -> None:
    """An error may quote an attached file, which a run never keeps."""
    for turn in turns:
        if turn.broken_by:
            turn.errors = [without_files(error, files) for error in turn.errors]
            turn.traceback = turn.traceback and without_files(turn.traceback, files)
        for score in turn.scores:
            score.error = score.error and without_files(score.error, files)
            score.error_detail = score.error_detail and without_files(score.error_detail, files)
        for tracker in turn.trackers:
            for earlier in tracker.tries:
                earlier.error = without_files(earlier.error, files)
        for span in turn.answer.spans:
            _remove_from_span(span, files)


def _remove_from_span(span: TimedSpan, files: list[Attachment]) -> None:
    """A framework may hand a file on in any form, so only what tools and models made of it stays."""
    span.error = span.error and without_files(span.error, files)
    span.input = span.input and _HAS_FILES
    if span.kind != "model":
        span.output = span.output and _HAS_FILES
