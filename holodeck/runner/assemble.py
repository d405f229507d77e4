"""From the steps of one attempt to its result."""

from dataclasses import dataclass, field
from typing import Literal

from holodeck.agent.answer import Answer, Thought
from holodeck.agent.attachments import Attachment
from holodeck.config.schema.cases import Case, Question
from holodeck.models.messages import UsageTracker
from holodeck.runs.metadata import now
from holodeck.runs.results import Message, MetricResult, TestResult, TokenUsage, TurnResult
from holodeck.runs.tally import attempt_scores, total_cost


@dataclass
class Step:
    """One question and what came of it."""

    question: Question
    turn: TurnResult
    answer: Answer
    files: list[Attachment] = field(default_factory=list)
    judged: list[UsageTracker] = field(default_factory=list)
    broken_by: Literal["agent", "evaluation"] | None = None
    was_checked: bool = False
    ends_the_case: bool = False
    traceback: str | None = None


def assemble(case: Case, case_id: str, case_hash: str, repeat: int, steps: list[Step], took_ms: int) -> TestResult:
    turns = [step.turn for step in steps]
    asked = [step for step in steps if not step.turn.skipped]
    trackers = [tracker for step in steps for tracker in (step.answer.tracker, *step.judged)]
    # The agent's trouble comes first, as it does in the exit code.
    broken_by = min((step.broken_by for step in steps if step.broken_by), default=None)
    passed = all(turn.passed for turn in turns)
    tool_verdicts = [turn.tools_matched for turn in turns if turn.tools_matched is not None]
    is_timed = broken_by != "agent"
    return TestResult(
        test_name=case.name,
        case_id=case_id,
        case_hash=case_hash,
        repeat=repeat,
        cached=any(step.answer.tracker.is_cached for step in steps),
        must_pass=case.must_pass,
        section=case.section,
        tags=case.tags,
        outcome="broken" if broken_by else "passed" if passed else "failed",
        passed=passed,
        broken_by=broken_by,
        unchecked=passed and not any(step.was_checked for step in steps),
        test_input=case.full_input,
        earlier_messages=case.earlier_messages,
        processed_files=[file.record() for step in steps for file in step.files],
        ground_truth=case.ground_truth,
        agent_response=asked[-1].turn.response,
        conversation=_conversation(asked),
        retrieval_context=[] if case.turns else turns[0].retrieval_context,
        is_context_given=turns[0].is_context_given,
        expected_tools=case.expected_tools,
        tools_matched=all(tool_verdicts) if tool_verdicts else None,
        tool_checks=[] if case.turns else turns[0].tool_checks,
        tool_calls=[name for turn in turns for name in turn.tool_calls],
        tool_invocations=[call for turn in turns for call in turn.tool_invocations],
        metric_results=_over_turns(turns) if case.turns else turns[0].metric_results,
        errors=[f"[turn {t.turn_index}] {error}" if case.turns else error for t in turns for error in t.errors],
        flags=[
            flag.model_copy(update={"turn": step.turn.turn_index}) if case.turns else flag
            for step in steps
            for flag in step.answer.flags
        ],
        tries=[earlier for tracker in trackers for earlier in tracker.tries],
        token_usage=TokenUsage.total([turn.token_usage for turn in turns]),
        cost=total_cost([cost for step in steps for cost in step.answer.tracker.paid]),
        judge_cost=total_cost([0, *(cost for step in steps for tracker in step.judged for cost in tracker.paid)]),
        execution_time_ms=took_ms,
        answer_time_ms=sum(step.answer.time_ms for step in steps) if is_timed else None,
        model_time_ms=sum(step.answer.tracker.time_ms for step in steps) if is_timed else None,
        turns=turns if case.turns else None,
        traceback=asked[-1].traceback,
        timestamp=now(),
    )


def _conversation(steps: list[Step]) -> list[Message]:
    messages, calls = [], 0
    for index, step in enumerate(steps):
        files = [file.location for file in step.question.files or ()]
        messages.append(Message(role="user", content=step.turn.input, turn=index, files=files))
        for event in step.answer.events:
            if isinstance(event, str):
                messages.append(Message(role="assistant", content=event, turn=index))
            elif isinstance(event, Thought):
                messages.append(Message(role="thinking", content=event.text, turn=index, tag=event.tag))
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
            "error_detail": None,
            "token_usage": TokenUsage.total([result.token_usage for result in results]),
            "cost": total_cost([result.cost for result in results if result.token_usage]),
            "evaluation_time_ms": sum(result.evaluation_time_ms or 0 for result in results),
        }
        merged.append(results[0].model_copy(update=changes))
    return merged
