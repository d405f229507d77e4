"""How a page leads to the parts of one attempt."""

import json
from typing import Any, Literal
from urllib.parse import quote

from holodeck.reports import formatting
from holodeck.reports.html.tags import Attribute, Child, Html, details, tag
from holodeck.reports.html.values import LARGE_RESULT, laid_out

Part = Literal["turn", "call", "span", "trace"]
"""Turns and calls go by their number, counted from 1, and spans by their id."""


class Reader:
    """For a page with no server, which holds everything. The dashboard has readers of its own."""

    holds_everything = True
    """Whether all of the attempt is on the page, so that a long text need be there only once."""

    def __init__(self, name: str, *, shows_trace: bool = False) -> None:
        """`name` tells this attempt from the others on its page."""
        self.name = name
        self.shows_trace = shows_trace

    def anchor(self, part: Part, key: int | str) -> str:
        """Return the id of a part's content. A link to it opens what is closed around it."""
        return f"{part}-{quote(str(key), safe='')}-{self.name}"

    def link(self, part: Part, key: int | str, *children: Child, classes: str = "", **attributes: Attribute) -> Html:
        """Build a link that opens a part and brings it into view."""
        return tag("a", classes, *children, href=f"#{self.anchor(part, key)}", **attributes)

    def fold(self, title: str, value: Any) -> Html:
        """Show a large value on request. The title is ours, never a user's."""
        return details(title, tag("div", "hd-value", laid_out(value)))

    def value(self, title: str, value: Any, classes: str = "") -> Html:
        """Show a value under its title, or on request if it is large."""
        size = len(json.dumps(value))
        if size > LARGE_RESULT:
            return self.fold(f"{title} ({formatting.size(size)})", value)
        return tag("div", f"hd-value {classes}".strip(), tag("small", "", title), laid_out(value))
