"""A whole dashboard as plain data."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from holodeck.analysis.branches import main_line
from holodeck.analysis.series import current, trend
from holodeck.errors import describe
from holodeck.runs.entry import RunEntry
from holodeck.tiles.block import Dashboard
from holodeck.tiles.scope import MOST_RUNS, Data, Scope, Sources, how_to_set, runs_with, setting_values
from holodeck.tiles.tile import Tile

log = logging.getLogger(__name__)

ALL_BROKE = "Every attempt in these runs broke, so there is nothing to show."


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
    """Return the values that each of the dashboard's filters offers."""
    return {name: setting_values(runs, name) for name in dashboard.filters}


def unmatched_filters(view: View, runs: Sequence[RunEntry]) -> list[str]:
    """Return a view's filters, each as `name=value`, if together they leave none of these runs."""
    if not runs or runs_with(runs, view.filters):
        return []
    return [f"{name.removeprefix('info.')}={value}" for name, value in view.filters.items()]


def board(dashboard: Dashboard, sources: Sources, view: View) -> Data:
    """Compute every tile of a dashboard, for the range and filters of a view."""
    runs, days = _range(dashboard, view)
    scope_of = scopes(dashboard, sources, view)
    in_range = len(scope_of(None).runs)
    return {
        "range": {"days": days} if days else {"runs": runs},
        "filters": dict(view.filters),
        "runs": in_range,
        "tiles": [_computed(tile, group, scope_of(tile), in_range) for _, group, tile in dashboard.placed()],
    }


def scopes(dashboard: Dashboard, sources: Sources, view: View) -> Callable[[Tile | None], Scope]:
    """Return a function from a tile to what it reads, or from None to what the whole page reads."""
    runs, days = _range(dashboard, view)
    standing = runs_with(main_line(current(sources.runs)), view.filters)
    full = standing
    if not view.counts_partial_runs:
        full = runs_with(trend(sources.runs), view.filters)

    def in_range(params: Mapping[str, str], count: int | None) -> Scope:
        complete = runs_with(full, params)
        start = None
        if days and not count:
            start = view.now - timedelta(days=days)
        recent = [run for run in complete if start is None or run.created_at >= start][-(count or MOST_RUNS) :]
        earlier = complete[: len(complete) - len(recent)]
        after = start
        if earlier and (after is None or earlier[-1].created_at > after):
            after = earlier[-1].created_at
        chosen = set(recent)
        others = runs_with(standing, params)
        any_runs = [run for run in others if run in chosen or after is None or run.created_at > after]
        return Scope(sources, recent, earlier, any_runs[-2 * MOST_RUNS :], {**view.filters, **params})

    def scope_of(tile: Tile | None) -> Scope:
        if tile is None:
            return in_range({}, runs)
        return replace(in_range(tile.params, tile.runs or runs), cases=tile.cases, with_tries=not tile.current)

    return scope_of


def _range(dashboard: Dashboard, view: View) -> tuple[int | None, int | None]:
    if view.days:
        return None, view.days
    if view.runs:
        return view.runs, None
    return dashboard.range


def _data_of(tile: Tile, scope: Scope) -> Data | None:
    data = tile.compute(scope)
    if not data or not tile.split or tile.SPLITS_ITSELF:
        return data
    parts = []
    broken_parts = []
    for value, part in scope.split(tile.split).items():
        of_part = tile.compute(part)
        if of_part:
            parts.append({"name": value, "data": of_part})
        elif _all_broke(part):
            broken_parts.append(value)
    if not parts:
        return None
    return data | {"parts": parts, "broken_parts": broken_parts}


def _all_broke(scope: Scope) -> bool:
    rows = scope.rows()
    return bool(rows) and all(attempt.outcome == "broken" for _, attempts in rows for attempt in attempts)


def _computed(tile: Tile, group: str | None, scope: Scope, in_range: int) -> Data:
    message = None
    try:
        data = _data_of(tile, scope)
        if data is None:
            message = _advice(tile, scope)
    except Exception as error:  # One tile must not take the page down.
        log.warning("the %s tile failed: %s", tile.KIND, describe(error))
        data = None
        message = f"This tile could not be computed: {describe(error)}"
    return {
        "kind": tile.KIND,
        "title": tile.title or tile.default_title(scope),
        "covers": covers(tile, scope, in_range),
        "group": group,
        "width": tile.width or tile.WIDTH,
        "public": tile.public,
        "view": tile.VIEW,
        "data": data,
        "message": message,
    }


def covers(tile: Tile, scope: Scope, in_range: int) -> Data:
    """Return how a tile reads less, or more, than the page that it is on, which has `in_range` runs.

    Where it has attempts, a name that none of them has is left out: the tile does not cover it.
    """
    if not tile.READS_RUNS:
        return {}
    cases = scope.cases
    if cases:
        cases = cases.found_in(attempt for _, attempt in scope.newest_first()) or cases
    own = {"settings": dict(tile.params), **cases.data(), "tries": scope.with_tries}
    if len(scope.runs) != in_range:
        own["runs"] = len(scope.runs)
    if tile.sums_spending:
        own["retests_left_out"] = sum(run.tally.retests for run in scope.runs)
    return {name: value for name, value in own.items() if value}


def _advice(tile: Tile, scope: Scope) -> str:
    if not scope.runs:
        return "No complete run is in this range."
    if scope.cases and not scope.rows():
        return "No case in these runs has this tile's test, section or tag."
    if tile.split and not scope.split(tile.split):
        return how_to_set(tile.split)
    if _all_broke(scope):
        return ALL_BROKE
    return tile.advice(scope)
