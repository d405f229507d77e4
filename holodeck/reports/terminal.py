"""Runs as terminal text. `click.echo` drops the colours when the output is not a terminal."""

import shutil
import textwrap
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from click import style, unstyle

from holodeck.analysis.comparison import Comparison
from holodeck.analysis.series import off_trend
from holodeck.reports import formatting, verdicts
from holodeck.reports.comparison import SHIFT_COLUMNS, ComparisonReport
from holodeck.runs.entry import RunEntry
from holodeck.runs.results import TestResult, TurnResult, describe_truth
from holodeck.runs.tally import Tally

MOST_FAILURES = 20
_MOST_LINES = 8
_COLOURS = {"passed": "green", "failed": "red", "broken": "magenta"}


def badge(status: str) -> str:
    return style(f"{formatting.SIGNS[status]} {status}", fg=_COLOURS.get(status), bold=True)


def failures(results: Sequence[TestResult], *, everything: bool) -> Iterator[str]:
    # An outage breaks every case in the same way, and saying so once is enough.
    groups: dict[object, list[TestResult]] = {}
    repeats = Counter(result.case_id for result in results)
    for result in results:
        if not result.passed:
            key = tuple(result.errors) if result.broken_by == "agent" else (result.case_id, result.outcome)
            groups.setdefault(key, []).append(result)
    shown = list(groups.values())[: None if everything else MOST_FAILURES]
    for group in shown:
        cases = dict.fromkeys(result.case_id for result in group)
        made = sum(repeats[case] for case in cases)
        often = f"  ({len(group)} of {made} attempts)" if made > len(cases) else ""
        yield f"{badge(group[0].outcome)}  {style(formatting.names(cases), bold=True)}{often}"
        if group[0].broken_by == "agent":
            for error in group[0].errors:
                yield from _field("error", error)
        else:
            for step in group[0].steps:
                if not step.passed:
                    yield from _step(step)
        yield from (line for flag in group[0].flags for line in _field("note", flag.message or flag.name))
        yield ""
    if hidden := sum(map(len, groups.values())) - sum(map(len, shown)):
        yield f"... and {hidden:,} more. See them all with --verbose or `holodeck test view`.\n"


def _step(step: TestResult | TurnResult) -> Iterator[str]:
    if isinstance(step, TurnResult) and step.skipped:
        return
    yield from _field(f"turn {step.turn_index}" if isinstance(step, TurnResult) else "input", step.asked)
    if truth := describe_truth(step.ground_truth):
        yield from _side_by_side(truth, step.answer or "(empty)")
    else:
        yield from _field("actual", step.answer or "(empty)")
    for error in step.errors:
        yield from _field("why", error)
    for metric in step.metric_results:
        if metric.error:
            yield from _field("why", f"{metric.metric_name} broke: {metric.error}")
        elif metric.passed is False:
            yield from _field("why", formatting.shortfall(metric))


def _width() -> int:
    return max(40, min(shutil.get_terminal_size((120, 24)).columns, 160)) - 14


def _wrapped(text: str, width: int) -> list[str]:
    paragraphs = formatting.visible(text[: width * _MOST_LINES * 2]).split("\n")
    lines = [
        line for paragraph in paragraphs for line in textwrap.wrap(paragraph, width, break_on_hyphens=False) or [""]
    ]
    return lines if len(lines) <= _MOST_LINES else [*lines[:_MOST_LINES], f"… ({len(text):,} characters in all)"]


def _field(label: str, text: str) -> Iterator[str]:
    for index, line in enumerate(_wrapped(text, _width())):
        yield f"    {style(f'{label if not index else str():<9}', dim=True)} {line}"


def _side_by_side(expected: str, actual: str) -> Iterator[str]:
    """Two short texts are easiest to compare one above the other, and two long ones in columns."""
    half = _width() // 2 - 2
    if min(len(expected), len(actual)) <= _width() or half < 30 or not (expected + actual).isascii():
        yield from _field("expected", expected)
        yield from _field("actual", actual)
        return
    yield style(f"{'':14}{'expected':<{half}} | actual", dim=True)
    for left, right in zip_longest(_wrapped(expected, half), _wrapped(actual, half), fillvalue=""):
        yield f"{'':14}{left:<{half}} | {right}"


def summary(counts: Tally, wall_time_ms: int | None) -> Iterator[str]:
    colour = "red" if counts.failed or counts.broken else "yellow" if counts.unchecked else "green"
    yield (
        f"{style(formatting.outcome_counts(counts), fg=colour, bold=True)} of {formatting.attempts(counts)}"
        f" in {formatting.duration(wall_time_ms)}"
    )
    yield f"Pass rate {formatting.percent(counts.pass_rate)} ({formatting.pass_rate_note(counts)})"
    if counts.tokens or counts.cost or counts.judge_cost or counts.cached:
        yield formatting.cost_line(counts)
    rows = [
        [f"  {formatting.one_line(name)}", formatting.score(s.mean), formatting.scored_counts(s)]
        for name, s in counts.scores.items()
    ]
    yield from ["Scores", *table(rows, right={1})] if rows else ()


def change(comparison: Comparison, flaky: Collection[str] = (), most: int = 10) -> Iterator[str]:
    colour = {"regressed": "red", "improved": "green"}.get(comparison.verdict)
    yield from (formatting.one_line(note, 1000) for note in verdicts.scope_notes(comparison))
    yield style(formatting.one_line(verdicts.verdict_sentence(comparison), 1000), fg=colour, bold=bool(colour))
    if comparison.regressed or comparison.fixed or comparison.difference:
        yield verdicts.difference_sentence(comparison)
    for label, cases in (("regressed", comparison.regressed), ("fixed", comparison.fixed)):
        if cases:
            yield f"  {label}: {formatting.names([f'{case} (flaky)' if case in flaky else case for case in cases], most)}"
    for reason, cases in verdicts.not_compared(comparison).items():
        yield f"  not compared, {reason}: {formatting.names(cases, most)}"


def comparison_report(report: ComparisonReport) -> Iterator[str]:
    comparison, setup = report.comparison, report.setup
    yield f"Base: {formatting.one_line(verdicts.side_name(comparison.base))}"
    yield f"New:  {formatting.one_line(verdicts.side_name(comparison.new))}\n"
    yield from change(comparison, report.flaky, most=100)
    if rows := report.shift_rows():
        head = [style(title, bold=True) for title in SHIFT_COLUMNS]
        yield from [
            "",
            *table([head, *([formatting.one_line(cell) for cell in row] for row in rows)], right={1, 2, 3, 4}),
        ]
    yield style("\nWhat changed", bold=True)
    yield from (f"  {line}" for line in report.setup_notes())
    for key, before, after in setup.settings:
        yield "  " + formatting.one_line(f"{key}: {before or 'not set'} → {after or 'not set'}", 400)
    for line in setup.prompt_diff:
        yield style(f"  {formatting.visible(line)}", fg={"+": "green", "-": "red"}.get(line[:1]))


def run_list(runs: Sequence[RunEntry]) -> Iterator[str]:
    notes = off_trend(runs)
    head = ["Time (UTC)", "Prompt", "Model", "Cases", "Passed", "Failed", "Broken", "Pass rate", "Note"]
    rows = [
        [
            formatting.when(run.created_at),
            formatting.one_line(run.prompt_version, 30),
            formatting.one_line(run.model, 40),
            *(f"{number:,}" for number in (run.tally.cases, run.tally.passed, run.tally.failed, run.tally.broken)),
            formatting.percent(run.tally.pass_rate),
            formatting.one_line(", ".join(filter(None, [run.label, notes.get(run.id)])), 40),
        ]
        for run in runs
    ]
    lines = [head, *rows] if any(row[-1] for row in rows) else [row[:-1] for row in [head, *rows]]
    room = shutil.get_terminal_size((120, 24)).columns - max(map(_columns, table(lines, right=set())))
    end = head.index("Note")
    for name in dict.fromkeys(name for run in reversed(runs) for name in run.tally.scores):
        means = [run.tally.scores[name].mean if name in run.tally.scores else None for run in runs]
        cells = [formatting.one_line(name, 20), *map(formatting.score, means)]
        if (room := room - 2 - max(map(_columns, cells))) < 0:
            break
        for line, cell in zip(lines, cells, strict=True):
            line.insert(end, cell)
        end += 1
    yield from table([[style(title, bold=True) for title in lines[0]], *lines[1:]], right=set(range(3, end)))


def table(rows: Sequence[Sequence[str]], right: set[int]) -> Iterator[str]:
    widths = [max(_columns(cell) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        pads = [" " * (width - _columns(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [pads[index] + cell if index in right else cell + pads[index] for index, cell in enumerate(row)]
        yield "  ".join(cells).rstrip()


def _columns(cell: str) -> int:
    """How wide a terminal draws it: two columns for a Chinese character, none for an accent."""
    from rich.cells import cell_len

    return cell_len(unstyle(cell))


def tile_lines(board: dict[str, Any]) -> Iterator[str]:
    """A line for each tile. The whole of its data is in the JSON."""
    rows = [[formatting.one_line(tile["title"], 50), formatting.one_line(_gist(tile), 110)] for tile in board["tiles"]]
    yield from [f"{formatting.count(board['runs'], 'complete run')} in range", *table(rows, right=set())]


def _gist(tile: dict[str, Any]) -> str:
    if (data := tile["data"]) is None:
        return str(tile["message"])
    unit = data.get("unit")
    match tile["view"]:
        case "number":
            return formatting.amount(data["value"], unit)
        case "lines":
            return ", ".join(
                f"{each['name']} {formatting.amount(each['points'][-1]['value'], unit)}" for each in data["series"]
            )
        case "bars" | "run":
            counts = (data["runs"][-1] if "runs" in data else data)["counts"]
            return ", ".join(f"{count:,} {name}" for name, count in counts.items())
        case "table":
            unit = data["columns"][0]["unit"]
            return ", ".join(
                f"{row['name']} {formatting.amount(row['cells'][0]['value'], unit)}" for row in data["rows"]
            )
        case "grid":
            return f"{formatting.count(len(data['rows']), 'case')} in {formatting.count(len(data['runs']), 'run')}"
    listed = data.get("items") or data.get("points") or data.get("links") or ()
    named = ", ".join(item.get("name") or item.get("case") or item.get("label", "") for item in listed)
    return named or str(data.get("value", data.get("markdown", data.get("count"))))
