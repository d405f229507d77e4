"""A three-way merge of `dashboard` blocks, so that two people's edits both hold where they do not touch."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from holodeck.runs.identity import digest
from holodeck.tiles.layout import block_of, groups_of
from holodeck.tiles.scope import Data

Side = Literal["mine", "theirs"]


class Merged(NamedTuple):
    """The block that holds both edits."""

    block: Data
    clashes: list[str]
    """What both sides changed in different ways, such as `the range`. There the preferred side holds."""


@dataclass
class _Version:
    """A block whose groups and tiles have keys, which are equal for the same one in another version."""

    block: Data
    titles: dict[str, str] = field(default_factory=dict)
    """Of the groups, in page order."""
    tiles: dict[str, Data] = field(default_factory=dict)
    """In page order."""
    group_of: dict[str, str] = field(default_factory=dict)

    def members(self, group: str) -> list[str]:
        return [key for key in self.tiles if self.group_of[key] == group]


def merge(base: Data, mine: Data, theirs: Data, prefer: Side = "mine") -> Merged:
    """Merge two edits of `base`. All three are as `Dashboard.written` gives them."""
    start = _keyed(base, _Version({}))
    merger = _Merger(start, _keyed(mine, start), _keyed(theirs, start), prefer)
    block = block_of(merger.settings(), merger.groups())
    return Merged(block, list(dict.fromkeys(merger.clashes)))


@dataclass
class _Merger:
    base: _Version
    mine: _Version
    theirs: _Version
    prefer: Side
    clashes: list[str] = field(default_factory=list)

    @property
    def versions(self) -> tuple[_Version, _Version, _Version]:
        return self.base, self.mine, self.theirs

    def settings(self) -> Data:
        ranges = [{key: each.block[key] for key in ("runs", "days") if key in each.block} for each in self.versions]
        filters = [each.block.get("filters", []) for each in self.versions]
        every = {name for names in filters for name in names}
        kept = {name for name in every if self._value([name in names for names in filters], "the filters")}
        merged: Data = self._value(ranges, "the range")
        return merged | {"filters": self._order(filters, kept, "the filters")}

    def groups(self) -> list[tuple[str, list[Data]]]:
        members: dict[str, dict[str, Data]] = {}
        for key in self.mine.tiles | self.theirs.tiles:
            tile = self._tile(key)
            if tile:
                group = self._field([each.group_of for each in self.versions], key, f"the place of {_name(tile)}")
                members.setdefault(group, {})[key] = tile
        groups = []
        for group in self._order([list(each.titles) for each in self.versions], members, "the order of the groups"):
            titles = [each.titles for each in self.versions]
            title = self._field(titles, group, f"the title of the group “{self.base.titles.get(group)}”")
            orders = [each.members(group) for each in self.versions]
            order = self._order(orders, members[group], "the order of the tiles")
            groups.append((title, [members[group][key] for key in order]))
        return groups

    def _tile(self, key: str) -> Data | None:
        """Merge field by field, unless the tile was removed or its audience changed, which touches every field."""
        base, mine, theirs = (each.tiles.get(key) for each in self.versions)
        what = _name(base or mine or theirs or {})
        if not (base and mine and theirs) or mine.get("public") != theirs.get("public"):
            whole: Data | None = self._value([base, mine, theirs], what)
            return whole
        fields = {name: self._value([base.get(name), mine.get(name), theirs.get(name)], what) for name in mine | theirs}
        return {name: value for name, value in fields.items() if value is not None}

    def _field(self, versions: Sequence[Mapping[str, str]], key: str, what: str) -> str:
        """Merge a fact about a tile or group that stays. A side that removed it has no say."""
        base, mine, theirs = (each.get(key) for each in versions)
        value: str = self._value([base, *(base if each is None else each for each in (mine, theirs))], what)
        return value

    def _value(self, versions: Sequence[Any], what: str) -> Any:
        base, mine, theirs = versions
        if mine in (base, theirs):
            return theirs
        if theirs == base:
            return mine
        self.clashes.append(what)
        return mine if self.prefer == "mine" else theirs

    def _order(self, versions: Sequence[list[str]], kept: Collection[str], what: str) -> list[str]:
        """Take their order, and put in it what I added or moved, each after what it follows in mine."""
        base, mine, theirs = ([key for key in order if key in kept] for order in versions)
        moved = self._moved(base, mine)
        for key in moved & self._moved(base, theirs):
            if _before(key, mine, base) != _before(key, theirs, base):
                self.clashes.append(what)
                if self.prefer == "theirs":
                    moved.remove(key)
        order = [key for key in theirs if key not in moved]
        for position, key in enumerate(mine):
            if key not in order:
                order.insert(order.index(mine[position - 1]) + 1 if position else 0, key)
        return order + [key for key in base if key in kept and key not in order]

    def _moved(self, base: list[str], edited: list[str]) -> set[str]:
        """The fewest keys whose moves explain the new order. A user can move only private tiles, so those go first."""

        def weight(chain: list[str]) -> tuple[int, int]:
            return sum(self.base.tiles.get(key, {}).get("public") is not False for key in chain), len(chain)

        position = {key: index for index, key in enumerate(base)}
        common = [key for key in edited if key in position]
        chains: list[list[str]] = [[]]
        for key in common:
            earlier = [chain for chain in chains if not chain or position[chain[-1]] < position[key]]
            chains.append([*max(earlier, key=weight), key])
        return set(common) - set(max(chains, key=weight))


def _before(key: str, order: list[str], among: Collection[str]) -> list[str]:
    return [other for other in order[: order.index(key)] if other in among][-1:]


def _name(tile: Data) -> str:
    if "title" in tile:
        return f"the tile “{tile['title']}”"
    return f"a {_kind(tile)} tile"


def _kind(tile: Data) -> str:
    return next(iter(tile))


_SAME_TILE: tuple[Callable[[str, Data], Hashable], ...] = (
    lambda group, tile: (group, digest(tile)),
    lambda _, tile: digest(tile),
    lambda _, tile: digest({name: value for name, value in tile.items() if name not in ("width", "public")}),
    lambda _, tile: (_kind(tile), tile["title"] if "title" in tile else digest(tile[_kind(tile)])),
    lambda _, tile: (_kind(tile), digest(tile[_kind(tile)])),
    lambda group, tile: (group, _kind(tile)),
)
"""Tiles have no ids. These tell, surest first, which one an edited tile was, from its group's title and itself."""


def _keyed(block: Data, base: _Version) -> _Version:
    """Give each group and tile the key that it has in `base`. Two sides that add the same one give it one key."""
    groups = groups_of(block)
    placed = [(title, tile) for title, tiles in groups for tile in tiles]
    found = _match_tiles(placed, base)
    tile_keys = iter(_all_keys(found, [digest(each) for each in placed], base.tiles))
    members = [{next(tile_keys): tile for tile in tiles} for _, tiles in groups]
    titles = [title for title, _ in groups]
    group_keys = _all_keys(_match_groups(titles, members, base), titles, base.titles)
    version = _Version(block)
    for group, title, tiles in zip(group_keys, titles, members, strict=True):
        version.titles[group] = title
        version.tiles |= tiles
        version.group_of |= dict.fromkeys(tiles, group)
    return version


def _match_tiles(placed: Sequence[tuple[str, Data]], base: _Version) -> dict[int, str]:
    found: dict[int, str] = {}
    for identity in _SAME_TILE:
        free: dict[Hashable, list[str]] = {}
        for key, tile in base.tiles.items():
            if key not in found.values():
                free.setdefault(identity(base.titles[base.group_of[key]], tile), []).append(key)
        for position, (title, tile) in enumerate(placed):
            candidates = free.get(identity(title, tile))
            if candidates and position not in found:
                found[position] = candidates.pop(0)
    return found


def _match_groups(titles: Sequence[str], members: Sequence[Collection[str]], base: _Version) -> dict[int, str]:
    """A group is the one with its title, or else the one that most of its tiles came from."""
    likeness = {
        (position, group): (title == base.titles[group], len(set(members[position]) & set(base.members(group))))
        for position, title in enumerate(titles)
        for group in base.titles
    }
    found: dict[int, str] = {}
    for position, group in sorted(likeness, key=likeness.__getitem__, reverse=True):
        if any(likeness[position, group]) and position not in found and group not in found.values():
            found[position] = group
    return found


def _all_keys(found: Mapping[int, str], names: Sequence[str], taken: Collection[str]) -> list[str]:
    """Return the key at each position: the one that was found, or else a new one made from its name."""
    uses = Counter(key.rpartition("#")[0] for key in taken)
    keys = []
    for position, name in enumerate(names):
        if position in found:
            keys.append(found[position])
        else:
            uses[name] += 1
            keys.append(f"{name}#{uses[name]}")
    return keys
