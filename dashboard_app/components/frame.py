"""What surrounds every page: the styles, the top bar, and the script behind links."""

import os
from collections.abc import Sequence

import streamlit as st

from dashboard_app import address, loader
from dashboard_app.components.draw import asset, show
from dashboard_app.components.launch_sign import launch_links
from dashboard_app.widgets import bind
from holodeck.api.project import Project
from holodeck.reports import formatting
from holodeck.reports.html.tags import copy_button, link, stylesheet, tag
from holodeck.server import environment

OVERVIEW = "Overview"
_SCRIPTS = ("frame.js", "reveal.js", "keyboard.js", "connection.js")


def load_styles() -> None:
    """Put the stylesheets on the page."""
    st.html(f"<style>{stylesheet()}{asset('frame.css')}</style>")


def draw_frame(agent: Project, agents: Sequence[Project], pages: Sequence[str], current: str) -> None:
    """Load the styles and scripts, and draw the top bar with a tab per page."""
    if current == OVERVIEW:
        agent_id = None
        title = formatting.count(len(agents), "agent")
        pages = [OVERVIEW]
    else:
        agent_id = agent.id
        title = agent.name
        pages = [page for page in pages if page != OVERVIEW or len(agents) > 1]
    load_styles()
    script = st.components.v2.component("holodeck_frame", js="".join(map(asset, _SCRIPTS)))
    has_proxy = bool(os.environ.get(environment.PUBLIC_URL))
    script(key="frame", data={"teamUrl": loader.team_url(), "hasProxy": has_proxy, "agent": agent_id})
    tabs = [
        link(
            address.href(page, new_run=None, preset=None, export=None),
            page,
            aria_current="page" if page == current else None,
        )
        for page in pages
    ]
    navigation = tag("nav", "hd-tabs", tabs, aria_label="Views")
    shown = agent if agent_id else None
    actions = tag("div", "hd-actions", launch_links(agents, shown, current), copy_button("Copy link"))
    show(tag("header", "hd-top", tag("h1", "", title), navigation, actions))


def draw_agent_picker(agent: Project, agents: Sequence[Project]) -> None:
    """Draw the choice of agent. It clears the query, since one agent's filters mean nothing for another."""
    names = {each.id: formatting.one_line(each.name) for each in agents}
    binding = bind("query-agent", agent.id, address.go_to_agent)
    st.selectbox("Agent", list(names), format_func=names.__getitem__, **binding)
