"""One agent in the overview of several."""

from collections.abc import Sequence

from holodeck.analysis.comparison import since_previous
from holodeck.analysis.series import trend
from holodeck.analysis.sides import find_side
from holodeck.reports import formatting, verdicts
from holodeck.reports.html.overview import compare_href
from holodeck.reports.html.run_table import outcome_bar
from holodeck.reports.html.score_panels import sparkline
from holodeck.reports.html.tags import Html, Linker, link, muted, tag, with_code
from holodeck.runs.entry import RunEntry


def agent_card(name: str, runs: Sequence[RunEntry], home: str, href: Linker) -> Html:
    title = tag("h2", "", link(href(home), name))
    if not runs:
        return tag(
            "section", "hd-tile", title, tag("p", "", muted(with_code("No runs yet. `holodeck test` makes one.")))
        )
    latest = find_side("latest", runs).last
    counts, since = latest.tally, since_previous(latest, runs)
    rates = [run.tally.pass_rate or 0 for run in trend(runs) if run.series == latest.series and run.tally.checked]
    rate = link(href("Explorer", run=latest.id), formatting.percent(counts.pass_rate), classes="hd-plain")
    change = (
        None
        if since is None
        else tag(
            "p",
            f"hd-{since.verdict}",
            verdicts.SIGNS.get(since.verdict),
            verdicts.verdict_sentence(since),
            " ",
            link(compare_href(since, href), "Compare"),
        )
    )
    about = f"{formatting.one_line(formatting.setup_name(latest), 80)} · {formatting.when(latest.created_at)} UTC"
    return tag(
        "section",
        "hd-tile",
        title,
        tag(
            "div", "hd-row", tag("p", "hd-big", rate), sparkline(rates, formatting.percent) if len(rates) > 1 else None
        ),
        tag("p", "", outcome_bar(latest), formatting.outcome_counts(counts)),
        change,
        tag("small", "", about, " · ", link(href("Summary"), formatting.count(len(runs), "run"))),
    )
