"""One case, once: ask each of its questions, score the answers and decide the outcome."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from holodeck.agent.answer import Answer, Conversation, Responder
from holodeck.agent.attachments import Attachment, Attachments, without_files
from holodeck.config.schema.cases import Case, Turn
from holodeck.config.tool_names import KnownTools
from holodeck.errors import StepError, describe
from holodeck.models.messages import FatalError, SetupError, UsageTracker
from holodeck.models.retries import elapsed_ms
from holodeck.recording import Recording, current_recording
from holodeck.runner.assemble import Step, assemble
from holodeck.runs.results import TestResult, TurnResult
from holodeck.runs.tally import total_cost
from holodeck.scoring.base import Sample
from holodeck.scoring.evaluate import Evaluation
from holodeck.scoring.expected_tools import check_tools
from holodeck.scoring.grader_api import GraderContext


@dataclass(frozen=True)
class PlannedCase:
    case: Case
    snapshot: Case
    """Without its secrets."""
    id: str
    hash: str
    evaluations: list[list[Evaluation]]
    """For each question."""
    schema_violation: Callable[[str], str | None] | None
    """Checks an answer against `response_format`."""


@dataclass(frozen=True)
class Job:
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


class Attempt(NamedTuple):
    result: TestResult
    mistake: Mistake | None


async def run_attempt(job: Job, agent: Responder, attachments: Attachments) -> Attempt:
    planned, responder = job.case, job.responder or agent
    started = time.perf_counter()
    conversation = responder.start(planned.case)
    recording = current_recording() or Recording()
    steps: list[Step] = []
    for index, question in enumerate(planned.case.questions):
        turn = TurnResult(
            turn_index=index,
            input=question.input or "",
            ground_truth=question.ground_truth,
            expected_tools=question.expected_tools,
            skipped=any(step.ends_the_case for step in steps),
        )
        steps.append(step := Step(question, turn, Answer(tracker=UsageTracker(repeat=job.repeat))))
        if not turn.skipped:
            recording.is_grading = False
            await _ask(step, conversation, attachments)
            recording.is_grading = True
            if not step.broken_by:
                await _score(steps, planned, responder.known_tools)
    if files := [file for step in steps for file in step.files]:
        _leave_out(files, steps)
    _as_stored(steps, planned.snapshot)
    result = assemble(planned.snapshot, planned.id, planned.hash, job.repeat, steps, elapsed_ms(started))
    errors = [each.mistake for step in steps for each in (step.answer.tracker, *step.judged) if each.mistake]
    if not errors:
        return Attempt(result, None)
    result.broken_by_setup = True
    worst = max(errors, key=lambda error: isinstance(error, FatalError))
    text = f"{without_files(str(worst), files).removesuffix('.')}. {worst.advice}".strip()
    return Attempt(result, Mistake(type(worst), text))


def _as_stored(steps: list[Step], snapshot: Case) -> None:
    """A result repeats its case as the snapshot has it, with `${NAME}` where a secret was filled in."""
    for step, question in zip(steps, snapshot.questions, strict=True):
        step.question, step.turn.input = question, question.input or ""
        step.turn.ground_truth, step.turn.expected_tools = question.ground_truth, question.expected_tools
        declared = zip(step.files, question.files or (), strict=False)
        step.files = [replace(file, declared=stored) for file, stored in declared]


def _leave_out(files: list[Attachment], steps: list[Step]) -> None:
    for step in steps:
        if step.broken_by:
            step.turn.errors = [without_files(error, files) for error in step.turn.errors]
            step.traceback = step.traceback and without_files(step.traceback, files)
        for metric in step.turn.metric_results:
            metric.error = metric.error and without_files(metric.error, files)
            metric.error_detail = metric.error_detail and without_files(metric.error_detail, files)
        for earlier in (each for tracker in (step.answer.tracker, *step.judged) for each in tracker.tries):
            earlier.error = without_files(earlier.error, files)


async def _ask(step: Step, conversation: Conversation, attachments: Attachments) -> None:
    turn, answer = step.turn, step.answer
    kind = "File error:"
    try:
        step.files = [await attachments.load(declared) for declared in step.question.files or ()]
        kind = "Agent invocation error:"
        await conversation.ask(turn.input, step.files, answer)
    except Exception as error:  # One attempt's trouble must not end the run.
        reason = describe(error)
        answer.tracker.mistake = error if isinstance(error, SetupError) else None
        turn.errors.append(f"Agent invocation {reason}" if reason.startswith("timeout") else f"{kind} {reason}")
        # Later turns would be answered without this one in the history, so they are not asked.
        step.broken_by, step.ends_the_case = "agent", True
        step.traceback = error.detail if isinstance(error, StepError) else None
    turn.response, turn.tool_invocations = answer.text, answer.calls
    turn.tool_calls = [call.name for call in turn.tool_invocations]
    turn.execution_time_ms, turn.token_usage = answer.time_ms, answer.tracker.usage
    turn.cost = total_cost(answer.tracker.paid)


async def _score(steps: list[Step], planned: PlannedCase, known_tools: KnownTools) -> None:
    """Score the last step. The earlier ones lend it what they retrieved and attached."""
    step = steps[-1]
    turn, answer, question = step.turn, step.answer, step.question
    if answer.fault:
        turn.errors.append(answer.fault)
    elif answer.never_began:  # Or it would pass every negated check.
        turn.errors.append("the reply ended before its answer began")
    try:
        _check_shape(step, planned, known_tools)
    except StepError as error:
        step.broken_by = "evaluation"
        turn.errors.append(f"Evaluation error: {error}")

    given = [chunk for chunk in question.retrieval_context or () if chunk.strip()]
    turn.retrieval_context, turn.is_context_given = given or _not_yet_stored(steps), bool(given)
    seen = GraderContext(
        turn_input=turn.input,
        agent_response=answer.text or "",
        ground_truth=question.ground_truth,
        tool_invocations=tuple(turn.tool_invocations),
        retrieval_context=tuple(given or _retrieved(steps)) or None,
        turn_index=turn.turn_index,
        test_case_name=planned.case.name,
        turn_config=(question.turn_config if isinstance(question, Turn) else None) or {},
        vars=planned.case.vars,
        thinking=answer.thinking or None,
    )
    files = [file.text for each in steps for file in each.files if file.text]
    sample = Sample(seen, answer.time_ms, answer.tracker.cost, files, answer.inline_thinking, turn.retrieval_context)
    evaluations = planned.evaluations[turn.turn_index]
    step.judged = [UsageTracker(repeat=answer.tracker.repeat) for _ in evaluations]
    scoring = [
        each.apply(replace(sample, tracker=tracker)) for each, tracker in zip(evaluations, step.judged, strict=True)
    ]
    is_judged = any(each.metric.needs_judge for each in evaluations)  # Otherwise tasks cost more than they save.
    turn.metric_results = await asyncio.gather(*scoring) if is_judged else [await each for each in scoring]
    for evaluation, result in zip(evaluations, turn.metric_results, strict=True):
        step.was_checked |= evaluation.checks_the_answer and result.score is not None
        if result.error:
            step.broken_by = "evaluation"
            step.ends_the_case |= evaluation.metric.fail_on_error
    graded = {m.metric_name: m.details for m in turn.metric_results if m.kind == "code" and m.details}
    turn.grader_details = graded or None
    turn.passed = not (step.broken_by or turn.errors or any(m.passed is False for m in turn.metric_results))


def _retrieved(steps: list[Step]) -> list[str]:
    return list(dict.fromkeys(chunk for step in steps for chunk in step.answer.retrieved if chunk.strip()))


def _not_yet_stored(steps: list[Step]) -> list[str]:
    """What the last step retrieved, and what those just before it did if they stored the case's context instead."""
    first = len(steps) - 1
    while first and steps[first - 1].turn.is_context_given:
        first -= 1
    return _retrieved(steps[first:])


def _check_shape(step: Step, planned: PlannedCase, known_tools: KnownTools) -> None:
    """The checks that give no score: `response_format` and `expected_tools`."""
    turn = step.turn
    if planned.schema_violation and not step.answer.fault:
        step.was_checked = True
        if violation := planned.schema_violation(turn.response or ""):
            turn.errors.append(f"the answer breaks response_format: {violation}")
    # Of a target that does not report its calls, nothing shows that it made none.
    if turn.expected_tools or (turn.expected_tools is not None and step.answer.reports_calls):
        step.was_checked = True
        verdict = check_tools(turn.expected_tools, turn.tool_invocations, known_tools)
        turn.tool_checks, turn.arg_match_details = verdict.checks, verdict.arg_matches or None
        turn.tools_matched = not verdict.errors
        turn.errors += verdict.errors
