"""Build HTML in which every text is escaped unless it was itself built here."""

import functools
import html
from collections.abc import Iterable
from importlib.resources import files
from typing import Protocol, TypeAlias
from urllib.parse import quote

from holodeck.reports import formatting

# Mid tones that hold on white and on near-black, after Okabe and Ito's palette for colour-blind readers.
COLOURS = ("#2f7ed8", "#e08a00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8a7fd6", "#8c8c8c")
_STYLES = (
    "base",
    "summary",
    "attempts",
    "traces",
    "comparisons",
    "failures",
    "tiles",
    "customize",
    "reviews",
    "launch",
    "documents",
)


class Html(str):
    """Markup that was built here, and is not escaped again."""

    __slots__ = ()


Child: TypeAlias = "str | Iterable[Child] | None"
Attribute: TypeAlias = str | bool | None


class Linker(Protocol):
    """Builds the addresses of the dashboard's pages."""

    def __call__(self, page: str, /, **changes: str | None) -> str:
        """The address of a page, with these query values changed. None drops one."""


def nowhere(_page: str, /, **_changes: str | None) -> str:
    """Return no address, as the Linker of a page that leads to no other."""
    return ""


def tag(name: str, classes: str = "", /, *children: Child, **attributes: Attribute) -> Html:
    """Build an element. Attribute names are written with `_` for `-`.

    An attribute that is None or False is left out. True sets one such as `open`, or an ARIA state.
    """
    pairs = {"class": classes or None, **attributes}
    written = "".join(_attribute(key, value) for key, value in pairs.items() if value not in (None, False))
    if name in ("img", "input"):
        return Html(f"<{name}{written}>")
    return Html(f"<{name}{written}>{join(children)}</{name}>")


def _attribute(key: str, value: Attribute) -> str:
    if not isinstance(value, str):
        value = "true" if key.startswith("aria_") else ""
    return f' {key.replace("_", "-")}="{_escape(value)}"'


def join(child: Child) -> Html:
    """Join fragments into one, escaping those that are plain text."""
    if isinstance(child, Html):
        return child
    if isinstance(child, str):
        return Html(_escape(child))
    return Html("".join(map(join, child or ())))


def _escape(text: str) -> str:
    # Line breaks too, since whoever places a fragment may re-indent it.
    return html.escape(formatting.visible(text)).replace("\n", "&#10;")


def link(href: str, *children: Child, classes: str = "", **attributes: Attribute) -> Html:
    """Build a link that the dashboard follows without loading the page again. With no address, it is inert."""
    if not href:
        role = "img" if attributes.get("aria_label") else None
        return tag("a", classes, *children, **attributes | {"tabindex": None, "role": role})
    return tag("a", classes, *children, href=href, data_hd_link="", **attributes)


def outside_link(url: str, text: str) -> Html:
    """Link to another site, in a new tab. The address may come from anyone's run file, and so must be a web address."""
    if not url.startswith(("https://", "http://")):
        return join(text)
    return tag("a", "", text, href=url, target="_blank", rel="noopener noreferrer")


def tab_stop(is_stop: bool) -> str | None:
    """Return a `tabindex`. A chart or grid of links has one stop for Tab, and the arrow keys reach the rest."""
    if is_stop:
        return None
    return "-1"


def copy_button(title: str, text: str = "") -> Html:
    """Build a button that copies `text`, or else the link to the current view."""
    return tag("button", "hd-button", title, type="button", data_hd_copy=quote(text), aria_live="polite")


def badge(status: str, text: str | None = None) -> Html:
    """Show a status with its sign and colour. `text` replaces the status's own word."""
    if text is None:
        text = status
    sign = tag("span", "", formatting.SIGNS[status], aria_hidden="true")
    return tag("span", f"hd-badge hd-{status.replace(' ', '-')}", sign, " ", text)


def chip(text: str) -> Html:
    """Show a short label in a pill."""
    return tag("span", "hd-chip", formatting.one_line(text, 60))


def muted(*children: Child) -> Html:
    """Show secondary text."""
    return tag("span", "hd-muted", *children)


def with_code(message: str) -> Html:
    """Show one of our own messages, in which `backticks` mark a command."""
    return join(tag("code", "", part) if at % 2 else part for at, part in enumerate(message.split("`")))


def heading(title: str, note: Child = None) -> Html:
    """Build a section's heading, with a muted note beside it."""
    parts = [tag("h2", "", title)]
    if note:
        parts.append(muted(note))
    return tag("div", "hd-heading", parts)


def group_heading(title: str) -> Html:
    """Build the heading of a group of tiles. With no title, there is one for screen readers alone."""
    if title:
        return heading(title)
    return tag("h2", "hd-unseen", "Tiles")


def notice(*children: Child, kind: str = "info") -> Html:
    """Build a boxed message, whose `kind` is info, warning or error."""
    return tag("div", f"hd-notice hd-notice-{kind}", *children, role="status" if kind == "info" else "alert")


def details(title: str, *children: Child, classes: str = "hd-more", is_open: bool = False) -> Html:
    """Build a block that expands from its title."""
    return tag("details", classes, tag("summary", "", title), *children, open=is_open)


def definition(name: str, value: Child) -> Html:
    """Build one entry of a `dl`."""
    return tag("div", "", tag("dt", "", name), tag("dd", "", value))


def column_heads(*titles: str) -> list[Html]:
    """Build the header cells of a table."""
    return [tag("th", "", title, scope="col") for title in titles]


def table_row(cells: Iterable[Child]) -> Html:
    """Build a table row of plain cells."""
    return tag("tr", "", [tag("td", "", cell) for cell in cells])


def table(head: Child, rows: Iterable[Html], classes: str = "") -> Html:
    """Build a table that scrolls sideways."""
    inner = tag("table", f"hd-table {classes}", tag("thead", "", tag("tr", "", head)), tag("tbody", "", rows))
    return scroller(inner)


def scroller(content: Html) -> Html:
    """Wrap what may be wider than a phone.

    With no link inside, it takes the focus itself, so that keys scroll it.
    """
    return tag("div", "hd-scroll", content, tabindex=None if ' href="' in content else "0")


@functools.cache
def stylesheet() -> str:
    """Return the CSS of every page."""
    folder = files("holodeck.reports.html") / "styles"
    return "\n".join((folder / f"{name}.css").read_text(encoding="utf-8") for name in _STYLES)
