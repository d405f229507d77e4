"""One case, once: ask each of its questions, score the answers and decide the outcome."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Literal

from holodeck.agent.conversation import Answer, ToolLoop
from holodeck.agent.messages import UserMessage
from holodeck.agent.retries import elapsed_ms
from holodeck.config.schema.cases import Case, Question, Turn
from holodeck.errors import StepError
from holodeck.runs.metadata import now
from holodeck.runs.results import Message, MetricResult, TestResult, TokenUsage, TurnResult
from holodeck.runs.tally import attempt_scores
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


@dataclass
class _Step:
    """One question and what came of it."""

    turn: TurnResult
    answer: Answer = field(default_factory=Answer)
    broken_by: Literal["agent", "evaluation"] | None = None
    was_checked: bool = False
    ends_the_case: bool = False


async def run_attempt(planned: PlannedCase, loop: ToolLoop) -> TestResult:
    started = time.perf_counter()
    conversation = loop.start()
    steps: list[_Step] = []
    for index, question in enumerate(planned.case.questions):
        turn = TurnResult(
            turn_index=index,
            input=question.input or "",
            ground_truth=question.ground_truth,
            expected_tools=question.expected_tools,
            skipped=any(step.ends_the_case for step in steps),
        )
        steps.append(step := _Step(turn))
        if not turn.skipped:
            step.answer = await conversation.ask(UserMessage(turn.input))
            await _score(step, question, planned, loop.tools)
    return _result(planned, steps, elapsed_ms(started))


async def _score(step: _Step, question: Question, planned: PlannedCase, offered: Collection[str]) -> None:
    turn, answer = step.turn, step.answer
    turn.response, turn.tool_invocations = answer.text, answer.calls
    turn.tool_calls = [call.name for call in turn.tool_invocations]
    turn.execution_time_ms, turn.token_usage = answer.time_ms, TokenUsage.total(answer.usages)
    if answer.error is not None:
        # Later turns would be answered without this one in the history, so they are not asked.
        step.broken_by, step.ends_the_case = "agent", True
        joint = "" if answer.error.startswith("timeout") else "error: "
        turn.errors.append(f"Agent invocation {joint}{answer.error}")
        return
    if answer.fault:
        turn.errors.append(answer.fault)
    try:
        _check_shape(step, planned, offered)
    except StepError as error:
        step.broken_by = "evaluation"
        turn.errors.append(f"Evaluation error: {error}")

    seen = GraderContext(
        turn_input=turn.input,
        agent_response=answer.text or "",
        ground_truth=question.ground_truth,
        tool_invocations=tuple(turn.tool_invocations),
        retrieval_context=tuple(question.retrieval_context) if question.retrieval_context else None,
        turn_index=turn.turn_index,
        test_case_name=planned.case.name,
        turn_config=(question.turn_config if isinstance(question, Turn) else None) or {},
    )
    sample = Sample(seen, answer.time_ms)
    for evaluation in planned.evaluations[turn.turn_index]:
        turn.metric_results.append(result := await evaluation.apply(sample))
        step.was_checked |= evaluation.can_fail and result.score is not None
        if result.error:
            step.broken_by = "evaluation"
            step.ends_the_case |= evaluation.metric.fail_on_error
    graded = {m.metric_name: m.details for m in turn.metric_results if m.kind == "code" and m.details}
    turn.grader_details = graded or None
    turn.passed = not (step.broken_by or turn.errors or any(m.passed is False for m in turn.metric_results))


def _check_shape(step: _Step, planned: PlannedCase, offered: Collection[str]) -> None:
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


def _result(planned: PlannedCase, steps: list[_Step], took_ms: int) -> TestResult:
    case, turns = planned.case, [step.turn for step in steps]
    asked = [step for step in steps if not step.turn.skipped]
    # The agent's trouble comes first, as it does in the exit code.
    broken_by = min((step.broken_by for step in steps if step.broken_by), default=None)
    passed = all(turn.passed for turn in turns)
    tool_verdicts = [turn.tools_matched for turn in turns if turn.tools_matched is not None]
    is_timed = broken_by != "agent"
    return TestResult(
        test_name=case.name,
        case_id=planned.id,
        case_hash=planned.hash,
        section=case.section,
        tags=case.tags,
        outcome="broken" if broken_by else "passed" if passed else "failed",
        passed=passed,
        broken_by=broken_by,
        unchecked=passed and not any(step.was_checked for step in steps),
        test_input=case.full_input,
        ground_truth=case.ground_truth,
        agent_response=asked[-1].turn.response,
        conversation=_conversation(asked),
        expected_tools=case.expected_tools,
        tools_matched=all(tool_verdicts) if tool_verdicts else None,
        tool_checks=[] if case.turns else turns[0].tool_checks,
        tool_calls=[name for turn in turns for name in turn.tool_calls],
        tool_invocations=[call for turn in turns for call in turn.tool_invocations],
        metric_results=_over_turns(turns) if case.turns else turns[0].metric_results,
        errors=[f"[turn {t.turn_index}] {error}" if case.turns else error for t in turns for error in t.errors],
        flags=[flag for step in steps for flag in step.answer.flags],
        tries=[earlier for step in steps for earlier in step.answer.tries],
        token_usage=TokenUsage.total([turn.token_usage for turn in turns]),
        execution_time_ms=took_ms,
        answer_time_ms=sum(step.answer.time_ms for step in steps) if is_timed else None,
        model_time_ms=sum(step.answer.model_time_ms for step in steps) if is_timed else None,
        turns=turns if case.turns else None,
        timestamp=now(),
    )


def _conversation(steps: list[_Step]) -> list[Message]:
    messages, calls = [], 0
    for index, step in enumerate(steps):
        messages.append(Message(role="user", content=step.turn.input, turn=index))
        for event in step.answer.events:
            if isinstance(event, str):
                messages.append(Message(role="assistant", content=event, turn=index))
            else:
                messages.append(Message(role="tool", tool_call=calls, turn=index))
                calls += 1
    return messages


def _over_turns(turns: list[TurnResult]) -> list[MetricResult]:
    """Each evaluation once: the mean of the turns that it scored, passing only if none of them failed."""
    by_name: dict[str, list[MetricResult]] = {}
    for turn in turns:
        for result in turn.metric_results:
            by_name.setdefault(result.metric_name, []).append(result)
    merged = []
    for name, results in by_name.items():
        score = attempt_scores(results).get(name)
        error = next((result.error for result in results if result.error), None)
        changes = {
            "score": score,
            "passed": None if score is None else all(result.passed is not False for result in results),
            "error": error,
            "not_applicable": results[0].not_applicable if score is None and not error else None,
            "reasoning": None,
            "details": None,
            "evaluation_time_ms": sum(result.evaluation_time_ms or 0 for result in results),
        }
        merged.append(results[0].model_copy(update=changes))
    return merged
