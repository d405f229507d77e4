"""One agent in the overview of several."""

from collections.abc import Iterator, Sequence

from holodeck.analysis.comparison import Comparison
from holodeck.analysis.confirmed_changes import Confirmed
from holodeck.analysis.series import trend
from holodeck.analysis.sides import find_side
from holodeck.analysis.standings import latest_comparisons, standings
from holodeck.reports import formatting
from holodeck.reports.html.overview import confirmed_link, verdict_with_link
from holodeck.reports.html.run_table import outcome_bar
from holodeck.reports.html.score_panels import sparkline
from holodeck.reports.html.tags import Child, Html, Linker, link, muted, tag, with_code
from holodeck.runs.entry import RunEntry

_MOST_SERIES = 3


def agent_card(name: str, runs: Sequence[RunEntry], home: str, href: Linker) -> Html:
    """Show an agent's latest pass rate, its trend and its last change. The title leads to the page `home`."""
    title = tag("h2", "", link(href(home), name))
    if not runs:
        hint = muted(with_code("No runs yet. `holodeck test` makes one."))
        return tag("section", "hd-tile", title, tag("p", "", hint))
    latest = find_side("latest", runs).last
    about = f"{formatting.one_line(formatting.setup_name(latest), 80)} · {formatting.when(latest.created_at)} UTC"
    return tag(
        "section",
        "hd-tile",
        title,
        _pass_rate(latest, runs, href),
        tag("p", "", outcome_bar(latest), formatting.outcome_counts(latest.tally)),
        _last_changes(runs, href),
        tag("small", "", about, " · ", link(href("Summary"), formatting.count(len(runs), "run"))),
    )


def _pass_rate(latest: RunEntry, runs: Sequence[RunEntry], href: Linker) -> Html:
    rate = link(href("Explorer", run=latest.id), formatting.percent(latest.tally.pass_rate), classes="hd-plain")
    parts = [tag("p", "hd-big", rate)]
    rates = [run.tally.pass_rate or 0 for run in trend(runs) if run.series == latest.series and run.tally.verdicts]
    if len(rates) > 1:
        parts.append(sparkline(rates, formatting.percent))
    return tag("div", "hd-row", parts)


def _last_changes(runs: Sequence[RunEntry], href: Linker) -> Iterator[Html]:
    """A line for each series, worst first. A confirmed regression comes before anything else."""
    regressions = {each.name: each.regressions for each in standings(trend(runs), (), runs) if each.regressions}
    comparisons = latest_comparisons(runs)
    names = list(dict.fromkeys([*regressions, *comparisons]))
    for name in names[:_MOST_SERIES]:
        title = tag("strong", "", formatting.one_line(name, 80), ": ") if len(names) > 1 else None
        yield tag("p", "", title, _last_change(regressions.get(name, ()), comparisons.get(name), href))
    if len(names) > _MOST_SERIES:
        yield tag("p", "", link(href("Summary"), f"{len(names) - _MOST_SERIES:,} more series"))


def _last_change(regressions: Sequence[Confirmed], since: Comparison | None, href: Linker) -> Iterator[Child]:
    is_said = since and set(since.confirmed) >= {each.finding.case_id for each in regressions}
    if regressions and not is_said:
        yield [tag("span", "hd-regressed", confirmed_link(regressions, href), "."), " "]
    if since:
        yield verdict_with_link(since, href)
