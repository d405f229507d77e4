"""The Explorer's list of the attempts that one of a tile's figures counted."""

from collections import Counter

import streamlit as st
from pydantic import ValidationError

from dashboard_app import address
from dashboard_app.components.draw import show, show_empty
from dashboard_app.components.outcome_filter import draw_outcome_filter
from dashboard_app.context import PageContext
from holodeck.reports.html.counted import counted_list
from holodeck.reports.html.paging import Page
from holodeck.reports.html.tags import link
from holodeck.tiles.selection import Counted, CountedAttempt, Selection, select


def read_counted(context: PageContext) -> Counted | None:
    """Return the attempts that the address selects. If it selects none that are here, say why."""
    back = link(address.href("Dashboard", counted=None), "Open the tiles")
    try:
        selection = Selection.model_validate_json(st.query_params["counted"])
    except ValidationError:
        show_empty("This link cannot be read", "Perhaps only a part of it was copied. ", back)
        return None
    counted = select(selection, context.sources, context.all_runs)
    if counted is None:
        advice = "A run's file was deleted, renamed or never copied here. "
        show_empty("The runs that this figure counted are not all here", advice, back)
    return counted


def draw_counted_list(counted: Counted, per_page: int) -> CountedAttempt | None:
    """Draw the list, and return the attempt that the address names, or else the first on the page."""
    outcome = draw_outcome_filter(Counter(each.attempt.outcome for each in counted.attempts))
    page, named = Page.with_chosen(counted.listed(outcome), _is_named, address.number("cases"), per_page)
    chosen = named or next(iter(page.items), None)
    kept = {"counted": st.query_params["counted"], "outcome": outcome}

    def href(each: CountedAttempt) -> str:
        return address.href(
            "Explorer", run=each.run.id, case=each.attempt.case, repeat=str(each.attempt.repeat), **kept
        )

    pager = page.links(lambda number: address.href("Explorer", cases=str(number)))
    show(counted_list(counted, page.items, chosen, href), pager)
    return chosen


def _is_named(each: CountedAttempt) -> bool:
    if each.run.id != st.query_params.get("run"):
        return False
    return each.attempt.key == (st.query_params.get("case"), address.number("repeat"))
