"""A dashboard's tiles with the controls that move, size, open and remove them."""

from collections.abc import Mapping, Sequence

from holodeck.reports import formatting
from holodeck.reports.html.tags import Child, Html, chip, group_heading, tag
from holodeck.reports.html.tiles import TileDrawer
from holodeck.tiles.scope import Data


def editable_groups(
    groups: Sequence[tuple[str, Mapping[str, Data]]], drawer: TileDrawer, *, may_change_public: bool
) -> Html:
    """Each group is its title, and its tiles by id."""

    def group(title: str, tiles: Mapping[str, Data]) -> Html:
        is_fixed = not may_change_public and any(tile["public"] for tile in tiles.values())
        name = tag(
            "input",
            "",
            value=title,
            placeholder="Group title",
            aria_label="Group title",
            disabled="" if is_fixed else None,
        )
        changes = [
            _button("up", "↑", "Move the group up"),
            _button("down", "↓", "Move the group down"),
            _button("ungroup", "Remove group", None),
        ]
        drawn = [
            drawer.tile({**tile, "number": 0}, _tools(tile, may_change_public or not tile["public"]), data_id=tile_id)
            for tile_id, tile in tiles.items()
        ]
        bar = tag("div", "hd-tools", name, _button("add", "Add a tile", None), None if is_fixed else changes)
        return tag("div", "hd-group hd-stack", bar, tag("div", "hd-tiles", drawn))

    more = [tag("p", "", _button("group", "Add a group", None)), tag("template", "", group("", {}))]
    said = tag("p", "hd-unseen", aria_live="polite")
    return tag("div", "hd hd-stack hd-editor", group_heading(""), [group(*each) for each in groups], more, said)


def _tools(tile: Data, may_change: bool) -> Html:
    title, reach = formatting.one_line(tile["title"], 60), chip("public" if tile["public"] else "private")
    if not may_change:
        return tag("div", "hd-tools", reach)
    widths = [
        tag("option", "", f"{width} wide", value=str(width), selected="" if width == tile["width"] else None)
        for width in range(1, 5)
    ]
    controls: Child = [
        _button("grip", "⠿", f"Move {title}: drag it, or use the arrow keys"),
        reach,
        tag("select", "hd-button", widths, aria_label=f"Width of {title}"),
        _button("edit", "Edit", f"Edit {title}"),
        _button("remove", "✕", f"Remove {title}"),
    ]
    return tag("div", "hd-tools", controls)


def _button(action: str, text: str, label: str | None) -> Html:
    return tag("button", "hd-button", text, type="button", data_do=action, aria_label=label, title=label)
