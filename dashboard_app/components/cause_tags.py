"""Tagging an attempt with causes in a reviewer's own words."""

import streamlit as st

from dashboard_app.components.draw import show
from dashboard_app.components.reviewing import reviewer_name
from dashboard_app.context import PageContext
from dashboard_app.widgets import bind
from holodeck.errors import ConfigError
from holodeck.reports.html.tags import notice
from holodeck.runs.entry import RunEntry
from holodeck.runs.identity import digest
from holodeck.runs.reviews import AttemptKey
from holodeck.server.reviews import tag_attempt


def draw_cause_tags(context: PageContext, run: RunEntry, attempt: AttemptKey) -> None:
    """Draw the visitor's own tags, with the causes used so far to pick from. Each change is saved at once."""
    if not context.visitor.may("user"):
        return
    reviews = context.state.reviews
    own = reviews.causes_of(run, reviewer_name(context)).get(attempt, [])

    def save(causes: list[str]) -> None:
        try:
            tag_attempt(context.agent, context.visitor, run, attempt, causes, reviewer_name(context))
        except (ConfigError, OSError) as error:
            st.session_state["tag-problem"] = f"Not saved: {getattr(error, 'strerror', None) or error}"

    st.multiselect(
        "Tag a cause",
        reviews.causes_used,
        placeholder="Tag a cause in your own words",
        accept_new_options=True,
        select_all=False,
        label_visibility="collapsed",
        **bind(f"cause-tags-{digest([run.id, attempt])}", own, save),
    )
    problem = st.session_state.pop("tag-problem", None)
    if problem:
        show(notice(problem, kind="error"))
