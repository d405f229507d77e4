"""Put the reports' HTML and figures on the page."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import streamlit as st

from dashboard_app import address
from holodeck.api.project import Project
from holodeck.reports import formatting
from holodeck.reports.files import FORMATS, render
from holodeck.reports.html.tags import Child, Html, join, muted, notice, tag
from holodeck.reports.html.values import Block, Download, Folded, code, laid_out
from holodeck.reports.json_layout import pretty
from holodeck.runs.entry import RunEntry
from holodeck.runs.store import UnreadableRunError

_MOST_CHARACTERS = 300_000
_OPENER = "export default ({ data }) => { window.holodeckFollow(new URL(data, location.href).href) }"


@functools.cache
def asset(name: str) -> str:
    """Return the text of a script or stylesheet that lies beside Home.py."""
    return Path(__file__).parent.with_name(name).read_text(encoding="utf-8")


def markdown_text(text: str) -> str:
    """Escape a text for a widget's label, which Streamlit reads as Markdown.

    A backslash makes any ASCII sign plain. Links, emoji and arrows are found later, so a hidden space parts them.
    """
    parted = re.sub(r"(?i)[:@]|www|[-<>~](?=[-=>])", "\\g<0>\u200b", formatting.one_line(text))
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", parted)


def offer_reports(agent: Project, entry: RunEntry) -> None:
    """Draw a download button for each of a run's report formats."""

    def content(name: str) -> str:
        return render(agent.cached_run(entry), name, agent.path(entry), lambda: agent.why(entry))

    for name, form in FORMATS.items():
        file = f"{agent.id}-{entry.id}{form.suffix}"
        st.download_button(form.title, functools.partial(content, name), file, form.media_type, on_click="ignore")


def show(*children: Child) -> None:
    """Put fragments on the page as one element, unless they are all empty."""
    content = join(children)
    if content:
        st.html(tag("div", "hd hd-stack", content))


def show_blocks(blocks: Iterable[Block], key: str) -> None:
    """Put blocks on the page. Folded text is sent to the browser only once it is opened."""
    waiting: list[Html] = []
    for position, block in enumerate(blocks):
        if isinstance(block, Html):
            waiting.append(block)
            continue
        show(waiting)
        waiting = []
        if isinstance(block, Download):
            # Never as its own type: a recorded page must not run in the dashboard's origin.
            st.download_button(
                markdown_text(f"Download {block.file_name[:60]}"),
                block.path.read_bytes,
                block.file_name,
                "application/octet-stream",
                f"{key}-{position}",
                on_click="ignore",
            )
        else:
            _show_folded(block, f"{key}-{position}")
    show(waiting)


def _show_folded(block: Folded, key: str) -> None:
    expander = st.expander(block.title, key=key, on_change="rerun")
    if not expander.open:
        return
    with expander:
        _show_start(block.text, block.text, key)


def show_large_value(value: Any, key: str) -> None:
    """Put a text or JSON data on the page. Of one that would slow the page down, the rest is a download."""
    text = pretty(value)
    if len(text) <= _MOST_CHARACTERS:
        show(tag("div", "hd-value", tag("small", "", f"{len(text):,} characters"), laid_out(value)))
    else:
        _show_start(text, value if isinstance(value, str) else text, key)


def _show_start(text: str, whole: str, key: str) -> None:
    show(code(text[:_MOST_CHARACTERS]))
    if len(text) > _MOST_CHARACTERS:
        show(muted(f"The first {_MOST_CHARACTERS:,} of {len(text):,} characters."))
        st.download_button("Download all of it", lambda: whole, "text.txt", key=f"{key}-download")


def show_empty(title: Child, *advice: Child) -> None:
    """Say why there is nothing to show, and what to do about it."""
    show(tag("section", "hd-empty", tag("h2", "", title), tag("p", "", muted(advice))))


def show_mistake(problem: str | None) -> None:
    """Show the error in the agent file."""
    show_empty("The agent file has a mistake", "This page updates when you fix it.")
    show(notice(problem, kind="error"))


def show_unreadable(run: RunEntry, error: UnreadableRunError) -> None:
    """Say why a run's file cannot be opened."""
    show_empty("This run cannot be opened", f"{run.id}.json: {error}.")


def show_chart(figure: Any, key: str, description: str) -> None:
    """Draw a Plotly figure. A click on a point opens its run, and one on a marked change its comparison."""
    config = {"displayModeBar": False}
    event = st.plotly_chart(figure, key=key, on_select="rerun", selection_mode="points", config=config, alt=description)
    for point in event["selection"]["points"]:
        if point.get("customdata"):
            # Through a link, since `st.switch_page` would leave two entries in the browser's history.
            opener = st.components.v2.component("holodeck_opener", js=_OPENER)
            opener(key="opener", data=_address_of_point(point["customdata"]))
            st.stop()


def _address_of_point(ids: list[str]) -> str:
    if len(ids) > 1:
        return address.href("Compare", base=ids[1], new=ids[2])
    return address.href("Explorer", run=ids[0])


def scroll_to_chosen_case(key: str, *, is_placed: bool = False) -> None:
    """Scroll to the container `key` when another attempt is chosen. On a phone it is below the list, out of sight.

    `is_placed` says that something within it is being brought into view instead.
    """
    case = st.query_params.get("case")
    chosen = key, case, st.query_params.get("run"), st.query_params.get("repeat")
    if st.session_state.get("scrolled-to") == chosen:
        return
    st.session_state["scrolled-to"] = chosen
    if case and not is_placed:
        from streamlit_extras.scroll_to_element import scroll_to_element

        scroll_to_element(key, alignment="start")
