"""The choice of outcome above a list of attempts or cases."""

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
    chosen = st.query_params.get("outcome")
    offered: dict[str, int] = {
        name: counts[name] for name in FAILURES_FIRST if name != "unchecked" or counts[name] or name == chosen
    }
    return draw_filter("outcome", "Outcome", sum(counts.values()), offered)


def draw_filter(parameter: str, title: str, total: int, counts: Mapping[str, int]) -> str | None:
    """Draw a choice among all and some parts of a list, which the address keeps, and return it. None stands for all."""
    chosen = st.query_params.get(parameter) or "all"
    if chosen not in ("all", *counts):
        problem = f"This link has {parameter}={chosen}, which is not a valid value. That filter is not applied."
        show(notice(problem, kind="warning"))
        chosen = "all"
    labels = {"all": f"All {total:,}"} | {name: f"{name.capitalize()} {count:,}" for name, count in counts.items()}
    st.segmented_control(
        title,
        list(labels),
        format_func=labels.__getitem__,
        required=True,
        label_visibility="collapsed",
        width="stretch",
        **address.bind_query(parameter, chosen, _as_filter, DROPPED_BY_A_FILTER),
    )
    return _as_filter(chosen)


def _as_filter(name: str) -> str | None:
    if name == "all":
        return None
    return name
