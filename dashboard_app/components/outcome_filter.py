"""The choice of outcome above a list of attempts."""

from collections.abc import Mapping

import streamlit as st

from dashboard_app import address
from dashboard_app.components.draw import show
from holodeck.analysis.listing import FAILURES_FIRST
from holodeck.reports.html.tags import notice
from holodeck.runs.results import Status

DROPPED_BY_A_FILTER = ("case", "cases", "among", "count")


def draw_outcome_filter(counts: Mapping[Status, int]) -> str | None:
    """Draw the choice of outcome, and return it. None stands for all."""
    chosen = st.query_params.get("outcome") or "all"
    if chosen not in ("all", *FAILURES_FIRST):
        show(notice(f"This link has outcome={chosen}, which is not one. That filter is not applied.", kind="warning"))
        chosen = "all"
    labels = {"all": f"All {sum(counts.values()):,}"}
    for name in FAILURES_FIRST:
        if name != "unchecked" or counts[name] or name == chosen:
            labels[name] = f"{name.capitalize()} {counts[name]:,}"
    st.segmented_control(
        "Outcome",
        list(labels),
        format_func=labels.__getitem__,
        required=True,
        label_visibility="collapsed",
        width="stretch",
        **address.bind_query("outcome", chosen, _as_filter, DROPPED_BY_A_FILTER),
    )
    return _as_filter(chosen)


def _as_filter(name: str) -> str | None:
    if name == "all":
        return None
    return name
