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


class Html(str):
    __slots__ = ()


Child: TypeAlias = "str | Iterable[Child] | None"


class Linker(Protocol):
    def __call__(self, page: str, /, **changes: str | None) -> str:
        """The address of a page, with these query values changed. None drops one."""


def nowhere(_page: str, /, **_changes: str | None) -> str:
    """The Linker of a page that leads to no other."""
    return ""


def tag(name: str, classes: str = "", /, *children: Child, **attributes: str | None) -> Html:
    """Attribute names are written with `_` for `-`."""
    pairs = {"class": classes or None, **attributes}
    written = "".join(
        f' {key.replace("_", "-")}="{_escape(value)}"' for key, value in pairs.items() if value is not None
    )
    return Html(f"<{name}{written}>" + ("" if name in ("img", "input") else f"{join(children)}</{name}>"))


def join(child: Child) -> Html:
    if isinstance(child, Html):
        return child
    if isinstance(child, str):
        return Html(_escape(child))
    return Html("".join(map(join, child or ())))


def _escape(text: str) -> str:
    # Line breaks too, since whoever places a fragment may re-indent it.
    return html.escape(formatting.visible(text)).replace("\n", "&#10;")


def link(href: str, *children: Child, classes: str = "", **attributes: str | None) -> Html:
    """A link within the dashboard, which follows it without loading the page again. With no address, it is inert."""
    if not href:
        role = "img" if attributes.get("aria_label") else None
        return tag("a", classes, *children, **attributes | {"tabindex": None, "role": role})
    return tag("a", classes, *children, href=href, data_hd_link="", **attributes)


def tab_stop(is_stop: bool) -> str | None:
    """A `tabindex`. A chart or grid of links has one stop for Tab, and the arrow keys reach the rest."""
    return None if is_stop else "-1"


def copy_button(title: str, text: str = "") -> Html:
    """With no text, it copies the link to the current view."""
    return tag("button", "hd-button", title, type="button", data_hd_copy=quote(text), aria_live="polite")


def badge(status: str, text: str | None = None) -> Html:
    sign = tag("span", "", formatting.SIGNS[status], aria_hidden="true")
    return tag("span", f"hd-badge hd-{status.replace(' ', '-')}", sign, " ", status if text is None else text)


def chip(text: str) -> Html:
    return tag("span", "hd-chip", formatting.one_line(text, 60))


def muted(*children: Child) -> Html:
    return tag("span", "hd-muted", *children)


def with_code(message: str) -> Html:
    """One of our own messages, in which `backticks` mark a command."""
    return join(tag("code", "", part) if at % 2 else part for at, part in enumerate(message.split("`")))


def heading(title: str, note: Child = None) -> Html:
    return tag("div", "hd-heading", tag("h2", "", title), muted(note) if note else None)


def group_heading(title: str) -> Html:
    """Tiles' own titles come under one, even where none is shown."""
    return heading(title) if title else tag("h2", "hd-unseen", "Tiles")


def notice(*children: Child, kind: str = "info") -> Html:
    return tag("div", f"hd-notice hd-notice-{kind}", *children, role="status" if kind == "info" else "alert")


def table(head: Child, rows: Iterable[Html], classes: str = "") -> Html:
    inner = tag("table", f"hd-table {classes}", tag("thead", "", tag("tr", "", head)), tag("tbody", "", rows))
    return scroller(inner)


def scroller(content: Html) -> Html:
    """For what may be wider than a phone. With no link inside, it takes the focus itself, so that keys scroll it."""
    return tag("div", "hd-scroll", content, tabindex=None if ' href="' in content else "0")


@functools.cache
def stylesheet() -> str:
    return files("holodeck.reports.html").joinpath("style.css").read_text(encoding="utf-8")
