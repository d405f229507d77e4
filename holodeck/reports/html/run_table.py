"""The table of runs."""

from collections.abc import Mapping, Sequence

from holodeck.reports import formatting
from holodeck.reports.html.tags import Child, Html, Linker, chip, link, table, tag
from holodeck.runs.entry import RunEntry

_COLUMNS = {
    "time": ("Time (UTC)", ""),
    "pass_rate": ("Pass rate", ""),
    "total": ("Cases", "hd-number"),
    "failed": ("Failed", "hd-number"),
    "broken": ("Broken", "hd-number"),
    "version": ("Prompt version", ""),
    "model": ("Model", ""),
}
_ARROWS = {"descending": " ↓", "ascending": " ↑"}


def run_table(runs: Sequence[RunEntry], notes: Mapping[str, str], by: str, descending: bool, href: Linker) -> Html:
    """Show runs in a table whose headers sort it. `notes` says, by id, why a run is off the trend."""
    orders = {by: "descending" if descending else "ascending"}
    head = [_column_head(key, orders.get(key), href) for key in _COLUMNS]
    return table(head, (_row(run, notes.get(run.id), href) for run in runs), "hd-runs")


def _column_head(key: str, order: str | None, href: Linker) -> Html:
    title, classes = _COLUMNS[key]
    next_sort = f"-{key}"
    if order == "descending":
        next_sort = key
    sorter = link(href("Summary", sort=next_sort, page=None), title, _ARROWS.get(order or ""))
    return tag("th", classes, sorter, scope="col", aria_sort=order)


def _row(run: RunEntry, note: str | None, href: Linker) -> Html:
    counts = run.tally

    def opener(*content: Child, outcome: str | None = None) -> Html:
        # One stop a row for the keyboard: the time.
        return link(href("Explorer", run=run.id, outcome=outcome), content, classes="hd-plain", tabindex="-1")

    def outcome_count(number: int, outcome: str) -> Html:
        if not number:
            return opener("0")
        return opener(f"{number:,}", outcome=outcome)

    time = link(href("Explorer", run=run.id), formatting.when(run.created_at), data_hd_row="")
    labels = [chip(text) for text in (run.label, note) if text]
    if run.rescored_from:
        labels.append(chip("rescored"))
    cases = f"{counts.cases:,}"
    if counts.has_repeats:
        cases += f" × {counts.total / counts.cases:.3g}"
    params = [chip(f"{name}={value}") for name, value in run.series if name not in ("model", "provider")]
    cells: list[Child] = [
        [time, labels],
        opener(outcome_bar(run), formatting.percent(counts.pass_rate)),
        opener(cases),
        outcome_count(counts.failed, "failed"),
        outcome_count(counts.broken, "broken"),
        opener(formatting.one_line(run.prompt_version, 40), map(chip, run.prompt_tags[:3])),
        opener(formatting.one_line(run.model, 50), params[:3]),
    ]
    classes = [classes for _, classes in _COLUMNS.values()]
    return tag("tr", "", (tag("td", *pair) for pair in zip(classes, cells, strict=True)), data_run=run.id)


def outcome_bar(run: RunEntry) -> Html:
    """Show the shares of a run's outcomes as one stacked bar."""
    counts = run.tally
    shares = {"passed": counts.passed, "failed": counts.failed, "broken": counts.broken, "unchecked": counts.unchecked}
    parts = [tag("i", f"hd-{outcome}", style=f"flex:{number}") for outcome, number in shares.items() if number]
    return tag("span", "hd-bar", parts, title=formatting.outcome_counts(counts))
