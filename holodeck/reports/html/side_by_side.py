"""Two attempts at one case, beside each other: their steps, or their answers word by word."""

from collections.abc import Callable, Iterator, Sequence

from holodeck.analysis.differences import Spans, word_difference
from holodeck.analysis.divergence import Divergence, diverge
from holodeck.reports import formatting
from holodeck.reports.html.divergence import StepTable
from holodeck.reports.html.tags import Child, Html, badge, details, muted, tag
from holodeck.reports.html.values import LONG_TEXT, prose
from holodeck.runs.reasons import reasons
from holodeck.runs.results import CUT_SHORT, TestResult, describe_truth


def case_side_by_side(*sides: tuple[Child, TestResult | None]) -> Iterator[Html]:
    """Show two attempts at one case, between the question and the ground truth as far as they share those.

    If only one of them passed, and there are tool calls, their steps are aligned instead.
    """
    results = [result for _, result in sides if result]
    if [result.status == "passed" for result in results] in ([True, False], [False, True]):
        failing_first = results[1].status == "passed"
        passing, failing = (1, 0) if failing_first else (0, 1)
        divergence = diverge(results[passing], results[failing])
        if divergence and results[failing].status != "unchecked" and results[failing].broken_by != "evaluation":
            yield from steps_side_by_side(divergence, sides[passing][0], sides[failing][0], failing_first=failing_first)
            return
    if not _differ(_question, results):
        yield tag("div", "hd-message hd-user", tag("small", "", "User"), prose(_question(results[0])))
    yield answers_side_by_side(*sides)
    if _truth(results[0]) and not _differ(_truth, results):
        yield tag("div", "hd-message hd-truth", tag("small", "", "Ground truth"), prose(_truth(results[0])))


def steps_side_by_side(
    divergence: Divergence, passing_title: Child, failing_title: Child, *, failing_first: bool = False
) -> Iterator[Html]:
    """Show two attempts' aligned steps, and their answers, which start folded if the steps tell what went wrong."""
    yield StepTable(divergence, failing_first=failing_first).whole(passing_title, failing_title)
    sides = [(None, divergence.passing), (None, divergence.failing)]
    if divergence.passing.case_hash != divergence.failing.case_hash:
        yield tag("p", "", muted("The case, or one of its checks, was edited between these two attempts."))
    if failing_first:
        sides.reverse()
    is_open = not divergence.is_explained and len(divergence.failing.steps) == 1
    yield details("The answers, word by word", answers_side_by_side(*sides), is_open=is_open)


def answers_side_by_side(*sides: tuple[Child, TestResult | None]) -> Html:
    """Show two attempts at one case, each under its title, with the words that differ marked.

    If the case was edited in between, each has its own question or ground truth.
    """
    results = [result for _, result in sides if result]
    texts = [_answer_text(result) for _, result in sides]
    starts = [text[:LONG_TEXT] for text in texts]
    spans: Sequence[Spans] = [[(start, False)] for start in starts]
    if all(result and result.broken_by not in CUT_SHORT for _, result in sides):
        spans = word_difference(*starts)
    columns = []
    for (title, result), marked, mark in zip(sides, spans, ("del", "ins"), strict=True):
        parts: list[Child] = [tag("small", "", title)]
        if result and _differ(_question, results):
            parts.append(tag("div", "hd-edited", tag("small", "", "User"), prose(_question(result))))
        parts.append(_answer(result, marked, mark))
        if result and _differ(_truth, results):
            parts.append(tag("div", "hd-edited", tag("small", "", "Ground truth"), prose(_truth(result))))
        columns.append(tag("div", "hd-side", parts))
    return tag("div", "hd-sides", columns)


def _differ(text_of: Callable[[TestResult], str], results: Sequence[TestResult]) -> bool:
    return len(set(map(text_of, results))) > 1


def _question(result: TestResult) -> str:
    return "\n\n".join(step.question for step in result.steps)


def _truth(result: TestResult) -> str:
    truths = [describe_truth(step.ground_truth) for step in result.steps]
    return "\n\n".join(filter(None, truths))


def _answer_text(result: TestResult | None) -> str:
    if result is None:
        return ""
    return "\n\n".join(step.answer or "" for step in result.steps)


def _answer(result: TestResult | None, spans: Spans, mark: str) -> Iterator[Child]:
    if result is None:
        yield tag("p", "", muted("This side does not have the case."))
        return
    outcome = [badge(result.status)]
    calls = formatting.one_line(", ".join(result.tool_calls), 200)
    if calls:
        outcome.append(muted(f" called {calls}"))
    yield tag("p", "", outcome)
    text = [tag(mark, "", part) if differs else part for part, differs in spans if part]
    rest = _answer_text(result)[LONG_TEXT:]
    if rest:
        text.append(details(f"… {len(rest):,} more characters, not compared", rest, classes="hd-rest"))
    yield tag("div", "hd-text", text or muted("(no answer)"), dir="auto")
    for reason in reasons(result)[:2]:
        yield tag("p", "", tag("small", "", formatting.one_line(reason, 160)))
