"""A run as a Markdown report. What users and models wrote is escaped or fenced, so it stays text."""

import html
import json
import re
from collections.abc import Iterable, Iterator, Sequence, Sized

from holodeck.analysis.diagnosis import Diagnosis
from holodeck.analysis.failure_groups import FailureGroup
from holodeck.reports import causes, formatting, retests
from holodeck.runs.format import EvalRun, tally_of
from holodeck.runs.reasons import reasons, scores_with_turns
from holodeck.runs.results import MetricResult, Step, TestResult, ToolInvocation, TurnResult, describe_truth
from holodeck.runs.retests import Confirmation, Retest
from holodeck.runs.tally import Tally

# An underscore inside a word is plain text to Markdown, and names are full of them.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~$&#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+](?=[ -])|^/")
# GitHub finds mentions and references after it has dropped the backslashes. Only a zero-width space stops them.
_REFERENCE = re.compile(r"@(?=\S)|#(?=\d)|\bGH-(?=\d)|(?<!\w)[!%^](?=\d)", re.IGNORECASE)
_MOST_ROWS = 60
_LONGEST_REASON = 300


def text(value: str) -> str:
    """Escape a value as one line of plain text."""
    escaped = _SPECIAL.sub(r"\\\g<0>", " ".join(formatting.visible(value).split()))
    escaped = _REFERENCE.sub(r"\g<0>&#8203;", escaped)
    return re.sub(r"^(\d+)(?=[.)] )", r"\1\\", escaped)  # Or it would open a numbered list.


def fenced(value: str, language: str = "text") -> str:
    """Put a value in a code block whose fence it cannot close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", value)), default=0))
    return f"{fence}{language}\n{formatting.visible(value)}\n{fence}"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table, with the cells of its rows escaped."""
    lines = [head, ["---"] * len(head), *([text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def and_more(items: Sized, shown: int) -> Iterator[str]:
    """Count the items that a table left out, if there are any."""
    if len(items) > shown:
        yield f"And {len(items) - shown:,} more."


def markdown_findings(confirmation: Confirmation, most: int = _MOST_ROWS) -> Iterator[str]:
    """Yield what retests showed, for up to `most` cases."""
    findings = retests.in_order(confirmation)
    rows = [
        [formatting.one_line(each.case_id), retests.label(each), retests.evidence(each, confirmation)]
        for each in findings[:most]
    ]
    if rows:
        yield table(["Retested case", "Conclusion", "Evidence"], rows)
    yield from and_more(findings, most)
    yield text(" ".join(retests.notes(confirmation)))


def markdown_report(run: EvalRun, diagnosis: Diagnosis) -> str:
    """Return a run's report as Markdown."""
    return "\n\n".join(_report(run, diagnosis)) + "\n"


def _report(run: EvalRun, diagnosis: Diagnosis) -> Iterator[str]:
    report = run.report
    counts = tally_of(report)
    yield f"# Test Report: {text(report.agent_name)}"
    yield (
        f"- **Configuration:** {text(report.agent_config_path)}\n"
        f"- **Generated:** {text(report.timestamp)}\n"
        f"- **HoloDeck Version:** {text(report.holodeck_version)}"
    )
    yield "## Summary"
    left = report.summary.not_run
    if left:
        yield f"**Incomplete:** the run stopped after {counts.total:,} of {counts.total + left:,} cases."
    yield table(["Metric", "Value"], _summary_rows(counts))
    yield from map(text, formatting.retry_lines(report.results))
    if counts.scores:
        yield "### Average Metric Scores"
        yield table(["Metric", "Average Score", "Cases"], formatting.score_rows(counts))
    if run.metadata.confirmation:
        yield "### Retests"
        yield from markdown_findings(run.metadata.confirmation)
    yield from markdown_causes(diagnosis)
    yield "## Test Results"
    conclusions = retests.sentences(run.metadata.confirmation)
    retests_of = retests.by_case(run)
    last_attempts = {result.case_id: result for result in report.results}
    for result in report.results:
        case = result.case_id
        yield f"### Test: {text(formatting.attempt_name(result, counts.has_repeats))}"
        yield from _attempt(result)
        if case in retests_of and result is last_attempts[case]:
            yield from _retests(retests_of[case], conclusions.get(case))
    yield "## Report Summary"
    yield f"{formatting.outcome_counts(counts)} of {formatting.attempts(counts)}."


def markdown_causes(diagnosis: Diagnosis) -> Iterator[str]:
    """Yield a run's groups of failures as a table, and then its first differences and patterns."""
    groups = diagnosis.groups
    if groups:
        yield "### Failures by Cause"
        since = causes.baseline_note(diagnosis)
        if since:
            yield text(since)
        rows = [_group_row(group, diagnosis) for group in groups[:_MOST_ROWS]]
        yield table(["Cause", "Attempts", "Cases", "Would pass if this alone were fixed", "Example"], rows)
    yield from and_more(groups, _MOST_ROWS)
    if diagnosis.departures:
        yield "### First Differences"
        yield f"{text(causes.departures_note(diagnosis))}."
        rows = [
            [each.title, f"{len(each.attempts):,}", formatting.names(each.cases, 5)]
            for each in diagnosis.departures[:_MOST_ROWS]
        ]
        yield table(["Difference", "Attempts", "Cases"], rows)
    yield from and_more(diagnosis.departures, _MOST_ROWS)
    if diagnosis.patterns:
        yield "### Patterns"
        yield causes.PATTERN_NOTE
        yield "\n".join(f"- {text(causes.pattern_sentence(pattern))}" for pattern in diagnosis.patterns)
    advice = causes.next_step(diagnosis)
    if advice:
        yield advice


def _group_row(group: FailureGroup, diagnosis: Diagnosis) -> list[str]:
    change = causes.change_words(diagnosis.changes.get(group.key))
    name = causes.example_name(group.example, has_repeats=diagnosis.run.tally.has_repeats)
    return [
        f"{group.title} ({change})" if change else group.title,
        f"{len(group.attempts):,}",
        formatting.names(group.cases, 5),
        "unknown" if group.would_pass is None else f"{group.would_pass:,}",
        formatting.one_line(f"{name}: {causes.example_reason(group.example)}", _LONGEST_REASON),
    ]


def _summary_rows(counts: Tally) -> Iterator[list[str]]:
    yield ["Total Tests", str(counts.total)]
    yield ["Passed", str(counts.passed)]
    yield ["Failed", str(counts.failed + counts.broken)]
    if counts.broken:
        yield ["Of those, broken", str(counts.broken)]
    if counts.unchecked:
        yield ["Unchecked", str(counts.unchecked)]
    yield ["Pass Rate", formatting.pass_rate(counts)]
    cost = formatting.cost_in_words(counts)
    if counts.retests and counts.cost:
        cost += f" ({formatting.retest_share(counts)})"
    yield ["Cost", cost]
    yield ["Total Duration", formatting.duration(counts.time_ms)]
    if counts.first_token_ms is not None:
        yield ["Mean Time to First Token", formatting.duration(counts.first_token_ms)]


def _retests(named: Sequence[tuple[str, Retest]], conclusion: str | None) -> Iterator[str]:
    yield "#### Retests"
    if conclusion:
        yield text(conclusion)
    for name, retest in named:
        status = retest.result.status
        title = html.escape(formatting.one_line(f"{formatting.SIGNS[status]} {status}: {name}"))
        yield f"<details><summary>{title}</summary>"
        yield from _attempt(retest.result)
        yield "</details>"


def _attempt(result: TestResult) -> Iterator[str]:
    status = _status(result)
    if result.known_failure:
        status += " (known failure)"
    if result.cached:
        status += " (cached)"
    yield status
    for reason in reasons(result):
        yield f"**Why:** {text(formatting.one_line(reason, _LONGEST_REASON))}"
    yield "**Input:**"
    yield fenced(result.test_input)
    yield f"**Execution Time:** {formatting.duration(result.execution_time_ms)}"
    if result.first_token_ms is not None:
        yield f"**Time to First Token:** {formatting.duration(result.first_token_ms)}"
    sections = {"Processed Files": list(_files(result))}
    if result.turns:
        sections["Evaluation Metrics"] = list(_scores(scores_with_turns(result)))
        sections["Turns"] = [block for turn in result.turns for block in _turn(turn)]
    else:
        sections |= _sections(result)
    yield from _titled(sections, "#### {}")


def _status(step: Step) -> str:
    return f"**Status:** {formatting.SIGNS[step.status]} {step.status.upper()}"


def _turn(turn: TurnResult) -> Iterator[str]:
    yield f"##### Turn {turn.turn_number}"
    if turn.status != "unchecked":
        yield _status(turn)
    yield fenced(turn.input)
    if turn.skipped:
        yield "Not asked, because an earlier turn broke."
    else:
        yield from _titled(_sections(turn), "**{}**")


def _titled(sections: dict[str, list[str]], title_form: str) -> Iterator[str]:
    for title, blocks in sections.items():
        if blocks:
            yield title_form.format(title)
            yield from blocks


def _sections(step: Step) -> dict[str, list[str]]:
    return {
        "Agent Response": list(_response(step)),
        "Tool Usage": list(_tools(step)),
        "Evaluation Metrics": list(_scores(step.metric_results)),
        "Ground Truth Comparison": list(_ground_truth(step)),
        "Errors": [fenced(error) for error in step.errors],
    }


def _files(result: TestResult) -> Iterator[str]:
    for file in result.processed_files:
        metadata = file.get("metadata")
        if isinstance(metadata, dict):
            place = metadata.get("path") or metadata.get("url")
            yield f"- {text(str(place))}"


def _response(step: Step) -> Iterator[str]:
    if step.answer is not None:
        yield fenced(step.answer)


def _ground_truth(step: Step) -> Iterator[str]:
    truth = describe_truth(step.ground_truth)
    if truth:
        yield from ["Expected:", fenced(truth), "Actual:", fenced(step.answer or "")]


def _call_row(call: ToolInvocation) -> list[str]:
    arguments = call.written_args or json.dumps(call.args, ensure_ascii=False)
    return [call.name, arguments, formatting.one_line(call.error or str(call.shown_result))]


def _tools(step: Step) -> Iterator[str]:
    if step.tool_invocations:
        yield table(["Called", "Arguments", "Result"], [_call_row(call) for call in step.tool_invocations])
    if step.tool_checks:
        checks = [[check.expected, "✓ met" if check.met else f"✗ {check.reason}"] for check in step.tool_checks]
        yield table(["Expected", "Status"], checks)


def _scores(metrics: Sequence[MetricResult]) -> Iterator[str]:
    if not metrics:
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
            for metric in metrics
        ),
    )
    notes = [(metric.metric_name, formatting.score_note(metric)) for metric in metrics]
    lines = [f"- **{text(name)}:** {text(note)}" for name, note in notes if note]
    if lines:
        yield "\n".join(lines)
