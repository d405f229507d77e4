"""From an attempt's turns to the shape that a run file has for it.

That shape comes from holodeck-ai 0.7.1. It keeps a single question in the result itself and a conversation under
`turns`, and it lists tool calls by name, in full, and by their place in the conversation.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from holodeck.agent.answer import Thought
from holodeck.agent.attachments import Attachment
from holodeck.config.schema.cases import Case
from holodeck.runner.stored_trace import trace_fields
from holodeck.runner.turns import Turn
from holodeck.runs.failures import record_failures
from holodeck.runs.metadata import now
from holodeck.runs.results import (
    CUT_SHORT,
    BrokenBy,
    Message,
    MetricResult,
    Outcome,
    TestResult,
    TokenUsage,
    ToolInvocation,
    Try,
    TurnResult,
)
from holodeck.runs.tally import attempt_scores, total_cost
from holodeck.scoring.tool_checks import without_resumed


class _Totals:
    """What the turns of an attempt come to, gathered in one pass."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.passed = True
        self.was_checked = False
        self.is_cached = False
        self.broken_by: BrokenBy | None = None
        self.answer_time_ms = 0
        self.model_time_ms = 0
        self.first_token_times: list[int] = []
        self.calls: list[ToolInvocation] = []
        self.files: list[Attachment] = []
        self.tries: list[Try] = []
        self.usages: list[TokenUsage | None] = []
        self.costs: list[float | None] = []
        self.judge_costs: list[float | None] = [0]
        self.user_costs: list[float | None] = [0]
        for turn in turns:
            self.passed &= turn.passed
            if not turn.skipped:
                self._add(turn)

    def _add(self, turn: Turn) -> None:
        self.last_asked = turn
        tracker = turn.answer.tracker
        self.was_checked |= turn.was_checked
        self.is_cached |= tracker.is_cached
        if self.broken_by not in CUT_SHORT:  # That comes before an evaluation's trouble in another turn.
            self.broken_by = turn.broken_by or self.broken_by
        self.answer_time_ms += turn.answer.time_ms
        self.model_time_ms += tracker.time_ms
        if turn.answer.first_token_ms is not None:
            self.first_token_times.append(turn.answer.first_token_ms)
        self.calls += turn.answer.calls
        self.files += turn.files
        self.tries += tracker.tries
        self.usages += tracker.usages
        self.costs += tracker.all_paid
        for user in turn.user_usage:
            self.tries += user.tries
            self.user_costs += user.all_paid
        for judge in turn.judge_usage:
            self.tries += judge.tries
            self.judge_costs += judge.all_paid

    @property
    def outcome(self) -> Outcome:
        if self.broken_by:
            return "broken"
        return "passed" if self.passed else "failed"


def stored_result(case: Case, turns: Sequence[Turn], *, with_trace: bool = True, **known: Any) -> TestResult:
    """Return the result of an attempt at this case. `known` are the fields that its turns do not tell."""
    totals = _Totals(turns)
    fields = _conversation_fields(turns) if case.turns or case.user else _question_fields(turns[0])
    if totals.broken_by not in CUT_SHORT:
        fields["answer_time_ms"] = totals.answer_time_ms
        fields["model_time_ms"] = totals.model_time_ms
        if totals.first_token_times:
            fields["first_token_ms"] = round(fmean(totals.first_token_times))
    if case.user:
        fields["user_cost"] = total_cost(totals.user_costs)
        fields["end_reason"] = turns[-1].end_reason
    if totals.calls:
        fields["tool_invocations"] = totals.calls
        fields["tool_calls"] = [call.name for call in without_resumed(dict(enumerate(totals.calls))).values()]
    if totals.files:
        fields["processed_files"] = [file.record() for file in totals.files]
    if any(totals.usages):
        fields["token_usage"] = TokenUsage.total(totals.usages)
    messages = _messages(turns)
    if with_trace:
        fields |= trace_fields(turns, messages, totals.calls)
    result = TestResult(
        test_name=case.name,
        cached=totals.is_cached,
        must_pass=case.must_pass,
        known_failure=case.known_failure,
        section=case.section,
        tags=case.tags,
        outcome=totals.outcome,
        passed=totals.passed,
        broken_by=totals.broken_by,
        unchecked=totals.passed and not totals.was_checked,
        test_input=case.full_input,
        history=case.history,
        ground_truth=case.ground_truth,
        agent_response=totals.last_asked.answer.text,
        conversation=messages,
        is_context_given=turns[0].is_context_given,
        expected_tools=case.expected_tools,
        tools_matched=_tools_matched(turns),
        tries=totals.tries,
        cost=total_cost(totals.costs),
        judge_cost=total_cost(totals.judge_costs),
        traceback=totals.last_asked.traceback,
        timestamp=now(),
        **fields,
        **known,
    )
    if not result.passed:
        record_failures(result, [failure for turn in turns for failure in turn.failures])
    return result


def _question_fields(turn: Turn) -> dict[str, Any]:
    fields = {
        "retrieval_context": turn.retrieval_context,
        "metric_results": turn.scores,
        "errors": turn.errors,
        "flags": turn.answer.flags,
        "cut_check_cost": turn.answer.tracker.cut_check_cost or None,
        "reports_calls": _reports_no_call(turn),
    }
    if turn.tool_verdict:
        fields["tool_checks"] = turn.tool_verdict.checks
    return fields


def _conversation_fields(turns: Sequence[Turn]) -> dict[str, Any]:
    return {
        "turns": [_stored_turn(turn) for turn in turns],
        "metric_results": _scores_over_turns(turns),
        # Counted from 0, like `turn_index`, for the programs that read 0.7.1's reports. People see `runs.reasons`.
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
        "first_token_ms": answer.first_token_ms,
        "token_usage": answer.tracker.usage,
        "cost": total_cost(answer.tracker.all_paid),
        "cut_check_cost": answer.tracker.cut_check_cost or None,
        "errors": turn.errors,
        "metric_results": turn.scores,
        "grader_details": grader_details or None,
        "retrieval_context": turn.retrieval_context,
        "is_context_given": turn.is_context_given,
        "passed": turn.passed,
        "broken_by": turn.broken_by,
        "reports_calls": _reports_no_call(turn),
    }
    if turn.tool_verdict:
        changes["tool_checks"] = turn.tool_verdict.checks
        changes["arg_match_details"] = turn.tool_verdict.arg_matches or None
    return stored.model_copy(update=changes)


def _reports_no_call(turn: Turn) -> bool | None:
    """Calls speak for themselves, so it is stored only where there are none."""
    return (turn.answer.reports_calls and not turn.answer.calls) or None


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
        if turn.answer.closing_message is not None:
            messages.append(Message(role="user", content=turn.answer.closing_message, turn=turn.index))
    return messages


def _scores_over_turns(turns: Sequence[Turn]) -> list[MetricResult]:
    by_name: dict[str, list[MetricResult]] = {}
    for turn in turns:
        for score in turn.scores:
            by_name.setdefault(score.metric_name, []).append(score)
    return [_mean_score(name, scores) for name, scores in by_name.items()]


def _mean_score(name: str, scores: list[MetricResult]) -> MetricResult:
    """The mean of the turns that an evaluation scored. It passes only if none of them failed."""
    if len(scores) == 1 and scores[0].whole_conversation:
        return scores[0]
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
