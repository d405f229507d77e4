"""Truncate a reply to what a model can afford to read, and say what was left out."""

import json
from dataclasses import dataclass
from typing import Any

MOST_CHARACTERS = 40_000
_NEWEST_LAST = ("points", "runs", "cells")
"""Lists along time, whose end matters most. A grid's runs and cells are truncated alike, and so still line up."""
_NEVER_TRUNCATED = ("tiles", "columns", "interval", "categories", "outline", "spans")


def truncate(data: dict[str, Any], *, along_time: bool = False) -> dict[str, Any]:
    """Return the data within the size limit, by truncating the longest lists and texts first.

    With `along_time`, a list in time order keeps its end.
    """
    truncated = data
    items = 256
    characters = 16_000
    while len(json.dumps(truncated, ensure_ascii=False)) > MOST_CHARACTERS and characters > 50:
        items = max(1, items // 2)
        characters //= 2
        truncated = _Limits(items, characters, along_time).apply(data)
        truncated["shortened"] = (
            f"This reply was shortened to {items} items per list and {characters:,} characters per text. "
            "A key that ends in _omitted counts the items left out. Narrow the request to see them."
        )
    return truncated


@dataclass(frozen=True)
class _Limits:
    items: int
    characters: int
    along_time: bool

    def apply(self, value: Any) -> Any:
        """Return a copy of the value that keeps to these limits."""
        if isinstance(value, str) and len(value) > self.characters:
            return f"{value[: self.characters]}… [{len(value) - self.characters:,} more characters]"
        if isinstance(value, list | tuple):
            return [self.apply(item) for item in value]
        if isinstance(value, dict):
            return self._apply_to_dict(value)
        return value

    def _apply_to_dict(self, data: dict[str, Any]) -> dict[str, Any]:
        most_keys = max(40, self.items)
        kept: dict[str, Any] = {}
        if len(data) > most_keys:
            kept["keys_omitted"] = len(data) - most_keys
        for key, value in list(data.items())[:most_keys]:
            if self._is_too_long(key, value):
                kept[f"{key}_omitted"] = len(value) - self.items
                value = self._kept_items(key, value)
            kept[key] = self.apply(value)
        return kept

    def _is_too_long(self, key: str, value: Any) -> bool:
        if not isinstance(value, list) or len(value) <= self.items or key in _NEVER_TRUNCATED:
            return False
        is_table_row = key == "cells" and isinstance(value[0], dict)
        return not is_table_row

    def _kept_items(self, key: str, items: list[Any]) -> list[Any]:
        if self.along_time and key in _NEWEST_LAST:
            return items[-self.items :]
        return items[: self.items]
