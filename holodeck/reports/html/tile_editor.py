"""A dashboard's tiles with the controls that move, size, open and remove them."""

from collections.abc import Mapping, Sequence

from holodeck.reports import formatting
from holodeck.reports.html.tags import Child, Html, chip, group_heading, tag
from holodeck.reports.html.tiles import TileDrawer
from holodeck.tiles.scope import Data


def editable_groups(
    groups: Sequence[tuple[str, Mapping[str, Data]]], drawer: TileDrawer, *, may_change_public: bool
) -> Html:
    """Draw the editor of a dashboard. Each group is its title, and its tiles by id."""
    drawn = [_group(title, tiles, drawer, may_change_public) for title, tiles in groups]
    add_group = tag("p", "", _button("group", "Add a group", None))
    template = tag("template", "", _group("", {}, drawer, may_change_public))
    announcer = tag("p", "hd-unseen", aria_live="polite")
    return tag("div", "hd hd-stack hd-editor", group_heading(""), drawn, add_group, template, announcer)


def _group(title: str, tiles: Mapping[str, Data], drawer: TileDrawer, may_change_public: bool) -> Html:
    is_locked = not may_change_public and any(tile["public"] for tile in tiles.values())
    controls = [
        tag("input", "", value=title, placeholder="Group title", aria_label="Group title", disabled=is_locked),
        _button("add", "Add a tile", None),
    ]
    if not is_locked:
        controls += [
            _button("up", "↑", "Move the group up"),
            _button("down", "↓", "Move the group down"),
            _button("ungroup", "Remove group", None),
        ]
    drawn = [
        drawer.tile({**tile, "number": 0}, _tools(tile, may_change_public or not tile["public"]), data_id=tile_id)
        for tile_id, tile in tiles.items()
    ]
    return tag("div", "hd-group hd-stack", tag("div", "hd-tools", controls), tag("div", "hd-tiles", drawn))


def _tools(tile: Data, may_change: bool) -> Html:
    title = formatting.one_line(tile["title"], 60)
    visibility = chip("public" if tile["public"] else "private")
    if not may_change:
        return tag("div", "hd-tools", visibility)
    widths = [
        tag("option", "", f"{width} wide", value=str(width), selected=width == tile["width"]) for width in range(1, 5)
    ]
    controls: Child = [
        _button("grip", "⠿", f"Move {title}: drag it, or use the arrow keys"),
        visibility,
        tag("select", "hd-button", widths, aria_label=f"Width of {title}"),
        _button("edit", "Edit", f"Edit {title}"),
        _button("remove", "✕", f"Remove {title}"),
    ]
    return tag("div", "hd-tools", controls)


def _button(action: str, text: str, label: str | None) -> Html:
    return tag("button", "hd-button", text, type="button", data_do=action, aria_label=label, title=label)
