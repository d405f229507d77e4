"""Cut a reply down to what a model can afford to read, and say what was cut."""

import json
from typing import Any

MOST_CHARACTERS = 40_000
_NEWEST_LAST = ("points", "runs", "cells")
"""Lists along time, whose end matters most. A grid's runs and cells are cut alike, and so still line up."""
_NEVER_CUT = ("tiles", "columns", "interval", "categories")


def fitted(data: dict[str, Any], *, along_time: bool = False) -> dict[str, Any]:
    """The longest lists and texts give way first."""
    cut, items, characters = data, 256, 16_000
    while len(json.dumps(cut, ensure_ascii=False)) > MOST_CHARACTERS and characters > 50:
        items, characters = max(1, items // 2), characters // 2
        cut = _cut(data, items, characters, along_time)
        cut["shortened"] = (
            f"To fit, lists keep {items} items and texts {characters:,} characters. "
            "A key that ends in _omitted counts what its list lost. Ask for less to see more."
        )
    return cut


def _cut(value: Any, items: int, characters: int, along_time: bool) -> Any:
    if isinstance(value, str) and len(value) > characters:
        return f"{value[:characters]}… [{len(value) - characters:,} more characters]"
    if isinstance(value, list | tuple):
        return [_cut(item, items, characters, along_time) for item in value]
    if not isinstance(value, dict):
        return value
    most_keys = max(40, items)
    cut: dict[str, Any] = {"keys_omitted": len(value) - most_keys} if len(value) > most_keys else {}
    for key, item in list(value.items())[:most_keys]:
        is_row = key == "cells" and item and isinstance(item, list) and isinstance(item[0], dict)
        if isinstance(item, list) and len(item) > items and key not in _NEVER_CUT and not is_row:
            cut[f"{key}_omitted"] = len(item) - items
            item = item[-items:] if along_time and key in _NEWEST_LAST else item[:items]
        cut[key] = _cut(item, items, characters, along_time)
    return cut
