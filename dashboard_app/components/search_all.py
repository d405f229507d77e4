"""The Explorer's search through all runs."""

import streamlit as st

from dashboard_app import address
from dashboard_app.components.draw import show
from dashboard_app.context import PageContext
from holodeck.api.search import Matches, search_page
from holodeck.reports import formatting
from holodeck.reports.html.search_results import matching_runs
from holodeck.reports.html.tags import Child, heading, link, muted, tag
from holodeck.reports.search import RunMatch

RUNS_PER_PAGE = 10


def draw_search_of_all_runs(context: PageContext, outcome: str | None, text: str) -> None:
    """Offer to search every run, or list those that match."""
    start = address.number("among")
    if not start:
        show(link(address.href("Explorer", among="1"), f"Search all {len(context.runs):,} runs"))
        return
    counts_all = st.query_params.get("count") == "all"
    with st.spinner("Searching"):
        page = search_page(context.agent, context.runs, outcome, text, start, RUNS_PER_PAGE, counts_all=counts_all)
    if not page.matches.runs:
        show(heading("In all runs"), muted("No run has a match."))
        return
    kept = {"q": text, "outcome": outcome, "among": str(start), "count": "all" if counts_all else None}

    def href(match: RunMatch) -> str:
        repeat = str(match.repeat) if match.run.tally.has_repeats else None
        return address.href("Explorer", run=match.run.id, case=match.case, repeat=repeat, **kept)

    steps = []
    if start > 1:
        steps.append(link(address.href("Explorer", among="1"), "Newest runs"))
    if page.next_start:
        steps.append(link(address.href("Explorer", among=str(page.next_start)), "Older runs"))
    show(heading("In all runs", _total(page.matches)), matching_runs(page.runs, href), tag("p", "hd-chips", steps))


def _total(matches: Matches) -> Child:
    total = f"{formatting.count(matches.attempts, 'attempt')} in {formatting.count(len(matches.runs), 'run')}"
    if not matches.not_searched:
        return f"{total}, newest first"
    rest = f"Also search the {formatting.count(matches.not_searched, 'older run')}"
    return [f"{total} so far. ", link(address.href("Explorer", count="all"), rest)]
