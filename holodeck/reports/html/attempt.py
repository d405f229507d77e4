"""One attempt in full: what was said and called, and how it was judged."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from holodeck.reports import formatting
from holodeck.reports.html.score_table import score_table
from holodeck.reports.html.tags import Child, Html, badge, chip, details, heading, muted, notice, tag
from holodeck.reports.html.values import LARGE_RESULT, LONG_TEXT, Block, Folded, code, pretty, prose, rest_of
from holodeck.runs.results import Flag, Message, TestResult, ToolCheck, ToolInvocation, TurnResult, describe_truth

_SPEAKERS = {"user": "User", "assistant": "Agent"}


def attempt_header(result: TestResult, marks: Sequence[str] = ()) -> Iterator[Block]:
    """Show an attempt's outcome, why it did not pass, its flags and its retries. `marks` are extra labels."""
    title = tag("h2", "", formatting.one_line(result.case_id, 300))
    yield tag("header", "hd-attempt", badge(result.status), title, _labels(result, marks))
    reasons = formatting.reasons(result)
    if reasons:
        # An error is shown whole. A score's reason is, further down.
        shortfalls = [formatting.one_line(text, 110) for text in reasons[len(result.errors) :]]
        yield notice(map(prose, [*result.errors, *shortfalls]), kind="error")
    for error in result.errors:
        yield from rest_of("The whole error", error)
    if result.traceback:
        yield details("Traceback", code(result.traceback[-LONG_TEXT:]), is_open=True)
    yield from map(_flag, result.flags)
    if result.unchecked:
        yield notice(
            "Nothing checked this answer, so it is in no pass rate. "
            "Give the case a check that applies to it, a threshold for its score, or expected tools."
        )
    if result.tries:
        earlier = [
            tag("li", "", f"{t.step}, after {formatting.duration(t.duration_ms)}: {t.error}") for t in result.tries
        ]
        yield details(f"Tried again {formatting.count(len(earlier), 'time')}", tag("ul", "", earlier))


def _labels(result: TestResult, marks: Sequence[str]) -> Child:
    texts: list[str | None] = [*marks]
    if result.cached:
        texts.append("cached")
    texts += [result.section, *result.tags]
    chips = [chip(text) for text in texts if text]
    if not chips:
        return None
    return tag("p", "hd-chips", chips)


def _flag(flag: Flag) -> Html:
    parts = [tag("strong", "", flag.name), chip(flag.kind), " ", formatting.one_line(flag.message or "", 2000)]
    if flag.turn is not None:
        parts.insert(0, f"Turn {flag.turn + 1}: ")
    return notice(parts, kind="warning")


def conversation(
    result: TestResult, start: int, messages: Sequence[Message], *, with_verdicts: bool = True
) -> Iterator[Block]:
    """Show a stretch of the conversation. Each turn's ground truth, and its checks, follow its last message."""
    if result.earlier_messages and not start:
        given = [f"{message.role.capitalize()}: {message.content}" for message in result.earlier_messages]
        yield Folded(f"{formatting.count(len(given), 'earlier message')}, given by the case", "\n\n".join(given))
    for position, message in enumerate(messages, start):
        yield from _message(message, result.tool_invocations)
        is_last = position + 1 >= len(result.conversation)
        if is_last or result.conversation[position + 1].turn != message.turn:
            yield from _end_of_turn(result, message.turn, with_verdicts=with_verdicts)
        if is_last:
            yield from _skipped_turns(result)


def _message(message: Message, calls: Sequence[ToolInvocation]) -> Iterator[Block]:
    text = message.content or ""
    if message.role == "thinking":
        yield Folded("The model's thinking", text)
    elif message.role == "tool":
        if message.tool_call is not None and 0 <= message.tool_call < len(calls):
            yield from _tool_call(calls[message.tool_call])
    else:
        parts = [tag("small", "", _SPEAKERS[message.role]), prose(text)]
        if message.files:
            parts.append(tag("p", "hd-chips", muted("Attached"), map(chip, message.files)))
        yield tag("div", f"hd-message hd-{message.role}", parts)
        yield from rest_of("The whole message", text)


def _end_of_turn(result: TestResult, index: int, *, with_verdicts: bool) -> Iterator[Block]:
    """A single question's checks are left to `verdicts`, since they are the whole attempt's."""
    turn = next((turn for turn in result.turns or () if turn.turn_index == index), None)
    step = turn or result
    yield from _truth(describe_truth(step.ground_truth))
    yield from _context(step.retrieval_context)
    if with_verdicts and turn and (turn.tool_checks or turn.metric_results):
        verdict = tag("small", "", f"Turn {index + 1} of {len(result.steps)} ", badge(_turn_status(turn)))
        yield tag("div", "hd-turn", verdict, _tool_checks(turn.tool_checks), score_table(turn.metric_results))


def _skipped_turns(result: TestResult) -> Iterator[Block]:
    skipped = sum(turn.skipped for turn in result.turns or ())
    if skipped:
        yield notice(f"{formatting.count(skipped, 'later turn')} went unasked.")


def verdicts(result: TestResult) -> Iterator[Block]:
    """Show the whole attempt's tool checks and scores."""
    if result.tool_checks:
        yield heading("Expected tools")
        yield _tool_checks(result.tool_checks)
    if result.metric_results:
        yield heading("Scores", "the mean over turns" if result.turns else None)
        yield score_table(result.metric_results)
        for metric in result.metric_results:
            yield from rest_of("The whole reason", formatting.score_note(metric))


def _truth(text: str | None) -> Iterator[Block]:
    if text is not None:
        yield tag("div", "hd-message hd-truth", tag("small", "", "Ground truth"), prose(text))
        yield from rest_of("The whole ground truth", text)


def _context(chunks: Sequence[str]) -> Iterator[Block]:
    title = f"Retrieval context ({formatting.count(len(chunks), 'chunk')})"
    if sum(map(len, chunks)) > LARGE_RESULT:
        yield Folded(title, "\n\n".join(f"[{rank}] {chunk}" for rank, chunk in enumerate(chunks, 1)))
    elif chunks:
        listed = tag("ol", "", (tag("li", "", prose(chunk)) for chunk in chunks))
        yield details(title, listed, classes="hd-more hd-context", is_open=True)


def _turn_status(turn: TurnResult) -> str:
    if not turn.passed:
        if any(metric.error for metric in turn.metric_results):
            return "broken"
        return "failed"
    if turn.tool_checks or any(metric.can_fail and metric.passed for metric in turn.metric_results):
        return "passed"
    return "unchecked"


def _tool_call(call: ToolInvocation) -> Iterator[Block]:
    values: list[tuple[str, str, Any]] = [("Arguments", "", call.args)]
    if call.error:
        values.append(("Error", "hd-tool-error", call.error))
    else:
        values.append(("Result", "", call.result))
    parts = []
    folded = []
    for title, classes, value in values:
        length = len(json.dumps(value))
        if length > LARGE_RESULT:
            folded.append(Folded(f"{title} ({formatting.size(length)})", pretty(value)))
        else:
            parts.append(tag("div", classes, tag("small", "", title), code(pretty(value))))
    yield tag("div", "hd-tool", _tool_name(call), tag("div", "hd-tool-parts", parts))
    yield from folded


def _tool_name(call: ToolInvocation) -> Html:
    kind = "Tool call" if call.ran else "Tool call, not run"
    parts = [tag("small", "", kind), tag("strong", "", call.name)]
    if call.duration_ms is not None:
        parts.append(muted(formatting.duration(call.duration_ms)))
    return tag("div", "hd-tool-name", parts)


def _tool_checks(checks: Sequence[ToolCheck]) -> Html:
    if not checks:
        return Html()
    return tag("ul", "hd-checks", map(_tool_check, checks))


def _tool_check(check: ToolCheck) -> Html:
    verdict = badge("passed", "met") if check.met else badge("failed", "missed")
    reason = muted(formatting.one_line(check.reason or "", 500))
    return tag("li", "", verdict, tag("span", "", tag("code", "", check.expected), " ", reason))
