"""Texts and JSON values in a page, with the long ones set aside until they are asked for."""

import ast
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holodeck.reports.html.tags import Html, muted, tag

LARGE_RESULT = 4096
"""A tool's arguments or result over this many bytes of JSON start collapsed."""
LONG_TEXT = 10_000
_LARGEST_PARSED = 1_000_000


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


def prose(text: str) -> Html:
    """Show a text, truncated to LONG_TEXT characters."""
    if not text.strip():
        return tag("div", "hd-text", muted("(empty)"))
    parts = [text[:LONG_TEXT]]
    if len(text) > LONG_TEXT:
        parts.append(muted(f" … {len(text) - LONG_TEXT:,} more characters"))
    return tag("div", "hd-text", parts, dir="auto")


def rest_of(title: str, text: str) -> list[Block]:
    """Offer the whole of a text, if `prose` truncates it."""
    if len(text) > LONG_TEXT:
        return [Folded(title, text)]
    return []


def code(text: str) -> Html:
    """Show preformatted text. A long one takes the focus, so that keys scroll it."""
    may_scroll = len(text) > 300 or text.count("\n") > 9
    return tag("pre", "hd-code", text, tabindex="0" if may_scroll else None)


def pretty(value: Any) -> str:
    """Return indented JSON where the value is, or spells, a map or list.

    Function tools' results arrive as Python text.
    """
    if isinstance(value, str):
        if value.lstrip()[:1] not in ("{", "[") or len(value) > _LARGEST_PARSED:
            return value
        for parse in (json.loads, ast.literal_eval):
            try:
                return json.dumps(parse(value), indent=2, ensure_ascii=False)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
        return value
    return json.dumps(value, indent=2, ensure_ascii=False)
