"""What surrounds every page: the styles, the top bar, and the script behind links."""

import os
from collections.abc import Sequence

import streamlit as st

from dashboard_app import address
from dashboard_app.draw import asset, show
from holodeck.reports.html.tags import link, stylesheet, tag
from holodeck.server import environment

# The tab opens the queue, not whichever case was last looked at.
_NOT_CARRIED: dict[str, dict[str, None]] = {"Review": {"case": None}}


def draw_frame(agent_name: str, agent_id: str, pages: Sequence[str], current: str) -> None:
    st.html(f"<style>{stylesheet()}{asset('frame.css')}</style>")
    script = st.components.v2.component("holodeck_frame", js=asset("frame.js"))
    script(key="frame", data={"teamUrl": os.environ.get(environment.TEAM_URL), "agent": agent_id})
    tabs = [
        link(
            address.href(page, preset=None, export=None, **_NOT_CARRIED.get(page, {})),
            page,
            aria_current="page" if page == current else None,
        )
        for page in pages
    ]
    copy = tag("button", "hd-button", "Copy link", type="button", data_hd_copy="", aria_live="polite")
    show(tag("header", "hd-top", tag("h1", "", agent_name), tag("nav", "hd-tabs", tabs, aria_label="Views"), copy))
