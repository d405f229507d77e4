"""Calls that a turn's trace shows, but that are not among its tool calls. They count if a check names them.

A target may leave a call out of the `tool_calls` that it returns, and its own code may call a function that no model
asked for.
"""

import math
from collections.abc import Iterable, Sequence

from holodeck.agent.answer import Answer
from holodeck.config.forbidden_names import forbids
from holodeck.config.schema.cases import Case, ToolPattern, tool_name
from holodeck.config.tool_rules import ToolRules, own_rules
from holodeck.raw_spans import Entry
from holodeck.runner.turns import Turn
from holodeck.runs.results import ToolInvocation
from holodeck.tracing.spans import TimedSpan

_UNCONFIRMED = "its model asked for {name}, which the target did not report, and nothing shows whether it ran"
_NO_CALL = 'the function {name} ran, but not as a tool call. If it is the tool, put @h.span(kind="tool") on it'
_NOT_SAVED = "the saved trace has a call to {name}, which is not among the saved tool calls. Run the case again"


def count_named_calls(turn: Turn, case: Case, rules: ToolRules) -> None:
    """Add to a turn's calls those that `expected_tools` or `forbidden_tools` would otherwise miss."""
    answer = turn.answer
    every_rule = [rules, *map(own_rules, case.turns or ())]
    forbidden = _names(entry for each in every_rule for entry in each.forbidden_tools)
    names = forbidden + _names(entry for each in every_rule for entry in each.expected_tools or ())
    if not names:
        return
    if answer.saved_trace:
        for saved in answer.saved_trace():
            is_unlisted = saved.turn == turn.index and saved.tool_call is None
            is_call = saved.kind == "tool" or saved.mocked
            if is_unlisted and is_call and _fits_only_it(saved.name, names, answer.calls):
                _doubt(answer, _NOT_SAVED.format(name=saved.name))
        return
    unlisted = [*answer.unlisted_calls, *(span for span in answer.spans if span.is_mocked)]
    named = [span for span in unlisted if _is_missed(span, names, answer)]
    for span in named:
        if not span.call:
            span.kind = "tool"
            span.call = ToolInvocation.of(span.name, span.input, span.output, error=span.error, mocked=True)
        if span.call.unconfirmed:
            _doubt(answer, _UNCONFIRMED.format(name=span.name))
    answer.list_calls(named)
    for name in sorted({entry.name for entry in answer.entered if _ran_unseen(entry, forbidden, answer)}):
        _doubt(answer, _NO_CALL.format(name=name))


def _names(entries: Iterable[str | ToolPattern]) -> list[str]:
    return [tool_name(entry) for entry in entries]


def _is_missed(span: TimedSpan, names: Sequence[str], answer: Answer) -> bool:
    """A mocked function may only be how a tool does its work, as with `cancel_in_db` under `cancel_order`."""
    if span.kind == "tool":
        return any(forbids(name, span.name, {}) for name in names)
    is_done_again = span.name in names and not span.error
    return is_done_again or _fits_only_it(span.name, names, _calls_around(span.start, answer))


def _ran_unseen(entry: Entry, forbidden: Sequence[str], answer: Answer) -> bool:
    """Within another tool, a method is taken for a helper that only shares the name."""
    if not any(forbids(name, entry.name, {}) for name in forbidden):
        return False
    around = _calls_around(entry.time, answer)
    return _fits_only_it(entry.name, forbidden, around) and not (entry.is_method and around)


def _calls_around(time: float, answer: Answer) -> list[ToolInvocation]:
    """Return the calls that may have been under way. One without times lies between the first and last model call."""
    starts = [span.start for span in answer.spans if span.kind == "model"]
    elsewhere = set()
    for span in answer.spans:
        if not span.call:
            continue
        start, end = span.start, span.end
        if not span.is_timed:
            start = min((each for each in starts if each < span.start), default=-math.inf)
            end = max((each for each in starts if each > span.start), default=math.inf)
        if not start <= time <= end:
            elsewhere.add(id(span.call))
    return [call for call in answer.calls if id(call) not in elsewhere]


def _fits_only_it(called: str, names: Sequence[str], calls: Sequence[ToolInvocation]) -> bool:
    fitting = [name for name in names if forbids(name, called, {})]
    return any(not any(forbids(name, call.name, {}) for call in calls) for name in fitting)


def _doubt(answer: Answer, gap: str) -> None:
    answer.gaps = [*answer.gaps, gap]
    answer.has_unknown_calls = True
