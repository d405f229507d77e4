"""The table of runs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from holodeck.analysis.comparison import Comparison
from holodeck.config.prompt import NO_PROMPT
from holodeck.reports import formatting, verdicts
from holodeck.reports.branches import off_trend_labels
from holodeck.reports.html.overview import compare_href
from holodeck.reports.html.tags import Child, Html, Linker, chip, link, muted, table, tag
from holodeck.reports.run_names import shorten
from holodeck.runs.entry import RunEntry

_MOST_SCORES = 3
_ARROWS = {"descending": " ↓", "ascending": " ↑"}


class RunRow(NamedTuple):
    """What the table shows of one run."""

    run: RunEntry
    since: Comparison | None
    """With the run that it follows."""
    note: str | None
    """Why it is off the trend."""


class _Column(NamedTuple):
    title: str
    cell: Callable[[RunRow, Linker], Child]
    order: str | None = None
    """A key of RUN_ORDERS, if its header sorts the table."""
    classes: str = ""


def run_table(rows: Sequence[RunRow], models: Mapping[str, str], by: str, descending: bool, href: Linker) -> Html:
    """Show runs in a table whose headers sort it. A column that would be empty is left out.

    `models` has a short name for each model, which tells it from those on other pages too.
    """
    columns = _columns(rows, models)
    orders: dict[str | None, str] = {by: "descending" if descending else "ascending"}
    head = [_column_head(column, orders.get(column.order), href) for column in columns]
    body = []
    for row in rows:
        cells = [tag("td", column.classes, column.cell(row, href)) for column in columns]
        body.append(tag("tr", "", cells, data_run=row.run.id))
    return table(head, body, "hd-runs")


def _columns(rows: Sequence[RunRow], models: Mapping[str, str]) -> list[_Column]:
    runs = [row.run for row in rows]
    columns = [_Column("Time (UTC)", _time, "time"), _Column("Pass rate", _pass_rate, "pass_rate", "hd-narrow")]
    if any(_change_in_series(row) is not None for row in rows):
        columns.append(_Column("Change", _change, None, "hd-number hd-kept"))
    columns += [
        _Column("Cases", _cases, "total", "hd-number"),
        _Column("Failed", partial(_outcome_count, "failed"), "failed", "hd-number"),
        _Column("Broken", partial(_outcome_count, "broken"), "broken", "hd-number"),
    ]
    scored = dict.fromkeys(name for run in runs for name, score in run.tally.scores.items() if score.n)
    names = list(scored)[:_MOST_SCORES]
    titles = shorten(names, 18)
    columns += [_Column(titles[name], partial(_score, name), None, "hd-number") for name in names]
    if any(run.tally.cost is not None or run.tally.least_cost for run in runs):
        columns.append(_Column("Cost", _cost, "cost", "hd-number"))
    if any(run.prompt_version != NO_PROMPT for run in runs):
        columns.append(_Column("Prompt", _version, "version", "hd-narrow"))
    columns.append(_Column("Model", partial(_model, models), "model"))
    return columns


def _column_head(column: _Column, order: str | None, href: Linker) -> Html:
    if column.order is None:
        return tag("th", column.classes, column.title, scope="col")
    next_sort = f"-{column.order}"
    if order == "descending":
        next_sort = column.order
    sorter = link(href("Summary", sort=next_sort, page=None), column.title, _ARROWS.get(order or ""))
    return tag("th", column.classes, sorter, scope="col", aria_sort=order)


def _opener(row: RunRow, href: Linker, *content: Child, outcome: str | None = None) -> Html:
    # One stop a row for the keyboard: the time.
    return link(href("Explorer", run=row.run.id, outcome=outcome), content, classes="hd-plain", tabindex="-1")


def _time(row: RunRow, href: Linker) -> Child:
    run = row.run
    labels = [chip(text) for text in (run.label, *off_trend_labels(run, row.note)) if text]
    if run.rescored_from:
        labels.append(chip("rescored"))
    if run.passed_gate is False:
        labels.append(tag("span", "hd-chip hd-gate", f"{formatting.SIGNS['failed']} gate failed"))
    return [link(href("Explorer", run=run.id), formatting.when(run.created_at), data_hd_row=""), labels]


def _pass_rate(row: RunRow, href: Linker) -> Child:
    counts = row.run.tally
    rate = _opener(row, href, outcome_bar(row.run), formatting.percent(counts.pass_rate))
    if not counts.broken:
        return rate
    return [rate, tag("small", "hd-beneath hd-broken", f"{counts.broken:,} broke")]


def _change_in_series(row: RunRow) -> float | None:
    if row.since is None or row.since.base.last.series != row.run.series:
        return None
    return row.since.difference


def _change(row: RunRow, href: Linker) -> Child:
    """Only a change that is more than noise has a sign and a colour."""
    difference = _change_in_series(row)
    if row.since is None or difference is None:
        return muted(formatting.NOTHING)
    verdict = row.since.verdict
    points = tag("span", f"hd-{verdict}", verdicts.SIGNS.get(verdict), verdicts.points(difference))
    about = f"{verdicts.verdict_sentence(row.since)} {verdicts.difference_sentence(row.since)}"
    change = link(compare_href(row.since, href), points, classes="hd-plain", title=about, tabindex="-1")
    if not row.since.not_compared:
        return change
    return [change, tag("small", "hd-beneath", f"on {formatting.count(len(row.since.pairs), 'case')}")]


def _cases(row: RunRow, href: Linker) -> Child:
    counts = row.run.tally
    cases = f"{counts.cases:,}"
    if counts.has_repeats:
        cases += f" × {counts.total / counts.cases:.3g}"
    return _opener(row, href, cases)


def _outcome_count(outcome: str, row: RunRow, href: Linker) -> Child:
    number = getattr(row.run.tally, outcome)
    if not number:
        return _opener(row, href, "0")
    return _opener(row, href, f"{number:,}", outcome=outcome)


def _score(name: str, row: RunRow, href: Linker) -> Child:
    score = row.run.tally.scores.get(name)
    if score is None:
        return muted(formatting.NOTHING)
    about = f"{formatting.one_line(name)}: {formatting.scored_counts(score)}"
    return _opener(row, href, tag("span", "", formatting.score(score.mean), title=about))


def _cost(row: RunRow, href: Linker) -> Child:
    counts = row.run.tally
    about = formatting.retest_share(counts) if counts.retests and counts.cost else None
    return _opener(row, href, tag("span", "", formatting.run_cost(counts), title=about))


def _version(row: RunRow, href: Linker) -> Child:
    run = row.run
    if run.prompt_version == NO_PROMPT:
        return muted(formatting.NOTHING)
    return _opener(row, href, formatting.one_line(run.prompt_version, 40), map(chip, run.prompt_tags[:3]))


def _model(short_names: Mapping[str, str], row: RunRow, href: Linker) -> Child:
    run = row.run
    params = [chip(f"{name}={value}") for name, value in run.series if name not in ("model", "provider")]
    return _opener(row, href, tag("span", "", short_names[run.model], title=run.model), params[:3])


def outcome_bar(run: RunEntry) -> Html:
    """Show the shares of a run's outcomes as one stacked bar."""
    counts = run.tally
    shares = {"passed": counts.passed, "failed": counts.failed, "broken": counts.broken, "unchecked": counts.unchecked}
    parts = [tag("i", f"hd-{outcome}", style=f"flex:{number}") for outcome, number in shares.items() if number]
    return tag("span", "hd-bar", parts, title=formatting.outcome_counts(counts))
