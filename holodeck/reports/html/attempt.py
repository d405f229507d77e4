"""One attempt in full: what was said and called, and how it was judged."""

from collections.abc import Iterator, Sequence

from holodeck.reports import formatting
from holodeck.reports.html.score_table import score_table
from holodeck.reports.html.tags import Child, Html, badge, chip, details, heading, muted, notice, tag
from holodeck.reports.html.values import LARGE_RESULT, LONG_TEXT, Block, Folded, code, prose, value_blocks
from holodeck.runs.reasons import reasons, scores_with_turns
from holodeck.runs.results import Flag, Message, Step, TestResult, ToolCheck, ToolInvocation, describe_truth

_TITLES = {"user": "User", "assistant": "Agent", "truth": "Ground truth"}
KNOWN_FAILURE = "known failure"
_REASON_SHOWN = 300
_HUGE_TEXT = 100_000


def attempt_header(result: TestResult, marks: Sequence[str] = ()) -> Iterator[Block]:
    """Show an attempt's outcome, why it did not pass, its flags and its retries. `marks` are extra labels."""
    title = tag("h2", "", formatting.one_line(result.case_id, 300))
    yield tag("header", "hd-attempt", badge(result.status), title, _labels(result, marks))
    why = reasons(result)
    if why:
        yield notice([prose(reason, _REASON_SHOWN) for reason in why], kind="error")
    if result.traceback:
        yield details("Traceback", code(result.traceback), is_open=True)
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
    if result.known_failure:
        texts.append(KNOWN_FAILURE)
    if result.cached:
        texts.append("cached")
    texts += [result.section, *result.tags]
    chips = [chip(text) for text in texts if text]
    if not chips:
        return None
    return tag("p", "hd-chips", chips)


def _flag(flag: Flag) -> Html:
    parts: list[Child] = [tag("strong", "", flag.name), chip(flag.kind)]
    if flag.turn_number:
        parts.insert(0, f"Turn {flag.turn_number}: ")
    if flag.message:
        parts.append(prose(flag.message, _REASON_SHOWN))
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
        files = None
        if message.files:
            files = tag("p", "hd-chips", muted("Attached"), map(chip, message.files))
        yield from _bubble(message.role, text, files)


def _bubble(kind: str, text: str, below: Html | None = None) -> Iterator[Block]:
    """A text of megabytes would slow the page down, so it is set aside until it is asked for."""
    title = _TITLES[kind]
    is_huge = len(text) > _HUGE_TEXT
    shown = f"{text[:LONG_TEXT]} …" if is_huge else text
    yield tag("div", f"hd-message hd-{kind}", tag("small", "", title), prose(shown), below)
    if is_huge:
        yield Folded(f"The whole text ({len(text):,} characters)", text)


def _end_of_turn(result: TestResult, index: int, *, with_verdicts: bool) -> Iterator[Block]:
    """A single question's checks are left to `verdicts`, since they are the whole attempt's."""
    steps = result.steps
    if not 0 <= index < len(steps):
        return
    step = steps[index]
    truth = describe_truth(step.ground_truth)
    if truth is not None:
        yield from _bubble("truth", truth)
    yield from _context(step.retrieval_context)
    if with_verdicts and step.turn_number:
        yield _turn_verdict(step, len(steps))


def _turn_verdict(turn: Step, turns: int) -> Html:
    label: list[Child] = [f"Turn {turn.turn_number} of {turns}"]
    if turn.status != "unchecked":
        label += [" ", badge(turn.status)]
    has_missed_a_tool = not all(check.met for check in turn.tool_checks)
    errors = None
    if turn.errors and (turn.broken_by or not has_missed_a_tool):  # A missed tool's error is among the checks.
        errors = notice([prose(error, _REASON_SHOWN) for error in turn.errors], kind="error")
    checks = [_tool_checks(turn.tool_checks), score_table(turn.metric_results)]
    return tag("div", "hd-turn", tag("small", "", label), errors, checks)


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
        yield score_table(scores_with_turns(result))


def _context(chunks: Sequence[str]) -> Iterator[Block]:
    title = f"Retrieval context ({formatting.count(len(chunks), 'chunk')})"
    if sum(map(len, chunks)) > LARGE_RESULT:
        yield Folded(title, "\n\n".join(f"[{rank}] {chunk}" for rank, chunk in enumerate(chunks, 1)))
    elif chunks:
        listed = tag("ol", "", (tag("li", "", prose(chunk)) for chunk in chunks))
        yield details(title, listed, classes="hd-more hd-context", is_open=True)


def _tool_call(call: ToolInvocation) -> Iterator[Block]:
    blocks = value_blocks("Arguments", call.shown_args)
    if call.error:
        blocks += value_blocks("Error", call.error, "hd-tool-error")
    if not call.error or (call.result is not None and str(call.shown_result) != call.error):
        blocks += value_blocks("Result", call.shown_result)
    shown = [block for block in blocks if isinstance(block, Html)]
    yield tag("div", "hd-tool", _tool_name(call), tag("div", "hd-tool-parts", shown))
    yield from (block for block in blocks if not isinstance(block, Html))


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
    reason = muted(check.reason or "")
    return tag("li", "", verdict, tag("span", "", tag("code", "", check.expected), " ", reason))
