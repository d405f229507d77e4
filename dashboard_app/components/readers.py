"""How the dashboard leads to the parts of an attempt. A large text is sent only when it is opened, in a dialog."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from dashboard_app import address
from dashboard_app.components.draw import show_large_value
from dashboard_app.components.launch_sign import is_new_run_open
from holodeck.reports.html.reader import Part, Reader
from holodeck.reports.html.tags import Attribute, Child, Html, link, tag


class PageReader(Reader):
    """For an attempt that the address does not name, so that its links only move within the page."""

    holds_everything = False

    def __init__(self, name: str, *, shows_trace: bool = False) -> None:
        super().__init__(name, shows_trace=shows_trace)
        self._folded: dict[str, tuple[str, Any]] = {}

    def link(self, part: Part, key: int | str, *children: Child, classes: str = "", **attributes: Attribute) -> Html:
        """Build a link that reveal.js follows."""
        return super().link(part, key, *children, classes=classes, data_hd_to=self.anchor(part, key), **attributes)

    def fold(self, title: str, value: Any) -> Html:
        """Offer the dialog. The page behind it is not drawn anew, so what the visitor has opened stays open."""
        key = f"{len(self._folded) + 1}-{self.name}"
        self._folded[key] = title, value
        return tag("button", "hd-button hd-fold", title, type="button", data_hd_text=key, aria_haspopup="dialog")

    def open_wanted_text(self) -> None:
        """Open the large text that the address names, if it is among those that have been drawn."""
        wanted = self._folded.get(st.query_params.get("text", ""))
        if wanted and not is_new_run_open():  # Streamlit shows one dialog at a time.
            title, value = wanted
            st.dialog(title, width="large", on_dismiss=address.go)(show_large_value)(value, "large-text")


class ExplorerReader(PageReader):
    """For the Explorer's chosen attempt, each part of which has an address."""

    def __init__(self, name: str, attempt: Mapping[str, str | None]) -> None:
        """`attempt` has the values by which an address names it."""
        super().__init__(name, shows_trace=True)
        self._attempt = attempt

    def href(self, **changes: str | None) -> str:
        """Return the address of this attempt, with these changes. It names no other place in the attempt."""
        return address.href("Explorer", **self._attempt, **changes)

    def link(self, part: Part, key: int | str, *children: Child, classes: str = "", **attributes: Attribute) -> Html:
        """Build a link to the part's own address."""
        changes: dict[str, str | None] = {"view": None, part: str(key)}
        if part == "span":
            changes |= {"view": "trace", "within": st.query_params.get("within")}
        to = self.href(**changes)
        return link(to, *children, classes=classes, data_hd_to=self.anchor(part, key), **attributes)
