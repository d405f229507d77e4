"""The tool calls in a turn's spans. A plain loop has no tool spans, so its calls are read from its messages."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from holodeck.config.written_json import AS_WRITTEN, written_text
from holodeck.raw_spans import MANUAL, FunctionCall, SpanLog
from holodeck.runs.results import ToolInvocation
from holodeck.tracing.conventions import ReadSpan
from holodeck.tracing.messages import TOOL_ERROR, maps_in, parsed
from holodeck.tracing.refusals import is_frameworks_refusal, reads_like_a_refusal
from holodeck.tracing.stopped_calls import (
    MAY_BE_HELD,
    NO_SPAN,
    NOT_ENTERED,
    UNWATCHED,
    WORDED_AS_REFUSED,
    Doubts,
    unconfirmed_gap,
)

NO_OUTPUT = "It has no result, and may have been held for approval."
_UNEXPLAINED = "tool_error"
"""All that a span of Anthropic's tool runner says of an exception."""

_RUN_BY_THE_PROVIDER = re.compile(r"(ws|fs|ci|ig|mcp)_[0-9a-f]{10,}|(srv|mcp)toolu_\w+")
"""The ids of the calls that OpenAI and Anthropic run themselves, such as a web search."""


@dataclass(slots=True, eq=False)
class _Request:
    """A call that a model asked for."""

    id: str
    name: str
    arguments: str
    asked_in: ReadSpan
    answered_in: ReadSpan | None = None
    result: Any = None
    has_failed: bool = False
    has_span: bool = False
    was_entered: bool = False
    """Whether the function behind the tool is known to have been entered for it."""
    is_from_earlier: bool = False
    """True if an earlier turn ended on it, as when a loop asks the user first. `asked_in` is then its span there."""


def add_tool_calls(spans: list[ReadSpan], gaps: list[str], log: SpanLog, waiting: Sequence[ReadSpan]) -> list[ReadSpan]:
    """Give each tool span its call, and add a span for each call that only messages show.

    `waiting` are the calls that earlier turns left open. Returns those that this turn shows not to have run then.
    """
    doubts = Doubts(spans, is_unwatched=log.is_unwatched)
    requests = _requests([span for span in spans if span.kind == "model"], waiting)
    tools = [span for span in spans if span.kind == "tool"]
    for span, request in _paired(tools, requests):
        arguments = _arguments(span, request)
        if span.input is None and not request and span.scope != MANUAL:
            gaps.append(f"the arguments of {span.name} were not recorded. Have the agent's tracing include content")
        doubt = doubts.about(span, request and request.result)
        if doubt:
            gaps.append(unconfirmed_gap(span.name, doubt))
        if doubt == MAY_BE_HELD:
            span.error = NO_OUTPUT
        elif request and span.input is None and span.output is None:
            span.output = request.result
        if span.error == _UNEXPLAINED and span.output:
            span.error = str(span.output)
        if span.error and is_frameworks_refusal(span.output or (request and request.result)):
            span.ran = False
        if span.output and not span.ran:
            span.error = span.error or str(span.output)
        span.call = _invocation(span, arguments, unconfirmed=bool(doubt))
        span.input = span.call.args
    _note_entries(requests, list(log.function_calls))
    handed_over = _handed_to_the_caller(spans)
    held = []
    for request in requests:
        if request.is_from_earlier:
            if _add_resumed(request, spans, gaps, log):
                held.append(request.asked_in)
        elif not request.has_span:
            needs_span = request.asked_in.traces_every_tool and request.id not in handed_over
            spans += _span_from_messages(request, gaps, log, needs_span=needs_span)
    spans.sort(key=lambda span: span.start)
    return held


def unanswered_gap(name: str) -> str:
    """Return what an attempt says of a call that its turn left open."""
    return f'the model asked for {name}, and nothing shows whether it ran. Put @h.span(kind="tool") on that function'


def _add_resumed(request: _Request, spans: list[ReadSpan], gaps: list[str], log: SpanLog) -> bool:
    """Add the call of an earlier turn if it ran in this one. Return whether it is known not to have run before."""
    if request.has_span:
        return True
    if request.was_entered:
        asked = request.asked_in
        start = min((span.start for span in spans), default=asked.end)
        span = ReadSpan("tool", request.name, start, start, output=request.result, is_timed=False)
        if request.has_failed:
            span.error = str(request.result or "error")
        span.input = asked.input
        span.call = _invocation(span, asked.input, result_unknown=request.result is None)
        spans.insert(0, span)
        return True
    if request.result is None:
        return False
    if _was_refused(request, log, lacks_its_span=False):
        return True
    gaps.append(unanswered_gap(request.name))
    return False


def _requests(model_calls: Sequence[ReadSpan], earlier: Sequence[ReadSpan]) -> list[_Request]:
    """An earlier turn's request is open until this turn's first model call, which may make it again."""
    first = next(iter(model_calls), None)
    requests = [
        _Request(span.call_id or "", span.name, json.dumps(span.input), span, first, is_from_earlier=True)
        for span in earlier
    ]
    unanswered: dict[str, deque[_Request]] = defaultdict(deque)
    for request in requests:
        unanswered[request.id].append(request)
    for span in model_calls:
        for result in _latest_results(span):
            waiting = unanswered[result.get("tool_call_id", "")]
            if waiting:
                request = waiting.popleft()
                request.answered_in = span
                request.result = result.get("content", "")
                request.has_failed = "is_error" in result or bool(TOOL_ERROR.match(str(request.result)))
        if span is first:
            unanswered.clear()
        for reply in span.replies:
            for call in reply.get("tool_calls", ()):
                requests.append(_Request(call["id"], call["name"], call["arguments"], span))
                unanswered[call["id"]].append(requests[-1])
    return requests


def _latest_results(span: ReadSpan) -> Iterable[dict[str, Any]]:
    """Only those after the last request for tools, since some servers give every call the same id."""
    results: list[dict[str, Any]] = []
    for message in reversed(span.sent):
        if "tool_calls" in message and results:
            break
        if message["role"] == "tool" or "tool_call_id" in message:
            results.append(message)
    return results[::-1]


def _paired(tools: Sequence[ReadSpan], requests: Sequence[_Request]) -> Iterable[tuple[ReadSpan, _Request | None]]:
    by_name: dict[str, list[_Request]] = defaultdict(list)
    upcoming = deque(requests)
    for span in tools:
        while upcoming and upcoming[0].asked_in.start <= span.start:
            by_name[upcoming[0].name].append(upcoming.popleft())
        waiting = by_name[span.name]
        waiting[:] = [each for each in waiting if not each.answered_in or each.answered_in.start >= span.start]
        request = max(waiting, key=lambda each: _likeness(each, span), default=None)
        if request:
            waiting.remove(request)
            request.has_span = True
        yield span, request


def _note_entries(requests: Sequence[_Request], calls: Iterable[FunctionCall]) -> None:
    """Give each entry of a tool's function to the request, of those then open, whose arguments it had."""
    upcoming = deque(requests)
    waiting: list[_Request] = []
    for call in calls:
        while upcoming and upcoming[0].asked_in.start <= call.time:
            waiting.append(upcoming.popleft())
        waiting = [each for each in waiting if not each.answered_in or each.answered_in.start >= call.time]
        alike = [each for each in waiting if each.name == call.tool]
        if alike:
            max(alike, key=partial(_fit, call)).was_entered = True


def _fit(call: FunctionCall, request: _Request) -> tuple[int, bool, bool]:
    asked = parsed(request.arguments)
    if not isinstance(asked, dict):
        asked = {}
    by_name = sum(call.arguments.get(name) == value for name, value in asked.items())
    by_value = sum(value in call.arguments.values() for value in asked.values())
    return by_name + by_value, not request.was_entered, not reads_like_a_refusal(request.result)


def _likeness(request: _Request, span: ReadSpan) -> tuple[bool, bool]:
    return request.id == span.call_id, parsed(request.arguments) == parsed(span.input)


def _arguments(span: ReadSpan, request: _Request | None) -> dict[str, Any]:
    """What the tool was given, which code may have changed from what the model asked."""
    given = parsed(span.input, **AS_WRITTEN)
    asked = parsed(request.arguments, **AS_WRITTEN) if request else None
    if not isinstance(asked, dict):
        asked = {}
    if given is None:
        return asked
    if len(asked) == 1:  # LangChain records a lone argument without its name.
        [(name, value)] = asked.items()
        if value in (span.input, given) or str(value) == span.input:
            return asked
        if not isinstance(given, dict):
            return {name: given}
    if isinstance(given, dict):
        return given
    return {"input": given} if given else {}


def _invocation(span: ReadSpan, arguments: dict[str, Any], **more: Any) -> ToolInvocation:
    took = round(1000 * (span.end - span.start)) if span.is_timed else None
    plain = json.loads(json.dumps(arguments))  # Without the types that remember how it was written.
    more |= {"duration_ms": took, "written_args": written_text(arguments)}
    return ToolInvocation.of(span.name, plain, span.output, error=span.error, ran=span.ran, **more)


def _handed_to_the_caller(spans: Iterable[ReadSpan]) -> set[str]:
    """The ids of pydantic-ai's external calls, which the code around the agent runs."""
    ids: set[str] = set()
    for span in spans:
        if span.kind == "agent" and isinstance(span.output, dict):
            ids.update(str(call.get("tool_call_id")) for call in maps_in(span.output.get("calls")))
    return ids


def _span_from_messages(request: _Request, gaps: list[str], log: SpanLog, *, needs_span: bool) -> list[ReadSpan]:
    asked_in = request.asked_in
    span = ReadSpan("tool", request.name, asked_in.end, asked_in.end, asked_in.parent, is_timed=False)
    span.output = request.result
    arguments = parsed(request.arguments.strip() or "{}", **AS_WRITTEN)
    is_handoff = str(request.result).startswith('{"assistant":')
    lacks_its_span = needs_span and not is_handoff
    unconfirmed = result_unknown = False
    if _RUN_BY_THE_PROVIDER.fullmatch(request.id):
        span.name = request.name.removesuffix("_call")
    elif not request.answered_in:
        if lacks_its_span:  # Such as the tool through which a model gives a structured answer.
            return []
        span.call_id = request.id
        result_unknown = True
        unconfirmed = not request.was_entered
        if unconfirmed:
            gaps.append(unanswered_gap(request.name))
    elif not isinstance(arguments, dict) or _was_refused(request, log, lacks_its_span=lacks_its_span):
        span.error = str(request.result)
        span.ran = False
    elif not is_handoff:
        doubt = _doubt(request, log, lacks_its_span=lacks_its_span)
        if doubt:
            unconfirmed = True
            gaps.append(unconfirmed_gap(span.name, doubt))
    if request.has_failed:
        span.error = str(request.result or "error")
    if not isinstance(arguments, dict):
        arguments = {}
    span.call = _invocation(span, arguments, unconfirmed=unconfirmed, result_unknown=result_unknown)
    span.input = span.call.args
    return [span]


def _was_refused(request: _Request, log: SpanLog, *, lacks_its_span: bool) -> bool:
    """A missing span or entry may have other causes, and so may the wording. Both together do not."""
    if is_frameworks_refusal(request.result) or (lacks_its_span and not log.is_remote):
        return True
    if request.name in log.watched_tools and not request.was_entered:
        return request.has_failed or reads_like_a_refusal(request.result)
    return lacks_its_span and reads_like_a_refusal(request.result)


def _doubt(request: _Request, log: SpanLog, *, lacks_its_span: bool) -> str | None:
    """Return why a call that has a result and no span may not have run."""
    if lacks_its_span:
        return NO_SPAN
    if request.was_entered:
        return None
    if log.is_unwatched:
        return UNWATCHED
    if request.name in log.watched_tools:
        return NOT_ENTERED
    if reads_like_a_refusal(request.result):
        return WORDED_AS_REFUSED
    return None
