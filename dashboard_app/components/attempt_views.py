"""The Explorer's two views of an attempt: its conversation and its trace."""

from typing import NamedTuple

import streamlit as st

from dashboard_app import address
from dashboard_app.components.draw import scroll_to_chosen_case, show
from dashboard_app.components.readers import ExplorerReader
from holodeck.analysis.span_tree import Node, SpanTree
from holodeck.reports import formatting
from holodeck.reports.html.conversation import Conversation
from holodeck.reports.html.paging import Page
from holodeck.reports.html.tags import Html, link, muted, notice, tag
from holodeck.reports.html.waterfall import ROWS_PER_PAGE, Waterfall, failing_span
from holodeck.reports.search import Search
from holodeck.runs.results import TestResult
from holodeck.runs.trace import trace_of

_MESSAGES_PER_STEP = 40
"""What `messages` in the address counts."""
_STEPS_PER_PAGE = 3
_REVEALER = """export default function ask({ data, parentElement }) {
  if (!window.holodeckReveal) return void setTimeout(ask, 30, { data, parentElement }); // It is still loading.
  if (parentElement.asked !== JSON.stringify(data)) window.holodeckReveal(data);
  parentElement.asked = JSON.stringify(data);
}"""


class Target(NamedTuple):
    """What is to be opened and in view. One that the address names is also marked."""

    anchor: str
    is_named: bool = False


def draw_views(result: TestResult, reader: ExplorerReader, *, opens_at_failure: bool) -> Target | None:
    """Draw the view that the address names, under a tab for each.

    With `opens_at_failure`, a conversation in which the address names no place is scrolled to the turn that failed.
    """
    is_trace = st.query_params.get("view") == "trace" or "span" in st.query_params
    spans = formatting.count(len(result.trace or trace_of(result)), "span")
    tabs = [
        link(reader.href(view=None), "Conversation", aria_current=not is_trace),
        link(reader.href(view="trace"), tag("span", "", "Trace ", muted(spans)), aria_current=is_trace),
    ]
    content, target = _trace(result, reader) if is_trace else _conversation(result, reader)
    names_a_place = any(name in st.query_params for name in ("turn", "call", "messages", "q"))
    if not (opens_at_failure or is_trace or names_a_place):
        target = None
    show(tag("nav", "hd-views", tabs, aria_label="Views of this attempt"), content)
    return target


def bring_into_view(target: Target | None) -> None:
    """Scroll to the chosen attempt, or to the target within it. The page stays put for one that nobody chose."""
    scroll_to_chosen_case("detail", is_placed=target is not None)
    if target:
        revealer = st.components.v2.component("holodeck_revealer", js=_REVEALER)
        scrolls = target.is_named or "case" in st.query_params
        page = [st.query_params.get(name) for name in ("messages", "within", "spans")]
        data = {"anchor": target.anchor, "isNamed": target.is_named, "scrolls": scrolls, "page": page}
        revealer(key="revealer", data=data)


def _conversation(result: TestResult, reader: ExplorerReader) -> tuple[list[Html], Target | None]:
    search = Search(st.query_params.get("q", ""))
    position, target = _place_in_conversation(result, search, reader)
    size = _STEPS_PER_PAGE * _MESSAGES_PER_STEP
    page = Page(result.conversation, position // size + 1, size)
    chat = Conversation(result, reader, opens_all=search.is_for_text).stretch(page.start, page.start + size)
    pager = page.links(lambda number: reader.href(messages=str((number - 1) * _STEPS_PER_PAGE + 1)))
    gone = Html()
    if not (target and target.is_named):
        gone = _gone("turn", "call")
    return [gone, chat, pager], target


def _place_in_conversation(result: TestResult, search: Search, reader: ExplorerReader) -> tuple[int, Target | None]:
    """The position of the message that the address names, or else of the search's hit, or else of the failure."""
    messages = result.conversation
    turn, call = address.number("turn"), address.number("call")
    for position, message in enumerate(messages):
        if message.turn + 1 == turn:
            return position, Target(reader.anchor("turn", message.turn + 1), is_named=True)
        if call and message.tool_call == call - 1:
            return position, Target(reader.anchor("call", call), is_named=True)
    step = address.number("messages")
    if step and messages:
        position = min((step - 1) * _MESSAGES_PER_STEP, len(messages) - 1)
        return position, _turn_at(position, result, reader)
    hit = search.first_message(result)
    if hit is not None:
        return hit, _call_at(hit, result, reader) or _turn_at(hit, result, reader)
    if result.failing_steps:
        failing = result.deciding_turn
        for position, message in enumerate(messages):
            if message.turn == failing:
                return position, _turn_at(position, result, reader)
    return 0, None


def _turn_at(position: int, result: TestResult, reader: ExplorerReader) -> Target | None:
    if not result.turns:
        return None
    return Target(reader.anchor("turn", result.conversation[position].turn + 1))


def _call_at(position: int, result: TestResult, reader: ExplorerReader) -> Target | None:
    call = result.conversation[position].tool_call
    if call is None:
        return None
    return Target(reader.anchor("call", call + 1))


def _trace(result: TestResult, reader: ExplorerReader) -> tuple[list[Html], Target | None]:
    tree = SpanTree(result)
    named, within = (tree.nodes.get(st.query_params.get(name, "")) for name in ("span", "within"))
    if named:
        within = tree.branch_with(named, within, ROWS_PER_PAGE)
    outline = tree.outline(within, ROWS_PER_PAGE)
    wanted = named or failing_span(result, tree)
    page, _ = Page.with_chosen(outline, lambda row: row.node is wanted, address.number("spans"), ROWS_PER_PAGE)

    def zoom(node: Node | None, number: int | None = None) -> str:
        return reader.href(view="trace", within=node.span.id if node else None, spans=str(number) if number else None)

    pager = page.links(lambda number: zoom(within, number))
    waterfall = Waterfall(result, tree, reader, zoom).page(outline, page.items, within, pager)
    gone = Html() if named else _gone("span")
    if wanted and any(row.node is wanted for row in page.items):
        return [gone, waterfall], Target(reader.anchor("span", wanted.span.id), wanted is named)
    return [gone, waterfall], Target(reader.anchor("trace", "top"))


def _gone(*parts: str) -> Html:
    for part in parts:
        if part in st.query_params:
            key = formatting.one_line(st.query_params[part], 40)
            return notice(f"This attempt has no {part} “{key}”.", kind="warning")
    return Html()
