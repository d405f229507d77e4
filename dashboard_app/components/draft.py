"""A dashboard while someone is changing it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Self

import streamlit as st

from holodeck.tiles.block import Dashboard

_numbers = count(1)


@dataclass
class Draft:
    """One visitor's unsaved changes to a dashboard."""

    revision: str
    """Of the dashboard that it started from."""
    settings: dict[str, Any]
    """The range and the filters."""
    tiles: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By an id that lasts through moves."""
    groups: list[tuple[str, list[str]]] = field(default_factory=list)
    """Each one's title and tile ids."""
    id: int = field(default_factory=lambda: next(_numbers))
    version: int = 0
    """Changes when the tiles must be drawn again. The browser's own moves leave it as it is."""
    last_edited: str | None = None
    open: tuple[int, str | None] | None = None
    """The group and id of the tile whose form is open. A new tile has no id yet."""
    problem: str | None = None
    conflict: tuple[str, str] | None = None
    """Why a save was refused, and the revision that it would have replaced."""

    @classmethod
    def of(cls, dashboard: Dashboard, revision: str) -> Self:
        """Start a draft from a dashboard."""
        block = dashboard.written()
        draft = cls(revision, {key: block[key] for key in ("runs", "days", "filters") if key in block})
        for number, group in enumerate(block.get("groups") or [{"tiles": block.get("tiles", [])}]):
            draft.groups.append((group.get("title", ""), []))
            for tile in group["tiles"]:
                draft.put(number, None, tile)
        draft.version = 0
        draft.last_edited = None
        return draft

    def block(self) -> dict[str, Any]:
        """Return the draft as an agent file's `dashboard` block, without its empty groups."""
        groups = [(title.strip(), [self.tiles[each] for each in ids]) for title, ids in self.groups if ids]
        if len(groups) > 1 or any(title for title, _ in groups):
            return self.settings | {"groups": [{"title": title or None, "tiles": tiles} for title, tiles in groups]}
        return self.settings | {"tiles": [tile for _, tiles in groups for tile in tiles]}

    def put(self, group: int, tile_id: str | None, tile: dict[str, Any]) -> None:
        """Replace a tile, or with no id add it to the end of a group."""
        if tile_id is None:
            tile_id = f"tile-{next(_numbers)}"
            self.groups[group][1].append(tile_id)
        self.tiles[tile_id] = tile
        self.redraw(tile_id)

    def redraw(self, edited: str | None = None) -> None:
        """Have the tiles drawn again. `edited` is the id of the tile that changed."""
        self.version += 1
        self.last_edited = edited
        self.problem = None

    def arrange(self, layout: Mapping[str, Any]) -> None:
        """Take the browser's order, titles and widths. A tile that it has seen and leaves out is removed."""
        if layout["draft"] != self.id:
            return
        unseen = [(at, each) for at, (_, ids) in enumerate(self.groups) for each in ids if each not in layout["seen"]]
        self.groups = [(str(group["title"]), [tile["id"] for tile in group["tiles"]]) for group in layout["groups"]]
        for at, tile_id in unseen:
            self.groups[min(at, len(self.groups) - 1)][1].append(tile_id)
        for group in layout["groups"]:
            for tile in group["tiles"]:
                if tile["width"]:
                    self.tiles[tile["id"]]["width"] = int(tile["width"])
        self.problem = None


def drafts() -> dict[str, Draft]:
    """Return this visitor's drafts, by agent id."""
    found: dict[str, Draft] = st.session_state.setdefault("drafts", {})
    return found
