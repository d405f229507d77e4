"""The Summary's list of branches."""

from collections.abc import Sequence

from holodeck.analysis.branch_standings import BranchStanding
from holodeck.reports import formatting
from holodeck.reports.branches import branch_name, merge_base_notes
from holodeck.reports.html.overview import compare_href, verdict_words
from holodeck.reports.html.run_table import outcome_bar
from holodeck.reports.html.tags import Child, Html, Linker, chip, link, muted, outside_link, tag


def branch_list(standings: Sequence[BranchStanding], href: Linker) -> Html:
    """Show each branch's latest pass rate, and its verdict against the default branch."""
    return tag("ul", "hd-branches", [_branch(standing, href) for standing in standings])


def _branch(standing: BranchStanding, href: Linker) -> Html:
    run = standing.latest
    own_trend = href("Summary", branch=standing.branch.name, page=None, branches=None)
    name = link(own_trend, branch_name(run), title="Show this branch's own trend")
    about: list[Child] = [f"{formatting.when(run.created_at)} UTC · {formatting.count(len(standing.runs), 'run')}"]
    if run.ci_url:
        about += [" · ", outside_link(run.ci_url, "CI job")]
    elif run.git_dirty:
        about.append(" · uncommitted changes")
    rate = [outcome_bar(run), formatting.percent(run.tally.pass_rate)]
    return tag(
        "li",
        "",
        tag("div", "", tag("strong", "", name), tag("small", "", about)),
        link(href("Explorer", run=run.id), rate, classes="hd-plain"),
        tag("div", "", _verdict(standing, href)),
    )


def _verdict(standing: BranchStanding, href: Linker) -> Child:
    if not standing.comparisons:
        default = formatting.one_line(standing.latest.git_default_branch or "the default branch")
        return muted(f"There is no run of {default} to compare it with.")
    worst = standing.comparisons[0]
    notes = list(merge_base_notes(worst.base.last, worst.new.last))
    parts: list[Child] = [link(compare_href(worst, href), verdict_words(worst), classes="hd-plain")]
    if len(standing.comparisons) > 1:
        parts.append(chip(worst.new.last.model))
        notes.insert(0, f"The worst of {len(standing.comparisons):,} series.")
    return [parts, [tag("small", "", note) for note in notes]]
