"""Texts and JSON values in a page, with the long ones set aside until they are asked for."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holodeck.reports.html.tags import Html, details, join, muted, tag
from holodeck.reports.json_layout import pretty

LARGE_RESULT = 4096
"""A tool's arguments or result over this many bytes of JSON start collapsed."""
LONG_TEXT = 10_000
_SHORTEST_REST = 100
_LONGEST_WORD = 40


@dataclass(frozen=True)
class Folded:
    """Text for the page to show on request. The title is ours, never a user's."""

    title: str
    text: str


@dataclass(frozen=True)
class Download:
    """A recorded file for the page to offer."""

    name: str
    path: Path

    @property
    def file_name(self) -> str:
        """A name that is safe to save it under."""
        plain = re.sub(r"[^\w. -]+", "_", self.name).strip(". ")
        return plain.removesuffix(self.path.suffix) + self.path.suffix


Block = Html | Folded | Download


def prose(text: str, shown: int = LONG_TEXT) -> Html:
    """Show a text. What follows its first `shown` characters expands in place."""
    if not text.strip():
        return tag("div", "hd-text", muted("(empty)"))
    if len(text) <= shown + _SHORTEST_REST:
        return tag("div", "hd-text", text, dir="auto")
    end = text.rfind(" ", shown - _LONGEST_WORD, shown) + 1 or shown
    rest = details(f"… {len(text) - end:,} more characters", text[end:], classes="hd-rest")
    return tag("div", "hd-text", text[:end], rest, dir="auto")


def code(text: str) -> Html:
    """Show preformatted text. A long one takes the focus, so that keys scroll it."""
    may_scroll = len(text) > 300 or text.count("\n") > 9
    return tag("pre", "hd-code", text, tabindex="0" if may_scroll else None)


def laid_out(value: Any) -> Html:
    """Show a text or JSON data. A text that is laid out for reading has a raw view too."""
    text = pretty(value)
    raw = None
    if isinstance(value, str) and value != text:
        raw = details("Raw", code(value), classes="hd-more hd-raw")
    return join([raw, code(text)])
