"""One agent in the overview of several."""

from collections.abc import Iterator, Sequence

from holodeck.analysis.outages import outage_runs
from holodeck.analysis.sides import find_side
from holodeck.analysis.summary import Summary
from holodeck.reports import formatting
from holodeck.reports.html.run_table import outcome_bar
from holodeck.reports.html.score_panels import sparkline
from holodeck.reports.html.statements import in_a_row
from holodeck.reports.html.tags import Html, Linker, link, muted, tag, with_code
from holodeck.reports.run_names import shorten
from holodeck.reports.statements import statements
from holodeck.runs.entry import RunEntry

_MOST_SERIES = 3


def agent_card(name: str, summary: Summary, home: str, href: Linker) -> Html:
    """Show how each series of an agent stands, and the first one's trend. The title leads to the page `home`."""
    title = tag("h2", "", link(href(home), name))
    runs = summary.history
    if not runs:
        hint = muted(with_code("No runs yet. `holodeck test` makes one."))
        return tag("section", "hd-tile", title, tag("p", "", hint))
    latest = summary.standings[0].latest if summary.standings else find_side("latest", runs).last
    about = f"{formatting.one_line(formatting.setup_name(latest), 80)} · {formatting.when(latest.created_at)} UTC"
    return tag(
        "section",
        "hd-tile",
        title,
        _pass_rate(latest, summary.runs, href),
        tag("p", "", outcome_bar(latest), formatting.outcome_counts(latest.tally)),
        _series_lines(summary, href),
        tag("small", "", about, " · ", link(href("Summary"), formatting.count(len(runs), "run"))),
    )


def _pass_rate(latest: RunEntry, runs: Sequence[RunEntry], href: Linker) -> Html:
    rate = link(href("Explorer", run=latest.id), formatting.percent(latest.tally.pass_rate), classes="hd-plain")
    parts = [tag("p", "hd-big", rate)]
    series = [run for run in runs if run.series == latest.series and run.tally.verdicts]
    apart = outage_runs(series)
    rates = [run.tally.pass_rate or 0 for run in series if run not in apart]
    if len(rates) > 1:
        parts.append(sparkline(rates, formatting.percent))
    return tag("div", "hd-row", parts)


def _series_lines(summary: Summary, href: Linker) -> Iterator[Html]:
    """A line for each series, worst first. The first one's latest run is in the figures above."""
    series = summary.standings
    names = shorten([standing.name for standing in series], 40)
    for standing in series[:_MOST_SERIES]:
        if standing is series[0]:
            said = statements(standing, "brief", summary.since_other_series)
            said = [each for each in said if each.kind != "latest"] or said
        else:
            said = statements(standing, "brief")
        title = tag("strong", "", names[standing.name], ":") if len(series) > 1 else None
        yield tag("p", "hd-standing", title, in_a_row(said, href))
    if len(series) > _MOST_SERIES:
        yield tag("p", "", link(href("Summary"), f"{len(series) - _MOST_SERIES:,} more series"))
