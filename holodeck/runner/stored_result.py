"""From an attempt's turns to the shape that a run file has for it.

That shape comes from holodeck-ai 0.7.1. It keeps a single question in the result itself and a conversation under
`turns`, and it lists tool calls by name, in full, and by their place in the conversation.
"""

from collections.abc import Sequence
from typing import Any

from holodeck.agent.answer import Thought
from holodeck.config.schema.cases import Case
from holodeck.runner.turns import Turn
from holodeck.runs.metadata import now
from holodeck.runs.results import Message, MetricResult, Outcome, TestResult, TokenUsage, TurnResult
from holodeck.runs.tally import attempt_scores, total_cost


def stored_result(case: Case, turns: Sequence[Turn], **known: Any) -> TestResult:
    """Return the result of an attempt at this case. `known` are the fields that its turns do not tell."""
    last_asked = [turn for turn in turns if not turn.skipped][-1]
    # The agent's trouble comes first, as it does in the exit code.
    broken_by = min((turn.broken_by for turn in turns if turn.broken_by), default=None)
    passed = all(turn.passed for turn in turns)
    outcome: Outcome = "passed" if passed else "failed"
    calls = [call for turn in turns for call in turn.answer.calls]
    fields = _conversation_fields(turns) if case.turns else _question_fields(turns[0])
    if broken_by != "agent":
        fields["answer_time_ms"] = sum(turn.answer.time_ms for turn in turns)
        fields["model_time_ms"] = sum(turn.answer.tracker.time_ms for turn in turns)
    return TestResult(
        test_name=case.name,
        cached=any(turn.answer.tracker.is_cached for turn in turns),
        must_pass=case.must_pass,
        section=case.section,
        tags=case.tags,
        outcome="broken" if broken_by else outcome,
        passed=passed,
        broken_by=broken_by,
        unchecked=passed and not any(turn.was_checked for turn in turns),
        test_input=case.full_input,
        earlier_messages=case.earlier_messages,
        processed_files=[file.record() for turn in turns for file in turn.files],
        ground_truth=case.ground_truth,
        agent_response=last_asked.answer.text,
        conversation=_messages(turns),
        is_context_given=turns[0].is_context_given,
        expected_tools=case.expected_tools,
        tools_matched=_tools_matched(turns),
        tool_calls=[call.name for call in calls],
        tool_invocations=calls,
        tries=[earlier for turn in turns for tracker in turn.trackers for earlier in tracker.tries],
        token_usage=TokenUsage.total([turn.answer.tracker.usage for turn in turns]),
        cost=total_cost([cost for turn in turns for cost in turn.answer.tracker.paid]),
        judge_cost=total_cost([0, *(cost for turn in turns for judge in turn.judge_usage for cost in judge.paid)]),
        traceback=last_asked.traceback,
        timestamp=now(),
        **fields,
        **known,
    )


def _question_fields(turn: Turn) -> dict[str, Any]:
    fields = {
        "retrieval_context": turn.retrieval_context,
        "metric_results": turn.scores,
        "errors": turn.errors,
        "flags": turn.answer.flags,
    }
    if turn.tool_verdict:
        fields["tool_checks"] = turn.tool_verdict.checks
    return fields


def _conversation_fields(turns: Sequence[Turn]) -> dict[str, Any]:
    return {
        "turns": [_stored_turn(turn) for turn in turns],
        "metric_results": _scores_over_turns(turns),
        "errors": [f"[turn {turn.index}] {error}" for turn in turns for error in turn.errors],
        "flags": [flag.model_copy(update={"turn": turn.index}) for turn in turns for flag in turn.answer.flags],
    }


def _stored_turn(turn: Turn) -> TurnResult:
    question = turn.question
    stored = TurnResult(
        turn_index=turn.index,
        input=question.input or "",
        ground_truth=question.ground_truth,
        expected_tools=question.expected_tools,
        skipped=turn.skipped,
    )
    if turn.skipped:
        return stored
    answer = turn.answer
    grader_details = {
        score.metric_name: score.details for score in turn.scores if score.kind == "code" and score.details
    }
    changes: dict[str, Any] = {
        "response": answer.text,
        "tool_invocations": answer.calls,
        "tool_calls": [call.name for call in answer.calls],
        "tools_matched": _tools_matched([turn]),
        "execution_time_ms": answer.time_ms,
        "token_usage": answer.tracker.usage,
        "cost": total_cost(answer.tracker.paid),
        "errors": turn.errors,
        "metric_results": turn.scores,
        "grader_details": grader_details or None,
        "retrieval_context": turn.retrieval_context,
        "is_context_given": turn.is_context_given,
        "passed": turn.passed,
    }
    if turn.tool_verdict:
        changes["tool_checks"] = turn.tool_verdict.checks
        changes["arg_match_details"] = turn.tool_verdict.arg_matches or None
    return stored.model_copy(update=changes)


def _tools_matched(turns: Sequence[Turn]) -> bool | None:
    verdicts = [turn.tool_verdict for turn in turns if turn.tool_verdict]
    if not verdicts:
        return None
    return not any(verdict.errors for verdict in verdicts)


def _messages(turns: Sequence[Turn]) -> list[Message]:
    messages = []
    calls = 0
    for turn in turns:
        if turn.skipped:
            break
        files = [file.location for file in turn.question.files or ()]
        messages.append(Message(role="user", content=turn.question.input or "", turn=turn.index, files=files))
        for event in turn.answer.events:
            if isinstance(event, str):
                messages.append(Message(role="assistant", content=event, turn=turn.index))
            elif isinstance(event, Thought):
                messages.append(Message(role="thinking", content=event.text, turn=turn.index, tag=event.tag))
            else:
                messages.append(Message(role="tool", tool_call=calls, turn=turn.index))
                calls += 1
    return messages


def _scores_over_turns(turns: Sequence[Turn]) -> list[MetricResult]:
    by_name: dict[str, list[MetricResult]] = {}
    for turn in turns:
        for score in turn.scores:
            by_name.setdefault(score.metric_name, []).append(score)
    return [_mean_score(name, scores) for name, scores in by_name.items()]


def _mean_score(name: str, scores: list[MetricResult]) -> MetricResult:
    """The mean of the turns that an evaluation scored. It passes only if none of them failed."""
    mean = attempt_scores(scores).get(name)
    error = next((score.error for score in scores if score.error), None)
    changes = dict.fromkeys(("passed", "not_applicable", "reasoning", "details", "error_detail")) | {
        "score": mean,
        "error": error,
        "token_usage": TokenUsage.total([score.token_usage for score in scores]),
        "cost": total_cost([score.cost for score in scores if score.token_usage]),
        "evaluation_time_ms": sum(score.evaluation_time_ms or 0 for score in scores),
    }
    if mean is not None:
        changes["passed"] = all(score.passed is not False for score in scores)
    elif not error:
        changes["not_applicable"] = scores[0].not_applicable
    return scores[0].model_copy(update=changes)
