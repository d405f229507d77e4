"""A panel for each kind of evaluation."""

from collections.abc import Callable, Sequence
from urllib.parse import quote

from holodeck.analysis.downsampling import downsample
from holodeck.analysis.outages import outage_runs
from holodeck.analysis.scores import ScoreTrend
from holodeck.reports import formatting
from holodeck.reports.html.tags import Child, Html, Linker, column_heads, join, link, muted, table, table_row, tag
from holodeck.runs.entry import RunEntry

_TITLES = {"standard": "Standard", "rag": "RAG", "geval": "G-Eval", "code": "Code graders"}
_ALWAYS_SHOWN = ("standard", "rag", "geval")


def score_panels(trends: Sequence[ScoreTrend], latest: RunEntry, href: Linker) -> Html:
    """Show each evaluation's latest mean, overall mean and trend, in a panel per kind."""
    kinds = dict.fromkeys([*_TITLES, *(trend.overall.kind for trend in trends)])
    groups = {kind: [trend for trend in trends if trend.overall.kind == kind] for kind in kinds}
    used = [_panel(kind, group, latest, href) for kind, group in groups.items() if group]
    unused = [_empty_panel(kind) for kind in _ALWAYS_SHOWN if not groups[kind]]
    return join([tag("div", "hd-panels", used), tag("div", "hd-unused", unused) if unused else None])


def _empty_panel(kind: str) -> Html:
    return tag("section", "", tag("h3", "", _TITLES[kind]), muted("none in these runs"), data_kind=kind)


def _panel(kind: str, trends: Sequence[ScoreTrend], latest: RunEntry, href: Linker) -> Html:
    title = tag("h3", "", _TITLES.get(kind, kind))
    head = column_heads("Evaluation", "Latest run", "All runs", "Trend")
    rows = [_row(trend, latest, href) for trend in trends]
    return tag("section", "hd-panel", title, table(head, rows), data_kind=kind)


def _row(trend: ScoreTrend, latest: RunEntry, href: Linker) -> Html:
    now: Child = [formatting.NOTHING, tag("small", "", "not used")]
    counts = latest.tally.scores.get(trend.name)
    if counts:
        mean = link(href("Explorer", run=latest.id), formatting.score(counts.mean))
        now = [tag("strong", "", mean), tag("small", "", formatting.scored_counts(counts))]
    overall = [formatting.score(trend.overall.mean), tag("small", "", formatting.scored_counts(trend.overall))]
    return table_row([formatting.one_line(trend.name, 60), now, overall, _trend(trend, latest)])


def _trend(trend: ScoreTrend, latest: RunEntry) -> Html:
    """Of the latest run's series alone."""
    of_series = {run: mean for run, mean in zip(trend.runs, trend.means, strict=True) if run.series == latest.series}
    apart = outage_runs(list(of_series))
    means = [mean for run, mean in of_series.items() if run not in apart]
    if len(means) < 2:
        return muted(formatting.NOTHING)
    return sparkline(means, formatting.score)


def sparkline(means: Sequence[float], form: Callable[[float], str]) -> Html:
    """Draw a tiny line through two or more values. `form` formats the ends for its alternative text."""
    low = min(0, *means)
    high = max(1, *means)
    points = " ".join(
        f"{2 + 86 * index / (len(means) - 1):.1f},{26 - 24 * (means[index] - low) / (high - low):.1f}"
        for index in downsample(means, 60)
    )
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 90 28">'
        f'<polyline points="{points}" fill="none" stroke="#2f7ed8" stroke-width="1.5" stroke-linejoin="round"/></svg>'
    )
    described = f"from {form(means[0])} to {form(means[-1])}"
    return tag("img", "hd-spark", src=f"data:image/svg+xml,{quote(svg)}", alt=described)
