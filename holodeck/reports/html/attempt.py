"""How one attempt went, and how it was judged."""

from collections.abc import Iterator, Sequence

from holodeck.analysis.wrong_calls import wrong_calls
from holodeck.reports import formatting
from holodeck.reports.html.reader import Reader
from holodeck.reports.html.score_table import score_table
from holodeck.reports.html.tags import Child, Html, badge, chip, details, heading, muted, notice, tag
from holodeck.reports.html.values import Block, code, prose
from holodeck.reports.html.wrong_calls import wrong_call
from holodeck.reports.span_texts import gap_lines
from holodeck.runs.failures import failures_of
from holodeck.runs.reasons import reasons_for, scores_with_turns
from holodeck.runs.results import Flag, TestResult, ToolCheck

KNOWN_FAILURE = "known failure"
REASON_SHOWN = 300
_LONG_EXPECTATION = 160
"""A longer one is folded below its reason, which it would bury."""
_UNMET: dict[str | None, str] = {
    "forbidden_tool": "forbidden",
    "tool_order": "out of order",
    "max_tool_calls": "too many",
}
_MOST_WRONG_CALLS = 3
_SHORT_TRACEBACK = 1000
"""In characters. A framework's longer one would push the conversation off the screen."""


def attempt_header(result: TestResult, marks: Sequence[str], reader: Reader) -> Iterator[Block]:
    """Show an attempt's outcome, why it did not pass, and its gaps, flags and retries. `marks` are extra labels."""
    title = tag("h2", "", formatting.one_line(result.case_id, 300))
    yield tag("header", "hd-attempt", badge(result.status), title, _labels(result, marks))
    yield from _why(result, reader)
    if result.traceback:
        yield details("Traceback", code(result.traceback), is_open=len(result.traceback) <= _SHORT_TRACEBACK)
    for gap in gap_lines(result):
        yield notice(prose(gap, REASON_SHOWN), kind="warning")
    yield from map(_flag, result.flags)
    if result.unchecked:
        yield notice(
            "Nothing checked this answer, so it does not count in the pass rate. "
            "Give the case a check that applies to it, a threshold for its score, or expected tools."
        )
    if result.tries:
        earlier = [
            tag("li", "", f"{t.step}, after {formatting.duration(t.duration_ms)}: {t.error}") for t in result.tries
        ]
        yield details(f"Tried again {formatting.count(len(earlier), 'time')}", tag("ul", "", earlier))


def _why(result: TestResult, reader: Reader) -> Iterator[Html]:
    """A call with a wrong argument is shown beside what was expected, and any other reason as text."""
    calls = wrong_calls(result)
    shown = {call.check.tool_call for call in calls}
    others = [
        failure
        for failure in failures_of(result)
        if not (failure.kind in ("wrong_argument", "forbidden_tool") and failure.tool_call in shown)
    ]
    if others:
        texts = [_with_short_expectation(reason, result) for reason in reasons_for(others)]
        yield notice([prose(text, REASON_SHOWN) for text in texts], kind="error")
    boxes = [wrong_call(call, reader) for call in calls]
    yield from boxes[:_MOST_WRONG_CALLS]
    if boxes[_MOST_WRONG_CALLS:]:
        title = formatting.count(len(boxes) - _MOST_WRONG_CALLS, "more wrong call")
        yield details(title, tag("div", "hd-stack", boxes[_MOST_WRONG_CALLS:]))


def _with_short_expectation(reason: str, result: TestResult) -> str:
    """The whole of it is among the expected tools."""
    for check in (check for step in result.steps for check in step.tool_checks if not check.met):
        if len(check.expected) > _LONG_EXPECTATION:
            reason = reason.replace(check.expected, f"{formatting.one_line(check.expected, 60)})")
    return reason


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
        parts.append(prose(flag.message, REASON_SHOWN))
    return notice(parts, kind="warning")


def verdicts(result: TestResult) -> Iterator[Block]:
    """Show the whole attempt's tool checks and scores."""
    if result.tool_checks:
        yield heading("Tool checks")
        yield tool_checks(result.tool_checks)
    if result.metric_results:
        has_means = result.turns and not all(score.whole_conversation for score in result.metric_results)
        yield heading("Scores", "the mean over turns" if has_means else None)
        yield score_table(scores_with_turns(result))


def tool_checks(checks: Sequence[ToolCheck]) -> Html:
    """Show which checks of the tool calls were met."""
    if not checks:
        return Html()
    return tag("ul", "hd-checks", map(_tool_check, checks))


def _tool_check(check: ToolCheck) -> Html:
    verdict = badge("passed", "met") if check.met else badge("failed", _UNMET.get(check.problem, "missed"))
    expected = tag("code", "", check.expected)
    if check.reason and len(check.expected) > _LONG_EXPECTATION:
        parts = [prose(check.reason, REASON_SHOWN), details(formatting.one_line(check.expected, 60), expected)]
        return tag("li", "", verdict, tag("div", "", parts))
    return tag("li", "", verdict, tag("span", "", expected, " ", muted(check.reason or "")))
