"""Navigation, and the facets that the pages share."""

import hmac
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

import streamlit as st
from st_pages import get_nav_from_toml

from dashboard_app import address, loader
from dashboard_app.components import facets
from dashboard_app.components.branches import branch_notice
from dashboard_app.components.draft import is_form_open
from dashboard_app.components.draw import show, show_empty
from dashboard_app.components.frame import OVERVIEW, draw_agent_picker, draw_frame
from dashboard_app.components.launch_sign import are_signs_stale, is_new_run_open
from dashboard_app.components.new_run import open_new_run
from dashboard_app.components.store_notice import is_store_notice_stale, store_notice
from dashboard_app.context import PageContext, current_visitor
from holodeck.analysis.facets import Facets, FacetValues, facet_values
from holodeck.api.project import Project, State
from holodeck.reports import formatting
from holodeck.reports.html.tags import Html, chip, details, heading, link, muted, notice, tag, with_code

REFRESH_SECONDS = 2
_MOST_SKIPPED = 20


def main() -> None:
    """Draw the page that the address names, inside the frame that all pages share."""
    pages = cast(list[st.Page], get_nav_from_toml(str(Path(__file__).parent / ".streamlit" / "pages.toml")))
    # Streamlit serves its default page only at "/", so that one just forwards.
    forward = st.Page(lambda: None, title="HoloDeck", default=True)
    page = st.navigation([forward, *pages], position="hidden")
    try:
        agents = loader.agents()
    except KeyError as missing:
        st.text(f"{missing} is not set. Start the dashboard with `holodeck test view`.")
        return
    if not loader.is_guarded() and not _has_development_key():
        st.text(
            "Add the key that the terminal shows to this address, or start the dashboard with `holodeck test view`."
        )
        return

    agent_id = st.query_params.get("agent")
    agent = agents.get(agent_id or "") or next(iter(agents.values()))
    if page.title == forward.title:
        home = loader.home_page(agent_id)
        st.switch_page(next(known for known in pages if known.title == home), query_params=address.query())

    title = page.title
    if page.title != OVERVIEW:
        title += f" · {agent.name}"
    st.set_page_config(formatting.one_line(title), "🔷", layout="wide", initial_sidebar_state=250)
    draw_frame(agent, list(agents.values()), [known.title for known in pages], page.title)
    if page.title == OVERVIEW:
        drawn = [each.state() for each in agents.values()]
        page.run()
        _watch(list(agents.values()), drawn)
    elif agent_id and agent_id not in agents:
        links = [[link(address.of_agent(each.id)("Summary"), each.name), ". "] for each in agents.values()]
        show_empty(f"This link is for the agent “{agent_id}”", "This dashboard is serving ", links)
    else:
        _draw_agent(agent, page, list(agents.values()))


def _has_development_key() -> bool:
    given = st.query_params.get("key", "")
    return hmac.compare_digest(given.encode(), loader.development_key().encode())


def _draw_agent(agent: Project, page: st.Page, agents: Sequence[Project]) -> None:
    state = agent.state()
    history = state.history
    chosen = facets.read_facets()
    runs = chosen.select(history.runs)
    offered = facet_values(history.runs)
    with st.sidebar:
        if len(agents) > 1:
            draw_agent_picker(agent, agents)
        if history.runs:
            show(heading("Filter runs"))
            facets.draw_facets(chosen, offered, history.runs, page.title)
    if is_new_run_open() and not is_form_open():  # Streamlit shows one dialog at a time.
        open_new_run(agent, state.definition)
    context = PageContext(agent, state, runs, chosen.branches)
    with st.container():  # Always there, so that a notice coming or going does not redraw the page below it.
        notices = [*store_notice(agent), *_notices(state, chosen, offered)]
        if page.title in ("Summary", "Dashboard"):
            notices.append(branch_notice(context, page.title))
        show(notices, _active_filters(chosen, len(runs), len(history.runs), page.title))
    if history.runs or "run" in st.query_params:
        st.session_state["context"] = context
        with st.container(key=f"page-{page.title}"):
            page.run()
    if not history.runs:
        title = with_code("No runs found yet — execute `holodeck test` to generate one")
        show_empty(title, f"Runs are read from results/{agent.id}/, and appear here as soon as they are saved.")
    _watch([agent], [state])


@st.fragment(run_every=REFRESH_SECONDS)
def _watch(agents: Sequence[Project], drawn: object) -> None:
    key = current_visitor().viewer_key
    if key and key != st.query_params.get("key"):  # It has been rotated.
        st.query_params["key"] = key
    if is_form_open():
        return
    states = [agent.state(REFRESH_SECONDS / 2) for agent in agents]
    if states != drawn or is_store_notice_stale(agents) or are_signs_stale(list(loader.agents().values())):
        st.rerun()


def _notices(state: State, chosen: Facets, offered: FacetValues) -> Iterator[Html]:
    history = state.history
    for name, meant in state.definition.misspelled_outputs(history).items():
        yield notice(
            f"share.outputs names “{name}”, which no run has, so the public pages still show “{meant}”.", kind="warning"
        )
    for problem in (*facets.unreadable(), *facets.gone(chosen, offered)):
        yield notice(problem, kind="warning")
    if history.skipped:
        title = f"{formatting.count(len(history.skipped), 'file')} in the results folder skipped"
        reasons = [tag("li", "", f"{file}: {reason}") for file, reason in history.skipped[:_MOST_SKIPPED]]
        if len(history.skipped) > _MOST_SKIPPED:
            reasons.append(tag("li", "", "The server's log names the rest."))
        yield notice(details(title, tag("ul", "", reasons)), kind="warning")
    if history.other_agents:
        names = ", ".join(f"“{name}”" for name in history.other_agents)
        yield notice(f"The results folder also holds runs of {names}, which are left out.")


def _active_filters(chosen: Facets, shown: int, total: int, page: str) -> Html:
    """Said on the page too, since the sidebar is closed on a phone."""
    if chosen == Facets():
        return Html()
    clear = link(address.href(page, **dict.fromkeys(facets.WRITERS), page=None), "Clear filters")
    chips = map(chip, _filter_labels(chosen))
    return tag("p", "hd-chips", muted(f"{shown:,} of {formatting.count(total, 'run')}"), chips, clear)


def _filter_labels(chosen: Facets) -> Iterator[str]:
    if chosen.first_day:
        yield f"from {chosen.first_day}"
    if chosen.last_day:
        yield f"to {chosen.last_day}"
    yield from (f"prompt {version}" for version in chosen.versions)
    yield from chosen.models
    yield from (f"branch {name}" for name in chosen.branches)
    yield from (f"tag {name}" for name in chosen.tags)
    if chosen.min_pass:
        yield f"pass rate ≥ {chosen.min_pass}%"


if __name__ == "__main__":
    main()
