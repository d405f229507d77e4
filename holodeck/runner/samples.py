"""An attempt as its evaluations see it."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from holodeck.config.schema.cases import Case, Question
from holodeck.errors import StepError
from holodeck.runner.stored_result import stored_result
from holodeck.runner.turns import Turn
from holodeck.runs.results import Span
from holodeck.runs.tally import total_cost
from holodeck.runs.trace import trace_of
from holodeck.scoring.base import Sample
from holodeck.scoring.grader_api import GraderContext, LazyTrace, UnknownCalls
from holodeck.scoring.tool_checks import SeenCalls


def seen_calls(turns: Sequence[Turn], first: int = 0) -> SeenCalls:
    """Return the calls from the turn `first` on, without those that a trace leaves in doubt."""
    position = sum(len(turn.answer.calls) for turn in turns[:first])
    answers = [turn.answer for turn in turns[first:]]
    gap = next((answer.gaps[0] for answer in answers if answer.has_unknown_calls), None)
    calls = enumerate((call for answer in answers for call in answer.calls), position)
    certain = {at: call for at, call in calls if not (gap and call.unconfirmed)}
    return SeenCalls(certain, gap, all(answer.reports_calls for answer in answers))


def sample_of(turns: Sequence[Turn], case: Case, *, is_whole: bool = False) -> Sample:
    """Return the last turn as evaluations see it. With `is_whole`, its calls, time and cost are those of all turns."""
    turn = turns[-1]
    answer = turn.answer
    covered = turns if is_whole else turns[-1:]
    calls = seen_calls(covered)
    said = _said(turns, case)
    thoughts = answer.thoughts
    so_far = tuple(turns)
    seen = GraderContext(
        turn_input=turn.question.input or "",
        agent_response=answer.text or "",
        ground_truth=turn.question.ground_truth or case.ground_truth,
        tool_invocations=UnknownCalls(calls.gap) if calls.gap else tuple(calls.calls.values()),
        retrieval_context=tuple(_context(turns, case)) or None,
        turn_index=turn.index,
        test_case_name=case.name,
        turn_config=vars(turn.question).get("turn_config") or {},
        vars=case.vars,
        thinking="\n\n".join(thought.text for thought in thoughts) or None,
        conversation=[{"role": message["role"], "content": message["content"]} for message in said],
        trace=LazyTrace(lambda: _trace(so_far, case)),
    )
    return Sample(
        seen,
        answer_time_ms=sum(each.answer.time_ms for each in covered),
        cost=total_cost([each.answer.tracker.cost for each in turns]) if is_whole else answer.tracker.cost,
        files=[file.text for each in turns for file in each.files if file.text],
        inline_thinking=answer.inline_thinking if thoughts else "",
        own_context=_retrieved(turns) if is_whole and not turn.is_context_given else turn.retrieval_context,
        conversation=said,
        call_turns=[each.index + 1 for each in covered for _ in each.answer.calls],
        doubt_about_calls=calls.doubt,
    )


def with_reply(sample: Sample, turn: Turn, reply: str) -> Sample:
    """Return the sample with one of the conversation's replies as its answer."""
    seen = replace(sample.seen, agent_response=reply, turn_input=turn.question.input or "", turn_index=turn.index)
    return replace(sample, seen=seen, inline_thinking=turn.answer.inline_thinking)


def replies_in(turn: Turn) -> list[str]:
    """Return all that the agent said in a turn, also between its tool calls."""
    return [event for event in turn.answer.events if isinstance(event, str) and event]


def _said(turns: Sequence[Turn], case: Case) -> list[dict[str, Any]]:
    """A case's history comes first, and is in no turn."""
    said: list[dict[str, Any]] = [
        {"turn": "earlier, not to be judged", "role": message.role, "content": message.content}
        for message in case.history or ()
        if message.role != "system" and message.content
    ]
    for turn in turns:
        said.append({"turn": turn.index + 1, "role": "user", "content": turn.question.input or ""})
        said += ({"turn": turn.index + 1, "role": "assistant", "content": reply} for reply in replies_in(turn))
    return said


def _trace(turns: Sequence[Turn], case: Case) -> list[Span]:
    """The spans as a run file would have them. They are a copy, which a grader may change."""
    gap = seen_calls(turns).gap
    if gap:
        raise StepError(f"the trace is not complete: {gap}.")
    saved = turns[-1].answer.saved_trace
    spans = saved() if saved else trace_of(stored_result(case, turns))
    return copy.deepcopy([span for span in spans if span.turn < len(turns)])


def note_context(turns: Sequence[Turn]) -> None:
    """Set the retrieval context to store with the last turn."""
    turn = turns[-1]
    given = _given(turn.question)
    turn.is_context_given = bool(given)
    turn.retrieval_context = given or _not_yet_stored(turns)


def _context(turns: Sequence[Turn], case: Case) -> list[str]:
    """All that the last turn's judges see."""
    return _given(turns[-1].question) or _given(case) or _retrieved(turns)


def _given(question: Question) -> list[str]:
    return [chunk for chunk in question.retrieval_context or () if chunk.strip()]


def _retrieved(turns: Sequence[Turn]) -> list[str]:
    return list({chunk: None for turn in turns for chunk in turn.answer.retrieved if chunk.strip()})


def _not_yet_stored(turns: Sequence[Turn]) -> list[str]:
    """What the last turn retrieved, and what those just before it did if they stored the case's context instead."""
    first = len(turns) - 1
    while first and turns[first - 1].is_context_given:
        first -= 1
    return _retrieved(turns[first:])
