"""A dashboard while someone is changing it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from uuid import uuid4

import streamlit as st

from holodeck.tiles.block import Dashboard
from holodeck.tiles.layout import block_of, groups_of


def _new_id() -> str:
    return uuid4().hex


@dataclass
class TileForm:
    """The form of one tile, while it is open."""

    group: int
    tile_id: str | None
    """None for a new tile."""
    opened_with: dict[str, Any]
    filled_in: dict[str, Any]
    id: str = field(default_factory=_new_id)

    @property
    def key(self) -> str:
        """What the keys of its widgets start with."""
        return f"tile-form-{self.id}"


@dataclass
class Draft:
    """One visitor's unsaved changes to a dashboard."""

    base: dict[str, Any]
    """The block that it started from."""
    settings: dict[str, Any]
    """The range and the filters."""
    tiles: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By an id that lasts through moves."""
    groups: list[tuple[str, list[str]]] = field(default_factory=list)
    """Each one's title and tile ids."""
    id: str = field(default_factory=_new_id)
    version: int = 0
    """Changes when the tiles must be drawn again. The browser's own moves leave it as it is."""
    last_edited: str | None = None
    form: TileForm | None = None
    problem: str | None = None
    clash: tuple[str, str] | None = None
    """What someone else has changed too, and the revision in which they did."""

    @classmethod
    def of(cls, dashboard: Dashboard) -> Self:
        """Start a draft from a dashboard."""
        block = dashboard.written()
        draft = cls(block, {key: block[key] for key in ("runs", "days", "filters") if key in block})
        for number, (title, tiles) in enumerate(groups_of(block)):
            draft.groups.append((title, []))
            for tile in tiles:
                draft.put(number, None, dict(tile))
        draft.version = 0
        draft.last_edited = None
        return draft

    def block(self) -> dict[str, Any]:
        """Return the draft as an agent file's `dashboard` block, without its empty groups."""
        return block_of(self.settings, [(title, [self.tiles[each] for each in ids]) for title, ids in self.groups])

    def put(self, group: int, tile_id: str | None, tile: dict[str, Any]) -> None:
        """Replace a tile, or with no id add it to the end of a group."""
        if tile_id is None:
            tile_id = _new_id()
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


def is_form_open() -> bool:
    """Return whether the visitor is filling in a tile's form."""
    return any(draft.form for draft in drafts().values())
