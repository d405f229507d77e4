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


def run_table(runs: Sequence[RunEntry], notes: Mapping[str, str], by: str, descending: bool, href: Linker) -> Html:
    """`notes` says, by id, why a run is off the trend."""
    head = []
    for key, (title, classes) in _COLUMNS.items():
        order = None if key != by else "descending" if descending else "ascending"
        arrow = {"descending": " ↓", "ascending": " ↑"}.get(order or "")
        sort = key if order == "descending" else f"-{key}"
        sorter = link(href("Summary", sort=sort, page=None), title, arrow)
        head.append(tag("th", classes, sorter, scope="col", aria_sort=order))
    return table(head, (_row(run, notes.get(run.id), href) for run in runs), "hd-runs")


def _row(run: RunEntry, note: str | None, href: Linker) -> Html:
    counts = run.tally

    def opener(*content: Child, outcome: str | None = None) -> Html:
        # One stop a row for the keyboard: the time.
        return link(href("Explorer", run=run.id, outcome=outcome), content, classes="hd-plain", tabindex="-1")

    time = link(href("Explorer", run=run.id), formatting.when(run.created_at), data_hd_row="")
    cells: list[Child] = [
        [time, [chip(text) for text in (run.label, note, run.rescored_from and "rescored") if text]],
        opener(outcome_bar(run), formatting.percent(counts.pass_rate)),
        opener(f"{counts.cases:,}", f" × {counts.total / counts.cases:.3g}" if counts.has_repeats else None),
        opener(f"{counts.failed:,}", outcome="failed" if counts.failed else None),
        opener(f"{counts.broken:,}", outcome="broken" if counts.broken else None),
        opener(formatting.one_line(run.prompt_version, 40), [chip(text) for text in run.prompt_tags[:3]]),
        opener(
            formatting.one_line(run.model, 50),
            [chip(f"{k}={v}") for k, v in run.series if k not in ("model", "provider")][:3],
        ),
    ]
    classes = [classes for _, classes in _COLUMNS.values()]
    return tag("tr", "", (tag("td", *pair) for pair in zip(classes, cells, strict=True)), data_run=run.id)


def outcome_bar(run: RunEntry) -> Html:
    counts = run.tally
    shares = {"passed": counts.passed, "failed": counts.failed, "broken": counts.broken, "unchecked": counts.unchecked}
    parts = [tag("i", f"hd-{outcome}", style=f"flex:{number}") for outcome, number in shares.items() if number]
    return tag("span", "hd-bar", parts, title=formatting.outcome_counts(counts))
