"""Checking what the agent said and did in an attempt."""

import asyncio
from typing import TYPE_CHECKING

from holodeck.config.schema.cases import Case
from holodeck.config.tool_names import KnownTools
from holodeck.errors import StepError
from holodeck.models.messages import UsageTracker
from holodeck.runner.turns import Turn
from holodeck.scoring.base import Sample
from holodeck.scoring.expected_tools import check_tools
from holodeck.scoring.grader_api import GraderContext, UnknownCalls

if TYPE_CHECKING:
    from holodeck.runner.attempt import PlannedCase

_CALLS_NOT_REPORTED = (
    "expected_tools: [] cannot be checked, since nothing shows that the target made no call. "
    "Have it report its `tool_calls`, even when there are none, or trace it."
)


async def check_turn(turns: list[Turn], planned: "PlannedCase", known_tools: KnownTools) -> None:
    """Score the last turn. The earlier ones lend it what they retrieved and attached."""
    turn = turns[-1]
    if turn.answer.fault:
        turn.errors.append(turn.answer.fault)
    elif turn.answer.never_began:  # Or it would pass every negated check.
        turn.errors.append("the reply ended before its answer began")
    try:
        _check_response_format(turn, planned)
        _check_tools(turn, known_tools)
    except StepError as error:
        turn.broken_by = "evaluation"
        turn.errors.append(f"Evaluation error: {error}")

    context = _note_context(turns)
    evaluations = planned.evaluations[turn.index]
    samples = _samples(turns, planned.case, context, len(evaluations))
    turn.judge_usage = [sample.tracker for sample in samples]
    pairs = zip(evaluations, samples, strict=True)
    if any(evaluation.needs_judge for evaluation in evaluations):
        turn.scores = await asyncio.gather(*(evaluation.apply(sample) for evaluation, sample in pairs))
    else:  # Tasks would cost more than they save.
        turn.scores = [await evaluation.apply(sample) for evaluation, sample in pairs]
    for evaluation, score in zip(evaluations, turn.scores, strict=True):
        turn.was_checked |= evaluation.checks_the_answer and score.score is not None
        if score.error:
            turn.broken_by = "evaluation"
            turn.ends_the_attempt |= evaluation.metric.fail_on_error


def _samples(turns: list[Turn], case: Case, context: list[str], count: int) -> list[Sample]:
    """The last turn as evaluations see it, with a tracker for the calls of each."""
    turn = turns[-1]
    answer = turn.answer
    thoughts = answer.thoughts
    thinking = ""
    inline_thinking = ""
    if thoughts:
        thinking = "\n\n".join(thought.text for thought in thoughts)
        inline_thinking = answer.inline_thinking
    seen = GraderContext(
        turn_input=turn.question.input or "",
        agent_response=answer.text or "",
        ground_truth=turn.question.ground_truth,
        tool_invocations=UnknownCalls(answer.gaps[0]) if answer.has_unknown_calls else tuple(answer.calls),
        retrieval_context=tuple(context) or None,
        turn_index=turn.index,
        test_case_name=case.name,
        turn_config=vars(turn.question).get("turn_config") or {},
        vars=case.vars,
        thinking=thinking or None,
    )
    files = [file.text for each in turns for file in each.files if file.text]
    shared = seen, answer.time_ms, answer.tracker.cost, files, inline_thinking, turn.retrieval_context
    return [Sample(*shared, UsageTracker(repeat=answer.tracker.repeat)) for _ in range(count)]


def _note_context(turns: list[Turn]) -> list[str]:
    """Set the retrieval context to store with the last turn, and return all that its judges see."""
    turn = turns[-1]
    given = [chunk for chunk in turn.question.retrieval_context or () if chunk.strip()]
    if given:
        turn.is_context_given = True
        turn.retrieval_context = given
        return given
    retrieved = _retrieved(turns)
    if retrieved:
        turn.retrieval_context = _not_yet_stored(turns)
    return retrieved


def _retrieved(turns: list[Turn]) -> list[str]:
    return list({chunk: None for turn in turns for chunk in turn.answer.retrieved if chunk.strip()})


def _not_yet_stored(turns: list[Turn]) -> list[str]:
    """What the last turn retrieved, and what those just before it did if they stored the case's context instead."""
    first = len(turns) - 1
    while first and turns[first - 1].is_context_given:
        first -= 1
    return _retrieved(turns[first:])


def _check_response_format(turn: Turn, planned: "PlannedCase") -> None:
    if not planned.schema_violation or turn.answer.fault:
        return
    turn.was_checked = True
    violation = planned.schema_violation(turn.answer.text or "")
    if violation:
        turn.errors.append(f"the answer breaks response_format: {violation}")


def _check_tools(turn: Turn, known_tools: KnownTools) -> None:
    expected = turn.question.expected_tools
    answer = turn.answer
    if expected is None:
        return
    if answer.has_unknown_calls:  # The calls that were seen can meet an entry, but cannot show that none was made.
        verdict = check_tools(expected, [call for call in answer.calls if not call.unconfirmed], known_tools)
        is_settled = not verdict.errors if expected else bool(verdict.errors)
        if not is_settled:
            raise StepError(f"expected_tools cannot be checked: {answer.gaps[0]}.")
    elif expected or answer.reports_calls:
        verdict = check_tools(expected, answer.calls, known_tools)
    else:
        raise StepError(_CALLS_NOT_REPORTED)
    turn.was_checked = True
    turn.tool_verdict = verdict
    turn.errors += verdict.errors
