"""A panel for each kind of evaluation."""

from collections.abc import Callable, Sequence
from urllib.parse import quote

from holodeck.analysis.downsampling import thin
from holodeck.analysis.scores import ScoreTrend
from holodeck.reports import formatting
from holodeck.reports.html.tags import Child, Html, Linker, join, link, muted, table, tag
from holodeck.runs.entry import RunEntry

_TITLES = {"standard": "Standard", "rag": "RAG", "geval": "G-Eval", "code": "Code graders"}


def score_panels(trends: Sequence[ScoreTrend], latest: RunEntry, href: Linker) -> Html:
    kinds = dict.fromkeys([*_TITLES, *(trend.overall.kind for trend in trends)])
    groups = {kind: [trend for trend in trends if trend.overall.kind == kind] for kind in kinds}
    used = [_panel(kind, group, latest, href) for kind, group in groups.items() if group]
    unused = [_panel(kind, group, latest, href) for kind, group in groups.items() if not group]
    return join([tag("div", "hd-panels", used), tag("div", "hd-figures", unused) if unused else None])


def _panel(kind: str, trends: Sequence[ScoreTrend], latest: RunEntry, href: Linker) -> Html:
    title = tag("h3", "", _TITLES.get(kind, kind))
    if not trends:
        return tag("section", "hd-panel hd-unused", title, muted("None in these runs."), data_kind=kind)
    head = [tag("th", "", name, scope="col") for name in ("Evaluation", "Latest run", "All runs", "Trend")]
    return tag(
        "section", "hd-panel", title, table(head, (_row(trend, latest, href) for trend in trends)), data_kind=kind
    )


def _row(trend: ScoreTrend, latest: RunEntry, href: Linker) -> Html:
    now: Child = [formatting.NOTHING, tag("small", "", "not used")]
    if counts := latest.tally.scores.get(trend.name):
        mean = link(href("Explorer", run=latest.id), formatting.score(counts.mean))
        now = [tag("strong", "", mean), tag("small", "", formatting.scored_counts(counts))]
    overall = [formatting.score(trend.overall.mean), tag("small", "", formatting.scored_counts(trend.overall))]
    cells = [formatting.one_line(trend.name, 60), now, overall, _trend(trend, latest)]
    return tag("tr", "", (tag("td", "", cell) for cell in cells))


def _trend(trend: ScoreTrend, latest: RunEntry) -> Html:
    """Of the latest run's series alone."""
    means = [mean for run, mean in zip(trend.runs, trend.means, strict=True) if run.series == latest.series]
    return sparkline(means, formatting.score) if len(means) > 1 else muted(formatting.NOTHING)


def sparkline(means: Sequence[float], form: Callable[[float], str]) -> Html:
    low, high = min(0, *means), max(1, *means)
    points = " ".join(
        f"{2 + 86 * index / (len(means) - 1):.1f},{26 - 24 * (means[index] - low) / (high - low):.1f}"
        for index in thin(means, 60)
    )
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 90 28">'
        f'<polyline points="{points}" fill="none" stroke="#2f7ed8" stroke-width="1.5" stroke-linejoin="round"/></svg>'
    )
    described = f"from {form(means[0])} to {form(means[-1])}"
    return tag("img", "hd-spark", src=f"data:image/svg+xml,{quote(svg)}", alt=described)
