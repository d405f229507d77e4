"""A drawing as HTML, laid out as Streamlit will lay it out.

The outer parts have Streamlit's own test ids and key classes, so that frame.css applies to both.
"""

import re

from streamlit.proto.Block_pb2 import Block
from streamlit.proto.Element_pb2 import Element
from streamlit.proto.GapSize_pb2 import GapSize
from streamlit.proto.RootContainer_pb2 import RootContainer

from dashboard_app.first_screen import stand_ins
from dashboard_app.first_screen.session import Drawing, Node
from holodeck.reports.html.tags import Html, join, tag


def page_markup(drawing: Drawing) -> Html:
    """Return the stylesheets, the sidebar and the page."""
    unseen = tag("div", "", _children(drawing.root.child(RootContainer.EVENT)), hidden=True)
    sidebar = None
    if filters := _children(drawing.root.child(RootContainer.SIDEBAR)):
        sidebar = tag("aside", "first-sidebar", _stack(filters))
    page = tag("div", "", _stack(_children(drawing.root.child(RootContainer.MAIN))), data_testid="stMainBlockContainer")
    pane = tag("main", "", page, data_testid="stMain", tabindex="-1")
    return join([unseen, sidebar, tag("div", "first-page", tag("div", "", data_testid="stHeader"), pane)])


def _children(node: Node) -> Html:
    return join(_node(child) for _, child in sorted(node.children.items()))


def _node(node: Node) -> Html:
    if node.delta.HasField("new_element"):
        return _element(node.delta.new_element)
    return _block(node.delta.add_block, node)


def _element(element: Element) -> Html:
    kind = element.WhichOneof("type") or "empty"
    content = getattr(element, kind)
    if kind == "html":
        # Only `show` and `load_styles` draw these, from fragments in which all text is escaped.
        return tag("div", "", Html(content.body))
    stand_in = stand_ins.of_element(kind, content)
    if not stand_in:
        return Html()
    return tag("div", f"first-widget {_key_class(content.id)}", stand_in)


def _block(block: Block, node: Node) -> Html:
    kind = block.WhichOneof("type")
    if kind == "dialog":
        return Html()
    if kind == "popover":
        return stand_ins.popover(block.popover)
    if kind == "expandable":
        return stand_ins.expander(block.expandable)
    content = _children(node)
    if kind == "column":
        gap = "2rem" if block.column.gap_config.gap_size == GapSize.MEDIUM else "1rem"
        return tag("div", "first-column", _stack(content), style=f"--share: {block.column.weight:%}; --gap: {gap}")
    if block.height_config.pixel_height:
        return tag("div", "first-space", style=f"height: {block.height_config.pixel_height}px")
    if not content:
        return Html()
    if block.flex_container.direction == Block.FlexContainer.HORIZONTAL:
        gap = "2rem" if block.flex_container.gap_config.gap_size == GapSize.MEDIUM else "1rem"
        return tag("div", f"first-row {_key_class(block.id)}", content, style=f"gap: {gap}")
    return _stack(content, _key_class(block.id))


def _stack(content: Html, classes: str = "") -> Html:
    return tag("div", classes, content, data_testid="stVerticalBlock")


def _key_class(element_id: str) -> str:
    """An id is `$$ID-<hash>-<key>`."""
    key = element_id.split("-", 2)[-1]
    return "st-key-" + re.sub(r"[^\w-]", "-", key)
