"""The groups and tiles of a `dashboard` block that is plain data."""

from collections.abc import Sequence

from holodeck.tiles.scope import Data


def groups_of(block: Data) -> list[tuple[str, list[Data]]]:
    """Return each group's title and tiles. A block without groups is one group with no title."""
    groups = block.get("groups") or [{"tiles": block.get("tiles", [])}]
    return [(group.get("title") or "", group["tiles"]) for group in groups]


def block_of(settings: Data, groups: Sequence[tuple[str, list[Data]]]) -> Data:
    """Return the block with these settings and groups, without the groups that are empty."""
    filled = [(title.strip(), tiles) for title, tiles in groups if tiles]
    if len(filled) > 1 or any(title for title, _ in filled):
        return settings | {"groups": [{"title": title or None, "tiles": tiles} for title, tiles in filled]}
    return settings | {"tiles": [tile for _, tiles in filled for tile in tiles]}


def tiles_of(block: Data) -> list[Data]:
    """Return the tiles in page order."""
    return [tile for _, tiles in groups_of(block) for tile in tiles]
