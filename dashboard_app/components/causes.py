"""The causes of failure on the Summary, and as the Explorer's filter and grouping."""

from collections.abc import Callable, Sequence

import streamlit as st

from dashboard_app import address
from dashboard_app.components.draw import show
from dashboard_app.context import PageContext
from holodeck.analysis.diagnosis import Diagnosis, Found
from holodeck.reports import formatting, verdicts
from holodeck.reports.causes import size
from holodeck.reports.html.case_list import grouped_case_list
from holodeck.reports.html.causes import cause_title, causes, linked_row
from holodeck.reports.html.overview import compare_href
from holodeck.reports.html.paging import Page
from holodeck.reports.html.tags import Child, Html, link, muted, notice, tag
from holodeck.runs.entry import RunEntry
from holodeck.runs.reviews import AttemptKey

GROUPS_PER_PAGE = 5


def draw_causes(context: PageContext, run: RunEntry) -> None:
    """Draw a run's causes and patterns, each a link to its attempts."""
    diagnosis = context.agent.why(run, state=context.state)
    note: list[Child] = ["Click one to see its attempts. An attempt can have several causes."]
    comparison = diagnosis.comparison
    if comparison and any(change.trend in ("new", "grew") for change in diagnosis.changes.values()):
        base = link(
            compare_href(comparison, address.href), formatting.one_line(verdicts.side_name(comparison.base), 80)
        )
        note += [" Changes are since ", base, "."]
    row = linked_row(lambda key: address.href("Explorer", run=run.id, cause=key))
    show(causes(diagnosis, row, note))


def draw_cause_filter(diagnosis: Diagnosis) -> Found | None:
    """Say which group or pattern the address narrows the list to, and return it."""
    key = st.query_params.get("cause")
    if not key:
        return None
    found = diagnosis.find(key)
    clear = link(address.href("Explorer", cause=None), "Show all")
    if found is None:
        show(notice("This run does not have the link's cause. That filter is not applied. ", clear, kind="warning"))
        return None
    about = tag("p", "hd-row", tag("small", "", size(found)), tag("small", "", clear))
    show(tag("div", "hd-notice hd-filtered", tag("p", "", cause_title(found)), about))
    return found


def draw_grouping(diagnosis: Diagnosis) -> bool:
    """Offer to group the list by cause, and return whether the address asks for that."""
    if not diagnosis.groups:
        return False
    is_grouped = st.query_params.get("group") == "cause"
    binding = address.bind_query("group", is_grouped, lambda wanted: "cause" if wanted else None, ["cases"])
    st.toggle("Group by cause", **binding)
    return is_grouped


def draw_grouped(
    diagnosis: Diagnosis,
    attempts: Sequence[AttemptKey],
    chosen: AttemptKey | None,
    row: Callable[[AttemptKey, bool], Html],
) -> AttemptKey | None:
    """Draw the first few attempts of each group. Return the chosen attempt, or with none named the first shown."""
    page = Page(diagnosis.grouped(attempts), address.number("cases") or 1, GROUPS_PER_PAGE)
    if not page.items:
        show(muted("No attempt with a cause matches."))
        return chosen
    if not st.query_params.get("case"):
        _, members = page.items[0]
        chosen = members[0]
    kept = {name: st.query_params.get(name) for name in ("outcome", "q")}
    listing = grouped_case_list(
        page.items,
        lambda attempt: row(attempt, attempt == chosen),
        lambda key: address.href("Explorer", cause=key, **kept),
    )
    show(listing, page.links(lambda number: address.href("Explorer", cases=str(number))))
    return chosen
