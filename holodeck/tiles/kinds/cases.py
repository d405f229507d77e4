"""Which cases to look at."""

import heapq
from itertools import islice

from holodeck.analysis.flakiness import flaky_cases
from holodeck.analysis.reviewing import waiting
from holodeck.config.schema.base import Text
from holodeck.tiles.measures import Measure, has_flag
from holodeck.tiles.scope import Data, Scope, about_attempt, about_run
from holodeck.tiles.tile import Limit, On, Tile, named


class MatrixTile(Tile):
    """A grid of outcomes, by case and run."""

    KIND, VIEW, WIDTH = "matrix", "grid", 2
    matrix: On

    def default_title(self, scope: Scope) -> str:
        return "Cases by run"

    def compute(self, scope: Scope) -> Data | None:
        """A cell is the outcome, `mixed` where a case's attempts in the run differ, or None where it was not run."""
        rows = scope.rows()
        cells: dict[str, list[str | None]] = {}
        for column, (_, attempts) in reversed(list(enumerate(rows))):
            for attempt in attempts:
                line = cells.get(attempt.case) or cells.setdefault(attempt.case, [None] * len(rows))
                line[column] = attempt.outcome if line[column] in (None, attempt.outcome) else "mixed"
        lines = [{"case": case, "cells": line} for case, line in cells.items()]
        return {"runs": [about_run(run) for run, _ in rows], "rows": lines} if rows else None


class FlakyTile(Tile):
    """The cases whose verdict changes most often under one setup."""

    KIND, VIEW = "flaky", "list"
    flaky: On
    limit: Limit = 10

    def default_title(self, scope: Scope) -> str:
        return "Flaky cases"

    def advice(self, scope: Scope) -> str:
        return "No case went both ways under one setup. --repeat 5 would show those that do."

    def compute(self, scope: Scope) -> Data | None:
        """A flip is a change of verdict from one attempt to the next, under the same setup."""
        if not (found := flaky_cases(scope.any_runs)):
            return None
        last: dict[tuple[str, str, str], str] = {}
        items: dict[str, Data] = {}
        for run in scope.any_runs:
            for attempt in scope.attempts(run):
                if attempt.case in found and attempt.outcome in ("passed", "failed") and not attempt.cached:
                    key, counts = (run.setup_hash, attempt.case, attempt.case_hash), found[attempt.case]
                    item = items.setdefault(attempt.case, {"flips": 0, **vars(counts)})
                    item["flips"] += last.get(key, attempt.outcome) != attempt.outcome
                    last[key], item["run"] = attempt.outcome, run.id
        ordered = sorted(
            (item for item in items.values() if item["flips"]), key=lambda item: (-item["flips"], item["case"])
        )
        return {"count": len(ordered), "items": ordered[: self.limit]} if ordered else None


class FailuresTile(Tile):
    """The newest attempts that did not pass, or were flagged."""

    KIND, VIEW, WIDTH = "failures", "list", 2
    failures: On
    kind: Text | None = named("flags", "Lists only attempts with such a flag, passed or not.", None)
    limit: Limit = 10

    def default_title(self, scope: Scope) -> str:
        return f"Latest flagged {self.kind}" if self.kind else "Latest failures"

    def advice(self, scope: Scope) -> str:
        return f"None. h.flag(name, kind={self.kind!r}) raises one." if self.kind else "Nothing failed in these runs."

    def compute(self, scope: Scope) -> Data | None:
        kinds = [self.kind] if self.kind else ["finding", "robot"]
        found = (
            (run, attempt)
            for run, attempt in scope.newest_first()
            if (attempt.outcome in ("failed", "broken") and not self.kind)
            or any(has_flag(attempt, kind) for kind in kinds)
        )
        items = []
        for run, attempt in islice(found, self.limit):
            flags = [message or name for name, kind, message in attempt.flags if kind in kinds or name in kinds]
            message = "; ".join(filter(None, [None if self.kind else attempt.message, *flags]))
            items.append({**about_attempt(run, attempt), "message": message})
        return {"items": items} if items else None


class LowestTile(Tile):
    """The attempts with the lowest score, or the highest metric."""

    KIND, VIEW = "lowest", "list"
    lowest: Text = named("rankings", "An evaluation, a criterion, or metric.NAME.")
    limit: Limit = 10

    def _measure(self, scope: Scope) -> Measure:
        is_whole = self.lowest.startswith(("metric.", "score.")) or self.lowest == "score"
        return Measure(self.lowest if is_whole else f"score.{self.lowest}", scope.sources)

    def default_title(self, scope: Scope) -> str:
        measure = self._measure(scope)
        return f"{'Highest' if measure.better == 'lower' else 'Lowest'} {measure.title}"

    def advice(self, scope: Scope) -> str:
        return self._measure(scope).advice()

    def compute(self, scope: Scope) -> Data | None:
        """Of equal values, the newest run's come first."""
        measure, rows = self._measure(scope), scope.rows()
        valued = (
            (value, run, attempt)
            for run, attempts in reversed(rows)
            for attempt, value in zip(attempts, measure.values(run, attempts), strict=True)
            if value is not None
        )
        worst = (heapq.nlargest if measure.better == "lower" else heapq.nsmallest)(
            self.limit, valued, key=lambda v: v[0]
        )
        items = [{**about_attempt(run, attempt), "value": value} for value, run, attempt in worst]
        return {**measure.describe(rows), "items": items} if items else None


class UnreviewedTile(Tile):
    """How many answers wait for a review."""

    KIND, VIEW = "unreviewed", "queue"
    unreviewed: On

    def default_title(self, scope: Scope) -> str:
        return "Waiting for review"

    def advice(self, scope: Scope) -> str:
        return "There is nothing to score by. Declare criteria under 'review' in the agent file."

    def compute(self, scope: Scope) -> Data | None:
        if not (criteria := scope.sources.criteria) or not (rows := scope.rows()):
            return None
        queue = list(waiting(rows, scope.sources.reviews, criteria))
        return {"count": len(queue), "first": about_attempt(*queue[0]) if queue else None}
