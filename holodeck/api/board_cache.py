"""A cache for what is computed from a dashboard's tiles, whose range may move with the clock."""

import bisect
import functools
from collections.abc import Callable, Hashable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Generic, TypeVar

from holodeck.runs.entry import RunEntry
from holodeck.tiles.block import Dashboard
from holodeck.tiles.board import View

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class BoardCache(Generic[Key, Value]):
    """Computes a value once for all who ask with the same key, runs and view."""

    def __init__(self, compute: Callable[[Key, Sequence[RunEntry], View], Value], size: int) -> None:
        self._compute = compute
        self._cached = functools.lru_cache(size)(self._compute_from_parts)

    def get(self, key: Key, dashboard: Dashboard, runs: Sequence[RunEntry], view: View) -> Value:
        """Return the value. `key` must change whenever the dashboard does, or anything else that it depends on."""
        now = _stable_now(runs, view.days or dashboard.days or 0, view.now)
        return self._cached(key, tuple(runs), view.runs, view.days, tuple(view.filters.items()), now)

    def _compute_from_parts(
        self,
        key: Key,
        runs: tuple[RunEntry, ...],
        last_runs: int | None,
        days: int | None,
        filters: tuple[tuple[str, str], ...],
        now: datetime,
    ) -> Value:
        return self._compute(key, runs, View(last_runs, days, dict(filters), now))


def _stable_now(runs: Sequence[RunEntry], days: int, now: datetime) -> datetime:
    """Return the last moment at which a range in days still reaches the same runs as it does now."""
    span = timedelta(days=days)
    too_old = bisect.bisect_left(runs, now - span, key=lambda run: run.created_at)
    if too_old == len(runs):
        return datetime.max.replace(tzinfo=UTC)
    return runs[too_old].created_at + span
