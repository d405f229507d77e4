"""The `dashboard` block of agent.yaml."""

import importlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self, Union

import yaml
from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    PositiveInt,
    PrivateAttr,
    Tag,
    ValidationError,
    model_validator,
)

from holodeck.config.document import parse_yaml
from holodeck.config.loader import AgentFile
from holodeck.config.params import as_variables
from holodeck.config.problems import MOST_SHOWN, Problem, Source, key_path, nearest, problems_in, suggest
from holodeck.config.schema.agent import Loc
from holodeck.config.schema.base import Block, Text
from holodeck.config.variables import is_pending, substitute
from holodeck.errors import ConfigError
from holodeck.redaction.scrubber import Scrubber
from holodeck.tiles.kinds import MODULES, notes_and_links
from holodeck.tiles.references import as_unset, as_written, shown_values, with_references, without_unset
from holodeck.tiles.scope import MOST_RUNS
from holodeck.tiles.tile import Tile

DEFAULT_RUNS = 20
MOST_DAYS = 3650
MOST_FILTERS = 10
MOST_TILES = 60
_DEFAULT_TILES = {"outcome": 2, "duration": 2, "failures": 4}
"""The kinds and widths of a dashboard that lists no tiles."""

KINDS: dict[str, type[Tile]] = {
    kind.KIND: kind
    for module in map(importlib.import_module, (f"holodeck.tiles.kinds.{name}" for name in MODULES))
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Tile) and kind is not Tile
}


def _kind_of(tile: Any) -> str:
    if isinstance(tile, Tile):
        return f"<{tile.KIND}>"
    kind = next(key for key in tile if key in KINDS)
    return f"<{kind}>"


def _meant_as_kind(tile: dict[str, Any]) -> str | None:
    unknown = [key for key in tile if not any(key in kind.model_fields for kind in KINDS.values())]
    if not unknown:
        return None
    return next((key for key in unknown if nearest(key, KINDS)), unknown[0])


def _has_one_kind(tile: Any) -> Any:
    if isinstance(tile, Tile):
        return tile
    if not isinstance(tile, dict):
        raise ValueError("write a tile as a map, such as {outcome: true}")
    kinds = [key for key in tile if key in KINDS]
    if len(kinds) > 1:
        raise ValueError(f"a tile has one kind, but this has {' and '.join(kinds)}. Start each tile with '- '")
    if not kinds:
        key = _meant_as_kind(tile)
        problem = f"{key!r} is not a kind of tile" if key else "this tile has no kind"
        raise ValueError(f"{problem}. {suggest(key or '', list(KINDS))}".rstrip("."))
    return tile


_TAGGED = tuple(Annotated[kind, Tag(f"<{name}>")] for name, kind in KINDS.items())
AnyTile = Annotated[Union[_TAGGED], Discriminator(_kind_of), BeforeValidator(_has_one_kind)]  # type: ignore[valid-type]  # noqa: UP007


class Group(Block):
    """Tiles under one heading."""

    title: Text | None = Field(None, description="The heading above its tiles.")
    tiles: list[AnyTile] = Field(description="The tiles under the heading.")

    def written(self) -> dict[str, Any]:
        """Return the group as the agent file would hold it."""
        tiles = [Tile.written(tile) for tile in self.tiles]
        if self.title:
            return {"title": self.title, "tiles": tiles}
        return {"tiles": tiles}


class Dashboard(Block):
    """An agent's tiles, with their range and filters."""

    tiles: list[AnyTile] | None = Field(None, description="The tiles, in page order. Use either this or groups.")
    groups: Annotated[list[Group], Field(max_length=20)] | None = Field(None, description="Tiles under headings.")
    runs: int | None = Field(
        None, ge=1, le=MOST_RUNS, description=f"The range, as a count of the newest runs. {DEFAULT_RUNS} by default."
    )
    days: Annotated[PositiveInt, Field(le=MOST_DAYS)] | None = Field(
        None, description="The range, in days. Use either this or runs."
    )
    filters: list[Text] = Field(
        default_factory=list,
        max_length=MOST_FILTERS,
        description="The params or h.info values to offer as filters on the page.",
    )
    _as_written: Any = PrivateAttr(None)
    _variables: Mapping[str, str] = PrivateAttr(default_factory=dict)

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        for one, other in (("tiles", "groups"), ("runs", "days")):
            if getattr(self, one) is not None and getattr(self, other) is not None:
                raise ValueError(f"set either {one!r} or {other!r}, not both")
        count = len(list(self.placed()))
        if count > MOST_TILES:
            raise ValueError(f"a dashboard may have {MOST_TILES} tiles, and this has {count}")
        return self

    def placed(self) -> Iterator[tuple[Loc, str | None, Tile]]:
        """Yield each tile in page order, with its place and its group's title."""
        if self.groups is not None:
            for number, group in enumerate(self.groups):
                for index, tile in enumerate(group.tiles):
                    yield ("groups", number, "tiles", index), group.title, tile
            return
        tiles = self.tiles
        if tiles is None:
            tiles = [KINDS[kind].model_validate({kind: True, "width": width}) for kind, width in _DEFAULT_TILES.items()]
        for index, tile in enumerate(tiles):
            yield ("tiles", index), None, tile

    @property
    def range(self) -> tuple[int | None, int | None]:
        """The range as (runs, days), of which one is None."""
        if self.days:
            return None, self.days
        return self.runs or DEFAULT_RUNS, None

    @property
    def variables(self) -> Mapping[str, str]:
        """The variables that an edit of this dashboard may use, each with the value that a page may show."""
        return self._variables

    def written(self) -> dict[str, Any]:
        """Return the block as the agent file would hold it, with each `${NAME}` as it was typed."""
        block: dict[str, Any] = with_references(self.filled(), self._as_written)
        return block

    def filled(self) -> dict[str, Any]:
        """Return the block with the values of its variables."""
        block = self.model_dump(exclude_defaults=True, exclude={"tiles", "groups"})
        if self.groups is None:
            return block | {"tiles": [tile.written() for _, _, tile in self.placed()]}
        return block | {"groups": [group.written() for group in self.groups]}


class BadDashboardError(ConfigError):
    """A dashboard from a program or the page is not valid."""

    def __init__(self, message: str, place: str = "") -> None:
        super().__init__(message)
        self.place = place
        """Of the first mistake, such as `tiles[2].width`."""


def as_yaml(data: Any) -> str:
    """Return data as YAML, with its keys in order and no line wrapped."""
    return yaml.dump(
        data, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=10**6
    )


def read_dashboard(file: AgentFile) -> Dashboard:
    """Return an agent file's dashboard, or raise ConfigError."""
    dashboard, problems = _checked(file.source, list(file.agent.presets or ()), file.unset | file.unset_in_dashboard)
    if dashboard is None:
        raise file.source.error(*problems)
    return dashboard


def redacted_dashboard(file: AgentFile, scrubber: Scrubber) -> Dashboard:
    """Return an agent file's dashboard as pages may show and edit it, or raise ConfigError."""
    dashboard = scrubber.scrub(read_dashboard(file))
    values = file.variables | as_variables(file.agent.params or {})
    dashboard._as_written = scrubber.scrub(dashboard._as_written)
    dashboard._variables = shown_values(file.source.root.get("dashboard"), values, scrubber)
    return dashboard


def dashboard_in(source: Source, variables: Mapping[str, str]) -> Dashboard:
    """Fill in and validate the `dashboard` key of a document. The links to presets are not checked.

    A variable that is not among `variables` counts as not set.
    """
    variables = {**as_unset(source.root.get("dashboard")), **variables}
    dashboard, problems = _filled_and_checked(source, None, variables)
    if dashboard is None:
        raise source.error(*problems)
    return dashboard


def dashboard_of(block: Any, presets: Sequence[str] | None, variables: Mapping[str, str] | None = None) -> Dashboard:
    """Validate a block from a program or the page, or raise BadDashboardError. Without `presets`, any name is one.

    It goes through YAML, so that it means just what it would in the agent file. Only `variables` are filled in: whoever
    sent the block must not be able to read the server's environment.
    """
    try:
        source = Source(parse_yaml(as_yaml({"dashboard": block}), Path()), Path())
        dashboard, problems = _filled_and_checked(source, presets, variables or {})
    except ConfigError as error:
        raise BadDashboardError(str(error).partition(": ")[2]) from None
    if dashboard is None:
        places = [key_path(source.find(problem.loc).loc[1:]) for problem in problems[:MOST_SHOWN]]
        lines = [f"{at}: {p.message}".removeprefix(": ") for at, p in zip(places, problems, strict=False)]
        raise BadDashboardError("\n".join(lines), places[0])
    return dashboard


def _filled_and_checked(
    source: Source, presets: Sequence[str] | None, variables: Mapping[str, str]
) -> tuple[Dashboard | None, list[Problem]]:
    substitute(source.root, variables)
    dashboard, problems = _checked(source, presets, variables)
    if dashboard:
        dashboard._variables = variables
    return dashboard, problems


def _validate(source: Source, unset: Collection[str]) -> Dashboard:
    """A number or a switch that waits for a variable is left out, so that the rest can be shown."""
    block = source.root.get("dashboard") or {}
    try:
        return Dashboard.model_validate(block)
    except ValidationError as error:
        found = [source.find(("dashboard", *detail["loc"])) for detail in error.errors()]
    pending = {each.loc[1:] for each in found if is_pending(each.value, unset)}
    return Dashboard.model_validate(without_unset(block, pending))


def _checked(
    source: Source, presets: Sequence[str] | None, unset: Collection[str]
) -> tuple[Dashboard | None, list[Problem]]:
    try:
        dashboard = _validate(source, unset)
    except ValidationError as error:
        problems = problems_in(error, Dashboard, source, under=("dashboard",))
        return None, [_at_misspelled_kind(problem, source) for problem in problems]
    dashboard._as_written = as_written(source.root.get("dashboard"))
    for loc, _, tile in dashboard.placed():
        if not isinstance(tile, notes_and_links.LinksTile):
            continue
        for index, link in enumerate(tile.links):
            if not link.preset or is_pending(link.preset, unset):
                continue
            if presets is not None and link.preset not in presets:
                advice = suggest(link.preset, presets) or "Declare it under 'presets'."
                return None, [Problem(("dashboard", *loc, "links", index), f"there is no such preset. {advice}")]
    return dashboard, []


def _at_misspelled_kind(problem: Problem, source: Source) -> Problem:
    """Move a problem to the key that was meant as the kind, which need not be on the tile's first line."""
    tile = source.find(problem.loc).value
    if problem.loc[-2:-1] == ("tiles",) and isinstance(tile, dict) and not KINDS.keys() & tile.keys():
        key = _meant_as_kind(tile)
        if key:
            return problem._replace(loc=(*problem.loc, key))
    return problem
