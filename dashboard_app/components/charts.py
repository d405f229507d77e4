"""The Summary's charts. The first screen only keeps their space, so it does not wait for Plotly to be imported."""

import functools
from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard_app import loader
from dashboard_app.components.draw import show_chart
from dashboard_app.first_screen.session import is_first_screen
from holodeck.analysis.scores import ScoreTrend
from holodeck.analysis.summary import Summary
from holodeck.runs.entry import RunEntry

_HEIGHT = 320


def draw_pass_rates(summary: Summary) -> None:
    """Draw the pass rate of each run over time."""
    with _space("pass-rate"):
        if not is_first_screen():
            from holodeck.reports.figures import pass_rate_figure

            figure = pass_rate_figure(summary.runs, summary.real_changes, summary.of_other_branches)
            show_chart(figure, "pass-rate", "Pass rate of each run over time")


def draw_score_trends(trends: Sequence[ScoreTrend], runs: Sequence[RunEntry], key: str) -> None:
    """Draw the mean of each of these scores over time."""
    with _space(key):
        if not is_first_screen():
            from holodeck.reports.figures import score_figure

            show_chart(score_figure(trends, runs), key, "Mean score of each evaluation over time")


@functools.cache
def warm_up() -> None:
    """Have Plotly load what a first figure needs."""
    from holodeck.reports.figures import pass_rate_figure

    runs = [run for agent in loader.agents().values() for run in agent.history().runs]
    if runs:
        pass_rate_figure(runs[-1:]).to_json()


def _space(key: str) -> DeltaGenerator:
    """Of the figures' own height, so that nothing moves when a chart arrives."""
    return st.container(key=f"chart-{key}", height=_HEIGHT, border=False)
