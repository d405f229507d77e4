"""Share this run: links that show one run to someone without a key."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import streamlit as st

from dashboard_app import loader
from dashboard_app.components.draw import show
from dashboard_app.context import PageContext
from holodeck.errors import ConfigError
from holodeck.reports import formatting
from holodeck.reports.html.tags import copy_button, muted, notice, tag
from holodeck.reports.html.values import code
from holodeck.runs.entry import RunEntry

T = TypeVar("T")

_LIFETIMES = {"1 day": 1, "7 days": 7, "30 days": 30, "Until revoked": None}


@st.fragment
def draw_sharing(context: PageContext, run: RunEntry) -> None:
    """Draw the controls that make and revoke a run's share links."""
    keys = loader.keys()
    agent = context.agent.id
    about = (
        "Anyone with the link sees this run's public tiles, cases, answers, recorded outputs and reviews, "
        "except what the agent's share block hides. The link gives access to nothing else."
    )
    show(tag("p", "", muted(about)))
    lifetime = st.segmented_control("Lasts", list(_LIFETIMES), default="7 days", required=True)
    if st.button("Make a link", type="primary"):
        _try(lambda: keys.share(context.visitor, agent, run.id, _LIFETIMES[lifetime]))
    for share in _try(lambda: keys.shares(context.visitor, agent)) or ():
        if share.run != run.id:
            continue
        url = share.link(loader.team_url())
        until = "Lasts until revoked"
        if share.expires_at:
            until = f"Ends {formatting.when(share.expires_at)} UTC"
        show(code(url))
        with st.container(horizontal=True, vertical_alignment="center"):
            show(tag("p", "hd-chips hd-large-buttons", copy_button("Copy", url), muted(until)))
            if st.button("Revoke", key=share.id):
                _try(partial(keys.unshare, context.visitor, agent, share.id))
                st.rerun(scope="fragment")


def _try(action: Callable[[], T]) -> T | None:
    try:
        return action()
    except ConfigError as error:
        show(notice(str(error), kind="error"))
        return None
