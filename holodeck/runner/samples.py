"""An attempt as its evaluations see it."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from holodeck.config.schema.cases import Case, Question
from holodeck.errors import StepError
from holodeck.models.messages import UsageTracker
from holodeck.runner.stored_result import stored_result
from holodeck.runner.turns import Turn
from holodeck.runs.results import Span
from holodeck.runs.tally import total_cost
from holodeck.runs.trace import trace_of
from holodeck.scoring.base import Sample
from holodeck.scoring.grader_api import GraderContext, LazyTrace, Messages, UnknownCalls
from holodeck.scoring.tool_checks import SeenCalls


def seen_calls(turns: Sequence[Turn], first: int = 0) -> SeenCalls:
    """Return the calls from the turn `first` on, without those that a trace leaves in doubt."""
    position = sum(len(turn.answer.calls) for turn in turns[:first])
    answers = [turn.answer for turn in turns[first:]]
    gap = next((answer.gaps[0] for answer in answers if answer.has_unknown_calls), None)
    calls = enumerate((call for answer in answers for call in answer.calls), position)
    certain = {at: call for at, call in calls if not (gap and call.unconfirmed)}
    return SeenCalls(certain, gap, all(answer.reports_calls for answer in answers))


def sample_of(turns: Sequence[Turn], case: Case, *, is_whole: bool) -> Sample:
    """Return the last turn as evaluations see it. With `is_whole`, its time and cost are those of all turns."""
    turn = turns[-1]
    answer = turn.answer
    thinking = ""
    inline_thinking = ""
    if thoughts := answer.thoughts:
        thinking = "\n\n".join(thought.text for thought in thoughts)
        inline_thinking = answer.inline_thinking
    seen = GraderContext(
        turn_input=turn.question.input or "",
        agent_response=answer.text or "",
        ground_truth=turn.question.ground_truth or case.ground_truth,
        tool_invocations=(),
        retrieval_context=tuple(_context(turns, case)) or None,
        turn_index=turn.index,
        test_case_name=case.name,
        turn_config=vars(turn.question).get("turn_config") or {},
        vars=case.vars,
        thinking=thinking or None,
    )
    files = [file.text for each in turns for file in each.files if file.text]
    time_ms, cost, own_context = answer.time_ms, answer.tracker.cost, turn.retrieval_context
    if is_whole:
        time_ms = sum(each.answer.time_ms for each in turns)
        cost = total_cost([each.answer.tracker.cost for each in turns])
    return Sample(seen, time_ms, cost, files, inline_thinking, own_context, UsageTracker(repeat=answer.tracker.repeat))


def with_transcript(sample: Sample, turns: Sequence[Turn], case: Case, *, is_whole: bool) -> Sample:
    """Add the conversation, the trace and the tool calls, which are the last turn's unless `is_whole`."""
    so_far = tuple(turns)
    covered = so_far if is_whole else so_far[-1:]
    calls = seen_calls(covered)
    said = _said(so_far, case)
    seen = replace(
        sample.seen,
        tool_invocations=UnknownCalls(calls.doubt) if calls.doubt else tuple(calls.calls.values()),
        conversation=Messages({"role": message["role"], "content": message["content"]} for message in said),
        trace=LazyTrace(lambda: _trace(so_far, case)),
    )
    call_turns = [turn.index + 1 for turn in covered for _ in turn.answer.calls]
    return replace(sample, seen=seen, conversation=said, call_turns=call_turns, doubt_about_calls=calls.doubt)


def with_reply(sample: Sample, turn: Turn, reply: str) -> Sample:
    """Return the sample with one of the conversation's replies as its answer."""
    seen = replace(sample.seen, agent_response=reply, turn_input=turn.question.input or "", turn_index=turn.index)
    return replace(sample, seen=seen, inline_thinking=turn.answer.inline_thinking)


def _said(turns: Sequence[Turn], case: Case) -> list[dict[str, Any]]:
    """A case's history comes first, and is in no turn."""
    said: list[dict[str, Any]] = [
        {"turn": "earlier, not to be judged", "role": message.role, "content": message.content}
        for message in case.history or ()
        if message.role != "system" and message.content
    ]
    for turn in turns:
        said.append({"turn": turn.index + 1, "role": "user", "content": turn.question.input or ""})
        said += ({"turn": turn.index + 1, "role": "assistant", "content": reply} for reply in turn.answer.replies)
        if turn.answer.closing_message is not None:
            said.append({"turn": turn.index + 1, "role": "user", "content": turn.answer.closing_message})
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
