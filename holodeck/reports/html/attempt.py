"""One attempt in full: what was said and called, and how it was judged."""

import json
from collections.abc import Iterator, Sequence

from holodeck.reports import formatting
from holodeck.reports.html.score_table import score_table
from holodeck.reports.html.tags import Html, badge, chip, heading, muted, notice, tag
from holodeck.reports.html.values import LARGE_RESULT, LONG_TEXT, Block, Folded, code, pretty, prose, rest_of
from holodeck.runs.results import Message, TestResult, ToolCheck, ToolInvocation, TurnResult, describe_truth


def attempt_header(result: TestResult, marks: Sequence[str] = ()) -> Iterator[Block]:
    labels = [chip(text) for text in (*marks, result.cached and "cached", result.section, *result.tags) if text]
    title = tag("h2", "", formatting.one_line(result.case_id, 300))
    about = tag("p", "hd-chips", labels) if labels else None
    yield tag("header", "hd-attempt", badge(result.status), title, about)
    if reasons := formatting.reasons(result):
        # An error is shown whole. A score's reason is, further down.
        lines = [
            text if index < len(result.errors) else formatting.one_line(text, 110) for index, text in enumerate(reasons)
        ]
        yield notice(map(prose, lines), kind="error")
    for error in result.errors:
        yield from rest_of("The whole error", error)
    if result.traceback:
        yield tag("details", "hd-more", tag("summary", "", "Traceback"), code(result.traceback[-LONG_TEXT:]), open="")
    for flag in result.flags:
        yield notice(
            None if flag.turn is None else f"Turn {flag.turn + 1}: ",
            tag("strong", "", flag.name),
            chip(flag.kind),
            " ",
            formatting.one_line(flag.message or "", 2000),
            kind="warning",
        )
    if result.unchecked:
        yield notice(
            "Nothing checked this answer, so it is in no pass rate. "
            "Give the case a check that applies to it, a threshold for its score, or expected tools."
        )
    if result.tries:
        earlier = [
            tag("li", "", f"{t.step}, after {formatting.duration(t.duration_ms)}: {t.error}") for t in result.tries
        ]
        title = tag("summary", "", f"Tried again {formatting.count(len(earlier), 'time')}")
        yield tag("details", "hd-more", title, tag("ul", "", earlier))


def conversation(
    result: TestResult, start: int, messages: Sequence[Message], *, with_verdicts: bool = True
) -> Iterator[Block]:
    """A stretch of the conversation. Each turn's ground truth, and its checks, follow its last message."""
    if result.earlier_messages and not start:
        given = [f"{message.role.capitalize()}: {message.content}" for message in result.earlier_messages]
        yield Folded(f"{formatting.count(len(given), 'earlier message')}, given by the case", "\n\n".join(given))
    for position, message in enumerate(messages, start):
        if message.role == "thinking":
            yield Folded("The model's thinking", message.content or "")
        elif message.role != "tool":
            who, text = "User" if message.role == "user" else "Agent", message.content or ""
            files = tag("p", "hd-chips", muted("Attached"), map(chip, message.files)) if message.files else None
            yield tag("div", f"hd-message hd-{message.role}", tag("small", "", who), prose(text), files)
            yield from rest_of("The whole message", text)
        elif message.tool_call in range(len(result.tool_invocations)):
            yield from _tool_call(result.tool_invocations[message.tool_call or 0])
        following = result.conversation[position + 1 : position + 2]
        if not following or following[0].turn != message.turn:
            turn = next((turn for turn in result.turns or () if turn.turn_index == message.turn), None)
            yield from _truth(describe_truth((turn or result).ground_truth))
            yield from _context((turn or result).retrieval_context)
            if with_verdicts and turn and (turn.tool_checks or turn.metric_results):
                verdict = tag(
                    "small", "", f"Turn {turn.turn_index + 1} of {len(result.steps)} ", badge(_turn_status(turn))
                )
                yield tag("div", "hd-turn", verdict, _tool_checks(turn.tool_checks), score_table(turn.metric_results))
            if not following and (skipped := sum(turn.skipped for turn in result.turns or ())):
                yield notice(f"{formatting.count(skipped, 'later turn')} went unasked.")


def verdicts(result: TestResult) -> Iterator[Block]:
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
        yield tag("details", "hd-more hd-context", tag("summary", "", title), listed, open="")


def _turn_status(turn: TurnResult) -> str:
    if turn.passed and not turn.tool_checks and not any(m.can_fail and m.passed for m in turn.metric_results):
        return "unchecked"
    return "passed" if turn.passed else "broken" if any(metric.error for metric in turn.metric_results) else "failed"


def _tool_call(call: ToolInvocation) -> Iterator[Block]:
    parts: list[Html] = []
    folded = []
    for title, value in (("Arguments", call.args), ("Error", call.error) if call.error else ("Result", call.result)):
        if (length := len(json.dumps(value))) > LARGE_RESULT:
            folded.append(Folded(f"{title} ({formatting.size(length)})", pretty(value)))
        else:
            classes = "hd-tool-error" if title == "Error" else ""
            parts.append(tag("div", classes, tag("small", "", title), code(pretty(value))))
    took = muted(formatting.duration(call.duration_ms)) if call.duration_ms is not None else None
    name = tag(
        "div",
        "hd-tool-name",
        tag("small", "", "Tool call" if call.ran else "Tool call, not run"),
        tag("strong", "", call.name),
        took,
    )
    yield tag("div", "hd-tool", name, tag("div", "hd-tool-parts", parts))
    yield from folded


def _tool_checks(checks: Sequence[ToolCheck]) -> Html:
    items = [
        tag(
            "li",
            "",
            badge("passed", "met") if check.met else badge("failed", "missed"),
            tag("span", "", tag("code", "", check.expected), " ", muted(formatting.one_line(check.reason or "", 500))),
        )
        for check in checks
    ]
    return tag("ul", "hd-checks", items) if items else Html()
