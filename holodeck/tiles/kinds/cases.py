"""Which cases to look at."""

import heapq
from dataclasses import replace
from itertools import islice
from operator import itemgetter

from holodeck.analysis.flakiness import flaky_cases
from holodeck.analysis.reviewing import unreviewed_attempts
from holodeck.config.schema.base import Text
from holodeck.tiles.case_filter import CaseFilter
from holodeck.tiles.measures import Measure, count_lost, has_flag
from holodeck.tiles.scope import Data, Scope, about_attempt, about_run
from holodeck.tiles.tile import Limit, On, Tile, named


class MatrixTile(Tile):
    """A grid of outcomes, by case and run."""

    KIND = "matrix"
    VIEW = "grid"
    WIDTH = 2

    matrix: On

    @property
    def shows_outcomes(self) -> bool:
        return True

    def default_title(self, scope: Scope) -> str:
        return "Cases by run"

    def compute(self, scope: Scope) -> Data | None:
        """A cell is the outcome, or None where the case was not run. See `_together` for several attempts."""
        rows = scope.rows()
        if not rows:
            return None
        cells: dict[str, list[str | None]] = {}
        for column, (_, attempts) in reversed(list(enumerate(rows))):
            for attempt in attempts:
                line = cells.get(attempt.case)
                if line is None:
                    line = cells[attempt.case] = [None] * len(rows)
                so_far = line[column]
                if so_far is None:
                    line[column] = attempt.outcome
                elif so_far != attempt.outcome:
                    line[column] = _together(so_far, attempt.outcome)
        lines = [{"case": case, "cells": line} for case, line in cells.items()]
        runs = [about_run(run) | {"pooled": run.tally.has_repeats or scope.with_tries} for run, _ in rows]
        return {"runs": runs, "rows": lines, "counted": scope.counted()}


def _together(cell: str, outcome: str) -> str:
    """Add an outcome to a cell. Outcomes that differ are `mixed`, but one that broke only adds `+broken`."""
    words = {*cell.split("+"), outcome}
    others = words - {"broken"}
    verdict = others.pop() if len(others) == 1 else "mixed"
    if "broken" in words:
        return f"{verdict}+broken"
    return verdict


class FlakyTile(Tile):
    """The cases whose verdict changes most often under one setup."""

    KIND = "flaky"
    VIEW = "list"

    flaky: On
    limit: Limit = 10

    def default_title(self, scope: Scope) -> str:
        return "Flaky cases"

    def advice(self, scope: Scope) -> str:
        return "No flaky case was found. Run with --repeat 5 to look for them."

    def compute(self, scope: Scope) -> Data | None:
        """A flip is a change of verdict from one attempt to the next, under the same setup."""
        found = list(flaky_cases(scope.any_runs).values())
        if found and scope.cases:
            cases = {attempt.case for _, attempt in scope.newest_first()}
            found = [flaky for flaky in found if flaky.case in cases]
        if not found:
            return None
        found.sort(key=lambda flaky: (-flaky.flips, flaky.case))
        # Without the tile's sections and tags, which a case may not have had in every run in which it flipped.
        counted = replace(scope, cases=CaseFilter()).counted(scope.any_runs, partial=True, flaky=True)
        items = [
            {
                "case": flaky.case,
                "flips": flaky.flips,
                "passed": flaky.passed,
                "attempts": flaky.attempts,
                "run": flaky.runs[-1].id,
                "counted": counted | {"group": ["test", flaky.case]},
            }
            for flaky in found[: self.limit]
        ]
        return {"count": len(found), "items": items}


class FailuresTile(Tile):
    """The newest attempts that did not pass, or were flagged."""

    KIND = "failures"
    VIEW = "list"
    WIDTH = 2

    failures: On
    kind: Text | None = named("flags", "Lists only attempts with a flag of this name or kind, passed or not.", None)
    limit: Limit = 10

    def default_title(self, scope: Scope) -> str:
        if self.kind:
            return f"Latest flagged {self.kind}"
        return "Latest failures"

    def advice(self, scope: Scope) -> str:
        if self.kind:
            return f"None. h.flag(name, kind={self.kind!r}) raises one."
        return "Nothing failed in these runs."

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
            reasons = [message or name for name, kind, message in attempt.flags if kind in kinds or name in kinds]
            if attempt.message and not self.kind:
                reasons.insert(0, attempt.message)
            items.append({**about_attempt(run, attempt), "message": "; ".join(filter(None, reasons))})
        if not items:
            return None
        return {"items": items}


class LowestTile(Tile):
    """The attempts with the lowest score, or the highest metric."""

    KIND = "lowest"
    VIEW = "list"

    lowest: Text = named("rankings", "Lists the worst attempts by this evaluation or criterion, or by metric.NAME.")
    limit: Limit = 10

    def _measure(self, scope: Scope) -> Measure:
        if self.lowest.startswith(("metric.", "score.")) or self.lowest == "score":
            return Measure(self.lowest, scope.sources)
        return Measure(f"score.{self.lowest}", scope.sources)

    def default_title(self, scope: Scope) -> str:
        measure = self._measure(scope)
        if measure.better == "lower":
            return f"Highest {measure.title}"
        return f"Lowest {measure.title}"

    def advice(self, scope: Scope) -> str:
        return self._measure(scope).advice()

    def compute(self, scope: Scope) -> Data | None:
        """Of equal values, the newest run's come first."""
        measure = self._measure(scope)
        rows = scope.rows()
        valued = (
            (value, run, attempt)
            for run, attempts in reversed(rows)
            for attempt, value in zip(attempts, measure.values(run, attempts), strict=True)
            if value is not None
        )
        if measure.better == "lower":
            worst = heapq.nlargest(self.limit, valued, key=itemgetter(0))
        else:
            worst = heapq.nsmallest(self.limit, valued, key=itemgetter(0))
        if not worst:
            return None
        items = [{**about_attempt(run, attempt), "value": value} for value, run, attempt in worst]
        broken = count_lost([measure], rows)
        return {**measure.describe(rows), "items": items, "broken": broken, "counted": scope.counted(**measure.counted)}


class UnreviewedTile(Tile):
    """How many answers wait for a review."""

    KIND = "unreviewed"
    VIEW = "queue"

    unreviewed: On

    def default_title(self, scope: Scope) -> str:
        return "Waiting for review"

    def advice(self, scope: Scope) -> str:
        return "There are no review criteria. Declare them under 'review' in the agent file."

    def compute(self, scope: Scope) -> Data | None:
        criteria = scope.sources.criteria
        if not criteria:
            return None
        rows = scope.rows()
        if not rows:
            return None
        queue = list(unreviewed_attempts(rows, scope.sources.reviews, criteria))
        return {"count": len(queue), "first": about_attempt(*queue[0]) if queue else None}
