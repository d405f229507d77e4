"""Runs as terminal text. `click.echo` drops the colours when the output is not a terminal."""

import shutil
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from click import style, unstyle

from holodeck.analysis.comparison import Comparison
from holodeck.analysis.series import off_trend
from holodeck.analysis.settled import tone
from holodeck.reports import blame, formatting, retests, verdicts
from holodeck.reports.branches import off_trend_labels
from holodeck.reports.comparison import SHIFT_COLUMNS, ComparisonReport
from holodeck.runs.entry import RunEntry
from holodeck.runs.reasons import in_turn, reasons, reasons_of_step
from holodeck.runs.results import CUT_SHORT, Step, TestResult, describe_truth
from holodeck.runs.tally import Tally

MOST_FAILURES = 20
_MOST_LINES = 8
_COLOURS = {"passed": "green", "failed": "red", "broken": "magenta"}
_RUN_COLUMNS = ("Time (UTC)", "Prompt", "Model", "Cases", "Passed", "Failed", "Broken", "Pass rate", "Note")


def badge(status: str) -> str:
    """Return an outcome with its sign, in its colour."""
    return style(f"{formatting.SIGNS[status]} {status}", fg=_COLOURS.get(status), bold=True)


def failures(results: Sequence[TestResult], *, everything: bool) -> Iterator[str]:
    """Yield the lines that show the attempts which did not pass: the first few, or `everything`."""
    groups = _group_failures(results)
    shown = groups if everything else groups[:MOST_FAILURES]
    repeats = Counter(result.case_id for result in results)
    for group in shown:
        cases = dict.fromkeys(result.case_id for result in group)
        title = f"{badge(group[0].outcome)}  {style(formatting.names(cases), bold=True)}"
        attempts = sum(repeats[case] for case in cases)
        if attempts > len(cases):
            title += f"  ({len(group)} of {attempts} attempts)"
        yield title
        yield from _failure(group[0])
        yield ""
    hidden = sum(len(group) for group in groups[len(shown) :])
    if hidden:
        yield f"... and {hidden:,} more. See them all with --verbose or `holodeck test view`.\n"


def _group_failures(results: Sequence[TestResult]) -> list[list[TestResult]]:
    """An outage breaks every case in the same way, and saying so once is enough."""
    groups: dict[tuple[str, ...], list[TestResult]] = {}
    for result in results:
        if result.passed:
            continue
        key: tuple[str, ...] = (result.case_id, result.outcome)
        if result.broken_by in CUT_SHORT:
            key = tuple(reasons(result))
        groups.setdefault(key, []).append(result)
    return list(groups.values())


def _failure(result: TestResult) -> Iterator[str]:
    if result.broken_by in CUT_SHORT:
        for reason in reasons(result):
            yield from field("error", reason)
    else:
        for step in result.failing_steps:
            yield from _step(result, step)
        if result.turns:
            for reason in reasons_of_step(result, result):
                yield from field("why", reason)
    for flag in result.flags:
        yield from field("note", in_turn(flag.turn_number, flag.message or flag.name))


def _step(result: TestResult, step: Step) -> Iterator[str]:
    yield from exchange(step)
    for reason in reasons_of_step(result, step):
        yield from field("why", reason)


def exchange(step: Step) -> Iterator[str]:
    """Yield a turn's input, its ground truth and its answer."""
    label = f"turn {step.turn_number}" if step.turn_number else "input"
    yield from field(label, step.question)
    truth = describe_truth(step.ground_truth)
    answer = step.answer or "(empty)"
    if truth:
        yield from _side_by_side(truth, answer)
    else:
        yield from field("actual", answer)


def _width() -> int:
    return max(40, min(shutil.get_terminal_size((120, 24)).columns, 160)) - 14


def _wrapped(text: str, width: int) -> list[str]:
    lines = []
    for paragraph in formatting.visible(text[: width * _MOST_LINES * 2]).split("\n"):
        lines += textwrap.wrap(paragraph, width, break_on_hyphens=False) or [""]
    if len(lines) > _MOST_LINES:
        return [*lines[:_MOST_LINES], f"… ({len(text):,} characters in all)"]
    return lines


def field(label: str, text: str) -> Iterator[str]:
    """Yield a text beside its label, wrapped to the terminal and cut to a few lines."""
    for line in _wrapped(text, _width()):
        yield f"    {style(label.ljust(9), dim=True)} {line}"
        label = ""


def _side_by_side(expected: str, actual: str) -> Iterator[str]:
    """Two short texts are easiest to compare one above the other, and two long ones in columns."""
    half = _width() // 2 - 2
    if min(len(expected), len(actual)) <= _width() or half < 30 or not (expected + actual).isascii():
        yield from field("expected", expected)
        yield from field("actual", actual)
        return
    yield style(f"{'':14}{'expected':<{half}} | actual", dim=True)
    for left, right in zip_longest(_wrapped(expected, half), _wrapped(actual, half), fillvalue=""):
        yield f"{'':14}{left:<{half}} | {right}"


def summary(counts: Tally, wall_time_ms: int | None) -> Iterator[str]:
    """Yield the lines that end a run: its outcomes, pass rate, cost and mean scores."""
    outcomes = style(formatting.outcome_counts(counts), fg=_summary_colour(counts), bold=True)
    yield f"{outcomes} of {formatting.attempts(counts)} in {formatting.duration(wall_time_ms)}"
    yield f"Pass rate {formatting.percent(counts.pass_rate)} ({formatting.pass_rate_note(counts)})"
    if counts.tokens or counts.cost or counts.least_cost or counts.judge_cost or counts.user_cost or counts.cached:
        yield formatting.cost_line(counts)
    if counts.first_token_ms is not None:
        yield f"First token after {formatting.duration(counts.first_token_ms)} on average"
    if counts.scores:
        rows = [[f"  {formatting.one_line(name)}", *cells] for name, *cells in formatting.score_rows(counts)]
        yield "Scores"
        yield from table(rows, right={1})


def _summary_colour(counts: Tally) -> str:
    if counts.failed or counts.broken:
        return "red"
    if counts.unchecked:
        return "yellow"
    return "green"


def change(comparison: Comparison, labels: Mapping[str, str], most: int = 10) -> Iterator[str]:
    """Yield a comparison's verdict, and up to `most` names in each list of cases that moved."""
    yield from (formatting.one_line(note, 1000) for note in verdicts.scope_notes(comparison))
    if comparison.series:
        for name, part in comparison.series.items():
            yield from _verdict_and_cases(part, labels, most, f"{name}: ")
        yield verdicts.difference_sentence(comparison)
    else:
        yield from _verdict_and_cases(comparison, labels, most)
    for reason, cases in verdicts.not_compared(comparison).items():
        yield f"  not compared, {reason}: {formatting.names(cases, most)}"
    if comparison.renamed:
        yield f"  renamed, and compared by their content: {formatting.names(comparison.renamed, most)}"
    if comparison.confirmation:
        yield from retests.lines(comparison.confirmation, most)


def _verdict_and_cases(comparison: Comparison, labels: Mapping[str, str], most: int, title: str = "") -> Iterator[str]:
    colour = {"regressed": "red", "improved": "green"}.get(tone(comparison))
    yield style(formatting.one_line(title + verdicts.verdict_sentence(comparison), 1000), fg=colour, bold=bool(colour))
    if comparison.regressed or comparison.fixed or comparison.difference:
        yield verdicts.difference_sentence(comparison)
    for label, cases in (("regressed", comparison.regressed), ("fixed", comparison.fixed)):
        if cases:
            yield f"  {label}: {formatting.names(formatting.with_labels(cases, labels), most)}"


def comparison_report(report: ComparisonReport) -> Iterator[str]:
    """Yield the lines of `holodeck test compare`."""
    comparison = report.comparison
    setup = report.setup
    yield f"Base: {formatting.one_line(verdicts.side_name(comparison.base))}"
    yield f"New:  {formatting.one_line(verdicts.side_name(comparison.new))}\n"
    yield from change(comparison, report.labels, most=100)
    rows = [[formatting.one_line(cell) for cell in row] for row in report.shift_rows()]
    if rows:
        head = [style(title, bold=True) for title in SHIFT_COLUMNS]
        yield ""
        yield from table([head, *rows], right={1, 2, 3, 4})
    yield style("\nWhat changed", bold=True)
    yield from (f"  {formatting.one_line(note, 1000)}" for note in report.setup_notes())
    for key, before, after in setup.settings:
        yield "  " + formatting.one_line(f"{key}: {before or 'not set'} → {after or 'not set'}", 400)
    for line in blame.marked_diff(setup.prompt_diff, report.blame):
        yield style(f"  {formatting.visible(line)}", fg={"+": "green", "-": "red"}.get(line[:1]))
    if report.blame:
        yield ""
        yield from blame.lines(report.blame)
    if report.blame_command:
        yield f"\n{blame.ADVICE} {formatting.visible(report.blame_command)}"


def run_list(runs: Sequence[RunEntry]) -> Iterator[str]:
    """Yield a table of runs, with as many mean scores as fit the terminal."""
    notes = off_trend(runs)
    rows = [_run_row(run, notes.get(run.id)) for run in runs]
    lines = [list(_RUN_COLUMNS), *rows]
    if not any(row[-1] for row in rows):
        lines = [line[:-1] for line in lines]
    room = shutil.get_terminal_size((120, 24)).columns - max(map(_columns, table(lines, right=set())))
    end = _RUN_COLUMNS.index("Note")
    for name in dict.fromkeys(name for run in reversed(runs) for name in run.tally.scores):
        cells = [formatting.one_line(name, 20), *(_mean_score(run, name) for run in runs)]
        room -= 2 + max(map(_columns, cells))
        if room < 0:
            break
        for line, cell in zip(lines, cells, strict=True):
            line.insert(end, cell)
        end += 1
    head = [style(title, bold=True) for title in lines[0]]
    yield from table([head, *lines[1:]], right=set(range(3, end)))


def _run_row(run: RunEntry, note: str | None) -> list[str]:
    counts = run.tally
    return [
        formatting.when(run.created_at),
        formatting.one_line(run.prompt_version, 30),
        formatting.one_line(run.model, 40),
        *(f"{number:,}" for number in (counts.cases, counts.passed, counts.failed, counts.broken)),
        formatting.percent(counts.pass_rate),
        formatting.one_line(", ".join(filter(None, [run.label, *off_trend_labels(run, note)])), 40),
    ]


def _mean_score(run: RunEntry, name: str) -> str:
    if name not in run.tally.scores:
        return formatting.NOTHING
    return formatting.score(run.tally.scores[name].mean)


def table(rows: Sequence[Sequence[str]], right: set[int]) -> Iterator[str]:
    """Yield the rows in aligned columns. Those whose index is in `right` are aligned to the right."""
    widths = [max(_columns(cell) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = []
        for index, cell in enumerate(row):
            padding = " " * (widths[index] - _columns(cell))
            if index in right:
                cells.append(padding + cell)
            else:
                cells.append(cell + padding)
        yield "  ".join(cells).rstrip()


def _columns(cell: str) -> int:
    """How wide a terminal draws it: two columns for a Chinese character, none for an accent."""
    from rich.cells import cell_len

    return cell_len(unstyle(cell))
