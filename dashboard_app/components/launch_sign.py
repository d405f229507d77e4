"""The top bar's way into New run, which also says that a run is going or has ended."""

from collections.abc import Hashable, Sequence

import streamlit as st

from dashboard_app import address, loader
from dashboard_app.context import current_visitor
from holodeck.api.project import Project
from holodeck.reports import formatting
from holodeck.reports.html.launch import running_text
from holodeck.reports.html.tags import Html, link
from holodeck.server.run_launcher import Launch

_DRAWN = "launch-stages"


def launch_links(agents: Sequence[Project], shown: Project | None, page: str) -> list[Html]:
    """Return a sign for each agent with news of a run, and else New run for the agent that is shown."""
    launches = [loader.launcher(agent).latest() for agent in agents]
    st.session_state[_DRAWN] = _stages(launches)
    links = []
    for agent, launch in zip(agents, launches, strict=True):
        news = _news(launch, is_open=agent is shown and is_new_run_open())
        if agent is not shown and news:
            to = address.of_agent(agent.id)("Summary", new_run="1")
            links.append(link(to, f"{formatting.one_line(agent.name, 30)}: {news}", classes="hd-button hd-launch-sign"))
        elif news:
            links.append(link(address.href(page, new_run="1"), news, classes="hd-button hd-launch-sign"))
        elif agent is shown and agent.file and current_visitor().may("admin"):
            links.append(link(address.href(page, new_run="1"), "New run", classes="hd-button"))
    return links


def is_new_run_open() -> bool:
    """Return whether the address asks for New run."""
    return bool(st.query_params.get("new_run") or st.query_params.get("preset"))


def are_signs_stale(agents: Sequence[Project]) -> bool:
    """Return whether a run has begun or ended since the signs were drawn."""
    return bool(_stages([loader.launcher(agent).latest() for agent in agents]) != st.session_state.get(_DRAWN))


def _stages(launches: Sequence[Launch | None]) -> list[Hashable]:
    return [(launch.id, launch.exit_code, len(launch.progress.runs)) for launch in launches if launch]


def _news(launch: Launch | None, *, is_open: bool) -> str | None:
    """An ending is news to a visitor who saw the run going, until they have opened New run."""
    if not launch:
        return None
    awaited: set[str] = st.session_state.setdefault("awaited-launches", set())
    if launch.exit_code is None:
        awaited.add(launch.id)
        return running_text(launch.progress)
    if is_open:
        awaited.discard(launch.id)
    if launch.id in awaited:
        return "The run has ended"
    return None
