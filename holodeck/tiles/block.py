"""The `dashboard` block of agent.yaml."""

import importlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Self, Union

import yaml
from pydantic import BeforeValidator, Discriminator, Field, PositiveInt, Tag, ValidationError, model_validator

from holodeck.config.document import parse_yaml
from holodeck.config.loader import AgentFile
from holodeck.config.problems import MOST_SHOWN, Problem, Source, key_path, nearest, problems_in, suggest
from holodeck.config.schema.agent import Loc
from holodeck.config.schema.base import Block, Text
from holodeck.errors import ConfigError
from holodeck.tiles.kinds import MODULES, notes_and_links
from holodeck.tiles.scope import MOST_RUNS
from holodeck.tiles.tile import Tile

DEFAULT_RUNS = 20
MOST_DAYS = 3650
MOST_FILTERS = 10
MOST_TILES = 60

KINDS: dict[str, type[Tile]] = {
    kind.KIND: kind
    for module in map(importlib.import_module, (f"holodeck.tiles.kinds.{name}" for name in MODULES))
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
    title: Text | None = Field(None, description="The heading above its tiles.")
    tiles: list[AnyTile]


class Dashboard(Block):
    tiles: list[AnyTile] | None = Field(None, description="The tiles, in page order. Not with groups.")
    groups: Annotated[list[Group], Field(max_length=20)] | None = Field(None, description="Tiles under headings.")
    runs: int | None = Field(None, ge=1, le=MOST_RUNS, description=f"The range, in runs. {DEFAULT_RUNS} if unset.")
    days: Annotated[PositiveInt, Field(le=MOST_DAYS)] | None = Field(
        None, description="The range, in days. Not with runs."
    )
    filters: list[Text] = Field(
        default_factory=list, max_length=MOST_FILTERS, description="Params or facts that get a menu."
    )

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

    @property
    def range(self) -> tuple[int | None, int | None]:
        """The runs or the days."""
        return None if self.days else self.runs or DEFAULT_RUNS, self.days

    def written(self) -> dict[str, Any]:
        """As the agent file would hold it."""
        block = self.model_dump(exclude_defaults=True, exclude={"tiles", "groups"})
        if self.groups is None:
            return block | {"tiles": [tile.written() for _, _, tile in self.placed()]}
        groups = [
            {**({"title": group.title} if group.title else {}), "tiles": list(map(Tile.written, group.tiles))}
            for group in self.groups
        ]
        return block | {"groups": groups}


class BadDashboardError(ConfigError):
    def __init__(self, message: str, place: str = "") -> None:
        super().__init__(message)
        self.place = place
        """Of the first mistake, such as `tiles[2].width`."""


def as_yaml(data: Any) -> str:
    return yaml.dump(
        data, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=10**6
    )


def read_dashboard(file: AgentFile) -> Dashboard:
    return dashboard_in(file.source, list(file.agent.presets or ()))


def dashboard_in(source: Source, presets: Sequence[str] | None = None) -> Dashboard:
    """The `dashboard` key of a document. Without `presets`, the links to them are not checked."""
    dashboard, problems = _checked(source, presets)
    if dashboard is None:
        raise source.error(*problems)
    return dashboard


def dashboard_of(block: Any, presets: Sequence[str]) -> Dashboard:
    """From a program or the page. It goes through YAML, so that it means just what it would in the agent file."""
    try:
        source = Source(parse_yaml(as_yaml({"dashboard": block}), Path()), Path())
    except ConfigError as error:
        raise BadDashboardError(str(error).partition(": ")[2]) from None
    dashboard, problems = _checked(source, presets)
    if dashboard is None:
        places = [key_path(source.find(problem.loc).loc[1:]) for problem in problems[:MOST_SHOWN]]
        lines = [f"{at}: {p.message}".removeprefix(": ") for at, p in zip(places, problems, strict=False)]
        raise BadDashboardError("\n".join(lines), places[0])
    return dashboard


def _checked(source: Source, presets: Sequence[str] | None) -> tuple[Dashboard | None, list[Problem]]:
    try:
        dashboard = Dashboard.model_validate(source.root.get("dashboard") or {})
    except ValidationError as error:
        problems = problems_in(error, Dashboard, source, under=("dashboard",))
        return None, [_at_misspelled_kind(problem, source) for problem in problems]
    for loc, _, tile in dashboard.placed():
        for index, link in enumerate(tile.links if isinstance(tile, notes_and_links.LinksTile) else ()):
            if link.preset and presets is not None and link.preset not in presets:
                advice = suggest(link.preset, presets) or "Declare it under 'presets'."
                return None, [Problem(("dashboard", *loc, "links", index), f"there is no such preset. {advice}")]
    return dashboard, []


def _at_misspelled_kind(problem: Problem, source: Source) -> Problem:
    """A tile may span several lines, and its kind need not be on the first."""
    tile = source.find(problem.loc).value
    if problem.loc[-2:-1] == ("tiles",) and isinstance(tile, dict) and not KINDS.keys() & tile.keys():
        return problem._replace(loc=(*problem.loc, key)) if (key := _meant_as_kind(tile)) else problem
    return problem
