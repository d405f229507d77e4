"""One case, once: ask each of its questions, score the answers and decide the outcome."""

import asyncio
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from holodeck.agent.answer import Conversation, Responder
from holodeck.agent.attachments import Attachments
from holodeck.agent.retries import elapsed_ms
from holodeck.config.schema.cases import Case, Turn
from holodeck.errors import StepError, describe
from holodeck.messages import Ledger
from holodeck.runner.assemble import Step, assemble
from holodeck.runs.results import TestResult, TurnResult
from holodeck.scoring.base import Sample
from holodeck.scoring.evaluate import Evaluation
from holodeck.scoring.expected_tools import check_tools
from holodeck.scoring.grader_api import GraderContext


@dataclass(frozen=True)
class PlannedCase:
    case: Case
    id: str
    hash: str
    evaluations: list[list[Evaluation]]
    """For each question."""
    schema_violation: Callable[[str], str | None] | None
    """Checks an answer against `response_format`."""


async def run_attempt(planned: PlannedCase, responder: Responder, attachments: Attachments) -> TestResult:
    started = time.perf_counter()
    conversation = responder.start(planned.case.vars)
    steps: list[Step] = []
    for index, question in enumerate(planned.case.questions):
        turn = TurnResult(
            turn_index=index,
            input=question.input or "",
            ground_truth=question.ground_truth,
            expected_tools=question.expected_tools,
            skipped=any(step.ends_the_case for step in steps),
        )
        steps.append(step := Step(question, turn))
        if not turn.skipped:
            await _ask(step, conversation, attachments)
            if not step.broken_by:
                await _score(steps, planned, responder.tool_names or step.turn.tool_calls)
    return assemble(planned.case, planned.id, planned.hash, steps, elapsed_ms(started))


async def _ask(step: Step, conversation: Conversation, attachments: Attachments) -> None:
    turn, answer = step.turn, step.answer
    kind = "File error:"
    try:
        step.files = [await attachments.load(declared) for declared in step.question.files or ()]
        kind = "Agent invocation error:"
        await conversation.ask(turn.input, step.files, answer)
    except Exception as error:  # One attempt's trouble must not end the run.
        reason = describe(error)
        turn.errors.append(f"Agent invocation {reason}" if reason.startswith("timeout") else f"{kind} {reason}")
        # Later turns would be answered without this one in the history, so they are not asked.
        step.broken_by, step.ends_the_case = "agent", True
    turn.response, turn.tool_invocations = answer.text, answer.calls
    turn.tool_calls = [call.name for call in turn.tool_invocations]
    turn.execution_time_ms, turn.token_usage = answer.time_ms, answer.ledger.usage


async def _score(steps: list[Step], planned: PlannedCase, offered: Collection[str]) -> None:
    """Score the last step. The earlier ones lend it what they retrieved and attached."""
    step = steps[-1]
    turn, answer, question = step.turn, step.answer, step.question
    if answer.fault:
        turn.errors.append(answer.fault)
    try:
        _check_shape(step, planned, offered)
    except StepError as error:
        step.broken_by = "evaluation"
        turn.errors.append(f"Evaluation error: {error}")

    given = [chunk for chunk in question.retrieval_context or () if chunk.strip()]
    retrieved = dict.fromkeys(chunk for each in steps for chunk in each.answer.retrieved if chunk.strip())
    turn.retrieval_context = given or list(retrieved)
    seen = GraderContext(
        turn_input=turn.input,
        agent_response=answer.text or "",
        ground_truth=question.ground_truth,
        tool_invocations=tuple(turn.tool_invocations),
        retrieval_context=tuple(turn.retrieval_context) or None,
        turn_index=turn.turn_index,
        test_case_name=planned.case.name,
        turn_config=(question.turn_config if isinstance(question, Turn) else None) or {},
        vars=planned.case.vars,
    )
    files = [file.text for each in steps for file in each.files if file.text]
    sample = Sample(seen, answer.time_ms, answer.ledger.cost, files)
    evaluations = planned.evaluations[turn.turn_index]
    step.judged = [Ledger() for _ in evaluations]
    scoring = [
        each.apply(replace(sample, ledger=ledger)) for each, ledger in zip(evaluations, step.judged, strict=True)
    ]
    is_judged = any(each.metric.needs_judge for each in evaluations)  # Otherwise tasks cost more than they save.
    turn.metric_results = await asyncio.gather(*scoring) if is_judged else [await each for each in scoring]
    for evaluation, result in zip(evaluations, turn.metric_results, strict=True):
        step.was_checked |= evaluation.can_fail and result.score is not None
        if result.error:
            step.broken_by = "evaluation"
            step.ends_the_case |= evaluation.metric.fail_on_error
    graded = {m.metric_name: m.details for m in turn.metric_results if m.kind == "code" and m.details}
    turn.grader_details = graded or None
    turn.passed = not (step.broken_by or turn.errors or any(m.passed is False for m in turn.metric_results))


def _check_shape(step: Step, planned: PlannedCase, offered: Collection[str]) -> None:
    """The checks that give no score: `response_format` and `expected_tools`."""
    turn = step.turn
    if planned.schema_violation and not step.answer.fault:
        step.was_checked = True
        if violation := planned.schema_violation(turn.response or ""):
            turn.errors.append(f"the answer breaks response_format: {violation}")
    if turn.expected_tools is not None:
        step.was_checked = True
        verdict = check_tools(turn.expected_tools, turn.tool_invocations, offered)
        turn.tool_checks, turn.arg_match_details = verdict.checks, verdict.arg_matches or None
        turn.tools_matched = not verdict.errors
        turn.errors += verdict.errors
