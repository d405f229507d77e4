"""The `dashboard` block of agent.yaml."""

from collections.abc import Iterator
from typing import Annotated, Any, Self, Union

from pydantic import BeforeValidator, Discriminator, Field, PositiveInt, Tag, ValidationError, model_validator

from holodeck.config.loader import AgentFile
from holodeck.config.problems import Problem, nearest, problems_in, suggest
from holodeck.config.schema.agent import Loc
from holodeck.config.schema.base import Block, Text
from holodeck.tiles.kinds import over_time, setups, what_runs_made, which_cases, words_and_links
from holodeck.tiles.tile import MOST_RUNS, Tile

DEFAULT_RUNS = 20
MOST_TILES = 60

KINDS: dict[str, type[Tile]] = {
    kind.KIND: kind
    for module in (over_time, setups, which_cases, what_runs_made, words_and_links)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Tile) and kind is not Tile
}


def _kind_of(tile: Any) -> str:
    return f"<{tile.KIND if isinstance(tile, Tile) else next(key for key in tile if key in KINDS)}>"


def _meant_as_kind(tile: dict[str, Any]) -> str | None:
    others = [key for key in tile if not any(key in kind.model_fields for kind in KINDS.values())]
    return next((key for key in others if nearest(key, KINDS)), others[0] if others else None)


def _has_one_kind(tile: Any) -> Any:
    if isinstance(tile, Tile):
        return tile
    if not isinstance(tile, dict):
        raise ValueError("write a tile as a map, such as {outcome: true}")
    if len(kinds := [key for key in tile if key in KINDS]) > 1:
        raise ValueError(f"a tile has one kind, but this has {' and '.join(kinds)}. Start each tile with '- '")
    if not kinds:
        key = _meant_as_kind(tile)
        problem = f"{key!r} is not a kind of tile" if key else "this tile has no kind"
        raise ValueError(f"{problem}. {suggest(key or '', list(KINDS))}".rstrip("."))
    return tile


_TAGGED = tuple(Annotated[kind, Tag(f"<{name}>")] for name, kind in KINDS.items())
AnyTile = Annotated[Union[_TAGGED], Discriminator(_kind_of), BeforeValidator(_has_one_kind)]  # type: ignore[valid-type]  # noqa: UP007


class Group(Block):
    title: Text | None = None
    tiles: list[AnyTile]


class Dashboard(Block):
    tiles: list[AnyTile] | None = None
    groups: Annotated[list[Group], Field(max_length=20)] | None = None
    runs: int | None = Field(None, ge=1, le=MOST_RUNS)
    days: Annotated[PositiveInt, Field(le=3650)] | None = None
    filters: list[Text] = Field(default_factory=list, max_length=10)

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        for one, other in (("tiles", "groups"), ("runs", "days")):
            if getattr(self, one) is not None and getattr(self, other) is not None:
                raise ValueError(f"set either {one!r} or {other!r}, not both")
        if (count := len(list(self.placed()))) > MOST_TILES:
            raise ValueError(f"a dashboard may have {MOST_TILES} tiles, and this has {count}")
        return self

    def placed(self) -> Iterator[tuple[Loc, str | None, Tile]]:
        """Each tile in page order, with its place and its group's title."""
        if self.groups is not None:
            for number, group in enumerate(self.groups):
                yield from ((("groups", number, "tiles", at), group.title, tile) for at, tile in enumerate(group.tiles))
            return
        usual = [{"outcome": True, "width": 2}, {"duration": True, "width": 2}, {"failures": True, "width": 4}]
        tiles = [KINDS[next(iter(tile))].model_validate(tile) for tile in usual] if self.tiles is None else self.tiles
        yield from ((("tiles", at), None, tile) for at, tile in enumerate(tiles))


def _at_misspelled_kind(problem: Problem, file: AgentFile) -> Problem:
    """A tile may span several lines, and its kind need not be on the first."""
    tile = file.source.find(problem.loc).value
    if problem.loc[-2:-1] == ("tiles",) and isinstance(tile, dict) and not KINDS.keys() & tile.keys():
        return problem._replace(loc=(*problem.loc, key)) if (key := _meant_as_kind(tile)) else problem
    return problem


def read_dashboard(file: AgentFile) -> Dashboard:
    try:
        dashboard = Dashboard.model_validate(file.source.root.get("dashboard") or {})
    except ValidationError as error:
        problems = problems_in(error, Dashboard, file.source, under=("dashboard",))
        raise file.source.error(*(_at_misspelled_kind(problem, file) for problem in problems)) from None
    presets = list(file.agent.presets or ())
    for loc, _, tile in dashboard.placed():
        for index, link in enumerate(tile.links if isinstance(tile, words_and_links.LinksTile) else ()):
            if link.preset and link.preset not in presets:
                advice = suggest(link.preset, presets) or "Declare it under 'presets'."
                raise file.source.error(
                    Problem(("dashboard", *loc, "links", index), f"there is no such preset. {advice}")
                )
    return dashboard
