"""A run as a Markdown report. What users and models wrote is escaped or fenced, so it stays text."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from holodeck.reports import formatting, verdicts
from holodeck.reports.comparison import SHIFT_COLUMNS, ComparisonReport
from holodeck.runs.format import TestReport
from holodeck.runs.results import TestResult, TurnResult, describe_truth
from holodeck.runs.tally import tally

# An underscore inside a word is plain text to Markdown, and names are full of them.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~$&#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+](?=[ -])")


def text(value: str) -> str:
    escaped = _SPECIAL.sub(r"\\\g<0>", " ".join(formatting.visible(value).split()))
    return re.sub(r"^(\d+)(?=[.)] )", r"\1\\", escaped)  # Or it would open a numbered list.


def fenced(value: str, language: str = "text") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", value)), default=0))
    return f"{fence}{language}\n{formatting.visible(value)}\n{fence}"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *([text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown_comparison(report: ComparisonReport) -> str:
    """Sized for a comment on a pull request."""
    comparison, setup = report.comparison, report.setup
    sign = verdicts.SIGNS.get(comparison.verdict, "")
    parts = [
        f"### {sign}{text(comparison.new.last.agent_name)}: {comparison.verdict}",
        *map(text, verdicts.scope_notes(comparison)),
        f"{text(verdicts.verdict_sentence(comparison))} {text(verdicts.difference_sentence(comparison))}",
        f"- **Base:** {text(verdicts.side_name(comparison.base))}\n"
        f"- **New:** {text(verdicts.side_name(comparison.new))}",
    ]
    lists = {"Regressed": comparison.regressed, "Fixed": comparison.fixed}
    lists |= {f"Not compared, {reason}": cases for reason, cases in verdicts.not_compared(comparison).items()}
    for title, cases in lists.items():
        marked = [f"{case} (flaky)" if case in report.flaky else case for case in cases]
        parts += [f"**{title}:** {text(formatting.names(marked, 50))}"] if cases else []
    if rows := report.shift_rows():
        parts.append(table(SHIFT_COLUMNS, rows[:60]))
    parts += ["#### What changed", *map(text, report.setup_notes())]
    if setup.settings:
        rows = [
            [key, *(formatting.one_line(value or "not set") for value in values)]
            for key, *values in setup.settings[:60]
        ]
        parts.append(table(["Setting", "Base", "New"], rows))
    if diff := "\n".join(setup.prompt_diff):
        parts.append(fenced(diff if len(diff) < 20_000 else f"{diff[:20_000]}\n…", "diff"))
    return "\n\n".join(parts) + "\n"


def markdown_report(report: TestReport) -> str:
    return "\n\n".join(_report(report)) + "\n"


def _report(report: TestReport) -> Iterator[str]:
    counts = tally(report.results)
    yield f"# Test Report: {text(report.agent_name)}"
    yield (
        f"- **Configuration:** {text(report.agent_config_path)}\n"
        f"- **Generated:** {text(report.timestamp)}\n"
        f"- **HoloDeck Version:** {text(report.holodeck_version)}"
    )
    yield "## Summary"
    if left := report.summary.not_run:
        yield f"**Incomplete:** the run stopped after {counts.total:,} of {counts.total + left:,} cases."
    yield table(
        ["Metric", "Value"],
        [
            ["Total Tests", str(counts.total)],
            ["Passed", str(counts.passed)],
            ["Failed", str(counts.failed + counts.broken)],
            *([["Of those, broken", str(counts.broken)]] if counts.broken else []),
            *([["Unchecked", str(counts.unchecked)]] if counts.unchecked else []),
            ["Pass Rate", formatting.percent(counts.pass_rate)],
            ["Cost", formatting.money(counts.cost)],
            ["Total Duration", formatting.duration(counts.time_ms)],
        ],
    )
    yield from map(text, formatting.retry_lines(report.results))
    if counts.scores:
        yield "### Average Metric Scores"
        rows = [
            [name, formatting.score(score.mean), formatting.scored_counts(score)]
            for name, score in counts.scores.items()
        ]
        yield table(["Metric", "Average Score", "Cases"], rows)
    yield "## Test Results"
    for result in report.results:
        yield from _case(result, counts.has_repeats)
    yield "## Report Summary"
    yield f"{formatting.outcome_counts(counts)} of {formatting.attempts(counts)}."


def _case(result: TestResult, has_repeats: bool) -> Iterator[str]:
    status = result.status
    yield f"### Test: {text(formatting.attempt_name(result, has_repeats))}"
    yield f"**Status:** {formatting.SIGNS[status]} {status.upper()}{' (cached)' if result.cached else ''}"
    yield "**Input:**"
    yield fenced(result.test_input)
    yield f"**Execution Time:** {formatting.duration(result.execution_time_ms)}"
    for title, blocks in _parts(result).items():
        if blocks:
            yield f"#### {title}"
            yield from blocks
    if result.turns:
        yield "#### Turns"
    for turn in result.turns or ():
        yield f"##### Turn {turn.turn_index}"
        yield fenced(turn.input)
        if turn.skipped:
            yield "Not asked, because an earlier turn broke."
        for title, blocks in _parts(turn).items():
            if blocks:
                yield f"**{title}**"
                yield from blocks


def _parts(step: TestResult | TurnResult) -> dict[str, list[str]]:
    answer, truth = step.answer, describe_truth(step.ground_truth)
    files = [file.get("metadata") for file in step.processed_files] if isinstance(step, TestResult) else []
    places = [file.get("path") or file.get("url") for file in files if isinstance(file, dict)]
    return {
        "Processed Files": [f"- {text(str(place))}" for place in places],
        "Agent Response": [] if answer is None else [fenced(answer)],
        "Tool Usage": list(_tools(step)),
        "Evaluation Metrics": list(_scores(step)),
        "Ground Truth Comparison": (["Expected:", fenced(truth), "Actual:", fenced(answer or "")] if truth else []),
        "Errors": [fenced(error) for error in step.errors],
    }


def _tools(step: TestResult | TurnResult) -> Iterator[str]:
    if step.tool_invocations:
        calls = [
            [call.name, json.dumps(call.args, ensure_ascii=False), formatting.one_line(call.error or str(call.result))]
            for call in step.tool_invocations
        ]
        yield table(["Called", "Arguments", "Result"], calls)
    if step.tool_checks:
        checks = [[check.expected, "✓ met" if check.met else f"✗ {check.reason}"] for check in step.tool_checks]
        yield table(["Expected", "Status"], checks)


def _scores(step: TestResult | TurnResult) -> Iterator[str]:
    if not step.metric_results:
        return
    yield table(
        ["Metric", "Score", "Threshold", "Status", "Model", "Time"],
        (
            [
                metric.metric_name,
                formatting.score(metric.score),
                formatting.score(metric.threshold),
                formatting.score_status(metric),
                metric.model_used or formatting.NOTHING,
                formatting.duration(metric.evaluation_time_ms),
            ]
            for metric in step.metric_results
        ),
    )
    notes = [(metric.metric_name, note) for metric in step.metric_results if (note := formatting.score_note(metric))]
    if notes:
        yield "\n".join(f"- **{text(name)}:** {text(note)}" for name, note in notes)
