"""Says that the page lacks runs which the team's store may have."""

from collections.abc import Iterator, Sequence

import streamlit as st

from holodeck.api.project import Project
from holodeck.api.store_status import read_status
from holodeck.reports.html.tags import Html, notice

_DRAWN = "store-status"
_WARNINGS = {
    "down": "The store cannot be read, so your team's latest runs may be missing. The dashboard's terminal says why.",
    "damaged": "Some files in the store are damaged, and are left out. The dashboard's terminal names them.",
}


def store_notice(agent: Project) -> Iterator[Html]:
    """Yield a notice while the agent's runs are behind its store."""
    status = read_status(agent)
    st.session_state[_DRAWN] = {agent.id: status}
    if status == "loading":
        yield notice("Runs are still loading from the store, newest first. The figures cover those that have arrived.")
    elif status:
        yield notice(_WARNINGS[status], kind="warning")


def is_store_notice_stale(agents: Sequence[Project]) -> bool:
    """Return whether the notice that was drawn no longer holds."""
    drawn = st.session_state.get(_DRAWN, {})
    if all(drawn[agent.id] == read_status(agent) for agent in agents if agent.id in drawn):
        return False
    del st.session_state[_DRAWN]  # Or a page that has no such notice would be drawn again and again.
    return True
