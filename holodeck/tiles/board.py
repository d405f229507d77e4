"""A whole dashboard as plain data."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from holodeck.analysis.listing import natural
from holodeck.analysis.series import current, trend
from holodeck.errors import describe
from holodeck.runs.entry import RunEntry
from holodeck.tiles.block import Dashboard
from holodeck.tiles.scope import MOST_RUNS, Data, Scope, Sources, how_to_set
from holodeck.tiles.tile import Tile

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class View:
    """What the person looking has picked. With neither runs nor days, the block's own range holds."""

    runs: int | None = None
    days: int | None = None
    filters: Mapping[str, str] = field(default_factory=dict)
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    counts_partial_runs: bool = False
    """For a page about one run, which has no trend to spoil."""


def filter_values(dashboard: Dashboard, runs: Sequence[RunEntry]) -> dict[str, list[str]]:
    return {
        name: sorted({v for run in runs if (v := run.setting(name)) is not None}, key=natural)
        for name in dashboard.filters
    }


def board(dashboard: Dashboard, sources: Sources, view: View) -> Data:
    runs, days = _range(dashboard, view)
    scope_of = scopes(dashboard, sources, view)
    return {
        "range": {"days": days} if days else {"runs": runs},
        "filters": dict(view.filters),
        "runs": len(scope_of(None).runs),
        "tiles": [_computed(tile, group, scope_of(tile)) for _, group, tile in dashboard.placed()],
    }


def scopes(dashboard: Dashboard, sources: Sources, view: View) -> Callable[[Tile | None], Scope]:
    """A function from a tile to what it reads, or from None to what the whole page reads."""
    runs, days = _range(dashboard, view)
    standing = _having(current(sources.runs), view.filters)
    full = standing if view.counts_partial_runs else _having(trend(sources.runs), view.filters)

    def scope_of(tile: Tile | None) -> Scope:
        own = tile.params if tile else {}
        count = (tile.runs if tile else None) or runs
        complete, others = _having(full, own), _having(standing, own)
        start = view.now - timedelta(days=days) if days and not count else None
        in_range = [run for run in complete if start is None or run.created_at >= start][-(count or MOST_RUNS) :]
        earlier = complete[: len(complete) - len(in_range)]
        after = max(filter(None, [start, earlier[-1].created_at if earlier else None]), default=None)
        chosen = set(in_range)
        any_runs = [run for run in others if run in chosen or after is None or run.created_at > after]
        keeps = tile.keeps if tile and tile.chooses_cases else None
        return Scope(sources, in_range, earlier, any_runs[-2 * MOST_RUNS :], keeps, bool(tile and not tile.current))

    return scope_of


def _range(dashboard: Dashboard, view: View) -> tuple[int | None, int | None]:
    return (None, view.days) if view.days else (view.runs, None) if view.runs else dashboard.range


def _having(runs: Sequence[RunEntry], settings: Mapping[str, str]) -> Sequence[RunEntry]:
    return (
        [run for run in runs if all(run.setting(name) == value for name, value in settings.items())]
        if settings
        else runs
    )


def _computed(tile: Tile, group: str | None, scope: Scope) -> Data:
    data, message = None, None
    try:
        data = tile.compute(scope)
        if data and tile.split and not tile.SPLITS_ITSELF:
            parts = [{"name": value, "data": tile.compute(part)} for value, part in scope.split(tile.split).items()]
            parts = [part for part in parts if part["data"]]
            data = data | {"parts": parts} if parts else None
        if data is None:
            message = _advice(tile, scope)
    except Exception as error:  # One tile must not take the page down.
        log.warning("the %s tile failed: %s", tile.KIND, describe(error))
        data, message = None, f"This tile could not be worked out: {describe(error)}"
    return {
        "kind": tile.KIND,
        "title": tile.title or tile.default_title(scope),
        "group": group,
        "width": tile.width or tile.WIDTH,
        "public": tile.public,
        "view": tile.VIEW,
        "data": data,
        "message": message,
    }


def _advice(tile: Tile, scope: Scope) -> str:
    if not scope.runs:
        return "No complete run is in this range."
    if tile.chooses_cases and not scope.rows():
        return "No case in these runs has this tile's test, section or tag."
    if tile.split and not scope.split(tile.split):
        return how_to_set(tile.split)
    return tile.advice(scope)
