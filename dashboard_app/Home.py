"""Navigation, and the facets that the pages share."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast

import streamlit as st
from st_pages import get_nav_from_toml

from dashboard_app import address, facets, loader
from dashboard_app.draw import show, show_empty
from dashboard_app.frame import draw_frame
from dashboard_app.scene import Scene
from holodeck.analysis.facets import Facets, facet_values
from holodeck.folders import user_name
from holodeck.reports import words
from holodeck.reports.html.tags import Html, chip, heading, link, muted, notice, tag
from holodeck.runs.index import History
from holodeck.server.roles import ROLE_HEADER, Visitor

REFRESH_SECONDS = 2
_MOST_SKIPPED = 20


def main() -> None:
    pages = cast(list[st.Page], get_nav_from_toml(str(Path(__file__).parent / ".streamlit" / "pages.toml")))
    # Streamlit serves its default page only at "/", so that one just forwards.
    forward = st.Page(lambda: None, title="HoloDeck", default=True)
    page = st.navigation([forward, *pages], position="hidden")
    try:
        agent = loader.served_agent()
    except KeyError as missing:
        st.text(f"{missing} is not set. Start the dashboard with `holodeck test view`.")
        return

    definition = loader.definition(agent)
    if page.title == forward.title:
        has_tiles = definition.file and definition.file.agent.dashboard is not None and loader.history(agent).runs
        home = next(known for known in pages if known.title == ("Dashboard" if has_tiles else "Summary"))
        st.switch_page(home, query_params=address.query())

    st.set_page_config(f"{page.title} · {agent.name}", "🔷", layout="wide", initial_sidebar_state=250)
    draw_frame(agent.name, agent.id, [known.title for known in pages], page.title)
    if (asked := st.query_params.get("agent", agent.id)) != agent.id:
        own = link(
            address.href("Summary", **dict.fromkeys([*facets.NAMES, "run", "base", "new", "grid"]), agent=agent.id),
            "Show this one",
        )
        show_empty(f"This link is for the agent “{asked}”", f"This dashboard is serving {agent.name}. ", own, ".")
        return

    history = loader.history(agent)
    chosen = facets.read_facets()
    runs = chosen.select(history.runs)
    if history.runs:
        with st.sidebar:
            show(heading("Filter runs"))
            facets.draw_facets(chosen, facet_values(history.runs), history.runs, page.title)
    with st.container():  # Always there, so that a notice coming or going does not redraw the page below it.
        show(_notices(history, chosen), _active_filters(chosen, len(runs), len(history.runs), page.title))
    store = loader.review_store(agent)
    reviews = store.load()
    if history.runs or "run" in st.query_params or "preset" in st.query_params:
        insights = loader.insights(history)
        st.session_state["scene"] = Scene(agent, history.runs, runs, insights, definition, store, reviews, _visitor())
        with st.container(key=f"page-{page.title}"):
            page.run()
    if not history.runs:
        title = ["No runs found yet — execute ", tag("code", "", "holodeck test"), " to generate one"]
        show_empty(title, f"Runs are read from results/{agent.id}/, and appear here as soon as they are saved.")
    _watch(agent, (history, definition, reviews))


def _visitor() -> Visitor:
    """Without the guard, as in development, there is no header and the server is on loopback."""
    return Visitor("viewer" if st.context.headers.get(ROLE_HEADER) == "viewer" else "admin", user_name())


@st.fragment(run_every=REFRESH_SECONDS)
def _watch(agent: loader.ServedAgent, drawn: tuple[object, ...]) -> None:
    if (loader.history(agent), loader.definition(agent), loader.review_store(agent).load()) != drawn:
        st.rerun()


def _notices(history: History, chosen: Facets) -> Iterator[Html]:
    for problem in (*facets.unreadable(), *facets.gone(chosen, facet_values(history.runs))):
        yield notice(problem, kind="warning")
    if skipped := history.skipped:
        title = tag("summary", "", f"{words.count(len(skipped), 'file')} in the results folder skipped")
        reasons = [tag("li", "", f"{file}: {reason}") for file, reason in skipped[:_MOST_SKIPPED]]
        more = tag("li", "", "The server's log names the rest.") if len(skipped) > _MOST_SKIPPED else None
        yield notice(tag("details", "hd-more", title, tag("ul", "", reasons, more)), kind="warning")
    if history.other_agents:
        names = ", ".join(f"“{name}”" for name in history.other_agents)
        yield notice(f"The results folder also holds runs of {names}, which are left out.")


def _active_filters(chosen: Facets, shown: int, total: int, page: str) -> Html:
    """Said on the page too, since the sidebar is closed on a phone."""
    if chosen == Facets():
        return Html()
    texts = [
        chosen.first_day and f"from {chosen.first_day}",
        chosen.last_day and f"to {chosen.last_day}",
        *(f"prompt {version}" for version in chosen.versions),
        *chosen.models,
        *(f"tag {name}" for name in chosen.tags),
        chosen.min_pass and f"pass rate ≥ {chosen.min_pass}%",
    ]
    clear = link(address.href(page, **dict.fromkeys(facets.NAMES), page=None), "Clear filters")
    chips = [chip(str(text)) for text in texts if text]
    return tag("p", "hd-chips", muted(f"{shown:,} of {words.count(total, 'run')}"), chips, clear)


if __name__ == "__main__":
    main()
