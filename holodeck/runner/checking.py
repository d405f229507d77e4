"""Checking what the agent said and did: after each turn, and once more when the conversation has ended.

What is found at the end is recorded with the turn that it concerns, or else with the last.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from holodeck.config.schema.cases import Case
from holodeck.config.schema.evaluations import StandardMetric
from holodeck.config.tool_names import KnownTools
from holodeck.errors import ConfigError, StepError
from holodeck.models.messages import UsageTracker
from holodeck.runner.call_checking import check_calls_of_attempt, check_calls_of_turn, note_forbidden_calls
from holodeck.runner.samples import note_context, sample_of, with_reply, with_transcript
from holodeck.runner.turns import Turn
from holodeck.runs.results import CUT_SHORT, Failure, MetricResult
from holodeck.scoring.base import Sample, excerpt
from holodeck.scoring.evaluate import Evaluation

if TYPE_CHECKING:
    from holodeck.runner.attempt import PlannedCase

_NO_VERDICT = (StepError, ConfigError)
"""In a rescoring, a name may turn out to fit several of the tools that the saved run called."""
_Scored = tuple[Turn, MetricResult]
"""A score, and the turn with which it is stored."""


async def check_turn(turns: list[Turn], planned: "PlannedCase", known_tools: KnownTools) -> None:
    """Check the last turn. The earlier ones lend it what they retrieved and attached."""
    turn = turns[-1]
    case = planned.case
    if turn.answer.fault:
        turn.fail(Failure(kind="limit", message=turn.answer.fault, check="max_turns"))
    elif turn.answer.never_began:  # Or it would pass every negated check.
        turn.fail(Failure(kind="limit", message="the reply ended before its answer began", check="max_tokens"))
    try:
        _check_response_format(turn, planned)
        if case.turns:
            check_calls_of_turn(turns, known_tools)
    except _NO_VERDICT as error:
        _break(turn, error)
    note_context(turns)
    if case.user:
        return
    evaluations = planned.evaluations[turn.index]
    if case.turns:
        evaluations = [evaluation for evaluation in evaluations if not evaluation.metric.reads_conversation]
    await _evaluate(evaluations, turns, case, is_whole=False)


async def check_conversation(turns: list[Turn], planned: "PlannedCase", known_tools: KnownTools) -> None:
    """Make the checks that cover all turns. Call it once, also for a single question or after a turn broke."""
    case = planned.case
    asked = [turn for turn in turns if not turn.skipped]
    if not asked:
        return
    if len(asked) < len(turns) or any(turn.broken_by in CUT_SHORT or (case.user and turn.broken_by) for turn in turns):
        with suppress(*_NO_VERDICT):
            note_forbidden_calls(asked, case, planned.tool_rules, known_tools)
        return
    try:
        check_calls_of_attempt(turns, case, planned.tool_rules, known_tools)
    except _NO_VERDICT as error:
        _break(turns[-1], error)
    if case.user or case.turns:
        evaluations = [each for each in planned.evaluations[-1] if case.user or each.metric.reads_conversation]
        await _evaluate(evaluations, turns, case, is_whole=True)


def _break(turn: Turn, error: Exception) -> None:
    turn.broken_by = "evaluation"
    turn.fail(Failure(kind="check", message=f"Evaluation error: {error}", broken=True))


def _check_response_format(turn: Turn, planned: "PlannedCase") -> None:
    if not planned.schema_violation or turn.answer.fault:
        return
    turn.was_checked = True
    violation = planned.schema_violation(turn.answer.text or "")
    if violation:
        message = f"the answer breaks response_format: {violation}"
        turn.fail(Failure(kind="check", message=message, check="response_format"))


async def _evaluate(evaluations: Sequence[Evaluation], turns: list[Turn], case: Case, *, is_whole: bool) -> None:
    if not evaluations:
        return
    last = turns[-1]
    first = sample_of(turns, case, is_whole=is_whole)
    if any(evaluation.needs_transcript for evaluation in evaluations):
        first = with_transcript(first, turns, case, is_whole=is_whole)
    samples = [first, *(replace(first, tracker=UsageTracker(repeat=first.tracker.repeat)) for _ in evaluations[1:])]
    last.judge_usage += [sample.tracker for sample in samples]

    async def score(evaluation: Evaluation, sample: Sample) -> _Scored:
        if is_whole:
            return await _score_whole(evaluation, sample, turns)
        if _is_negated(evaluation):
            return await _score_each_reply(evaluation, sample, [last])
        return last, await evaluation.apply(sample)

    if any(evaluation.needs_judge for evaluation in evaluations):
        scores = await asyncio.gather(*map(score, evaluations, samples))
    else:  # Tasks would cost more than they save.
        scores = [await each for each in map(score, evaluations, samples)]
    for evaluation, (turn, result) in zip(evaluations, scores, strict=True):
        turn.scores.append(result)
        turn.was_checked |= evaluation.checks_the_answer and result.score is not None
        if result.error:
            last.broken_by = "evaluation"
            last.ends_the_attempt |= evaluation.metric.fail_on_error


async def _score_whole(evaluation: Evaluation, sample: Sample, turns: list[Turn]) -> _Scored:
    metric = evaluation.metric
    turn = turns[-1]
    if _is_negated(evaluation):
        turn, result = await _score_each_reply(evaluation, sample, turns)
    else:
        result = await evaluation.apply(sample)
    if metric.reads_conversation and result.details:
        if result.passed:
            del result.details["turn"]
        elif result.details["turn"]:
            turn = turns[result.details["turn"] - 1]
    result.whole_conversation = True
    return turn, result


def _is_negated(evaluation: Evaluation) -> bool:
    return isinstance(evaluation.metric, StandardMetric) and evaluation.metric.negate


async def _score_each_reply(evaluation: Evaluation, sample: Sample, turns: list[Turn]) -> _Scored:
    """Return the first score that fails, or else that of the last answer."""
    for turn in turns:
        answer = turn.answer.text or ""
        for reply in [answer, *_earlier_replies(evaluation, turn)]:
            result = await evaluation.apply(with_reply(sample, turn, reply))
            if result.error:
                return turns[-1], result
            if result.passed is False:
                if reply != answer:
                    result.reasoning = f"in an earlier reply, {excerpt(reply)}: {result.reasoning}"
                return turn, result
            if reply == answer:
                of_answer = result
    return turns[-1], of_answer


def _earlier_replies(evaluation: Evaluation, turn: Turn) -> list[str]:
    """Return what the agent said between its tool calls, unless the check needs an answer of a certain form."""
    metric = evaluation.metric
    assert isinstance(metric, StandardMetric)
    reads_any_text = metric.metric in ("contains", "regex", "equality")
    if not reads_any_text or metric.response_path or metric.extract or metric.as_json:
        return []
    return [reply for reply in turn.answer.replies if reply.strip() and reply != turn.answer.text]
