"""Tiles that set the values of a param, or groups of cases, against each other."""

from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import Field

from holodeck.analysis.listing import natural_key
from holodeck.analysis.statistics import ALPHA, Moments, paired_test
from holodeck.config.schema.base import Text
from holodeck.runs.entry import AttemptEntry
from holodeck.tiles.measures import Measure, MeasureName
from holodeck.tiles.scope import Data, Row, Scope, how_to_set
from holodeck.tiles.tile import Tile, named

_GROUPS: dict[str, Callable[[AttemptEntry], Sequence[str]]] = {
    "section": lambda attempt: (attempt.section or "(no section)",),
    "tag": lambda attempt: list(dict.fromkeys(attempt.tags)) or ("(no tag)",),
    "test": lambda attempt: (attempt.case,),
}


def _rows_by(scope: Scope, setting: str | None) -> dict[str, list[Row]]:
    return {value: rows for value, part in scope.split(setting).items() if (rows := part.rows())}


def _last_runs(rows: Sequence[Row], groups: Callable[[AttemptEntry], Sequence[str]]) -> dict[str, str]:
    """For each group, the id of the last run that has it."""
    return {group: run.id for run, attempts in rows for attempt in attempts for group in groups(attempt)}


def _mark_best(cells: Sequence[Data], better: str | None) -> None:
    values = [round(cell["value"], 9) for cell in cells if cell["value"] is not None]
    best = None
    if better and len(values) > 1:
        best = max(values) if better == "higher" else min(values)
    for cell in cells:
        cell["best"] = cell["value"] is not None and round(cell["value"], 9) == best


class LeaderboardTile(Tile):
    """The values of a param, ranked by measures."""

    KIND = "leaderboard"
    VIEW = "table"
    WIDTH = 2

    leaderboard: Text = named("settings", "Ranks the values of this param or fact, with a row for each.")
    columns: list[MeasureName] = named(
        "measures",
        "The measures, such as passrate, score.NAME, metric.NAME and runs.",
        ["passrate", "score", "runs"],
        min_length=1,
        max_length=12,
    )

    def default_title(self, scope: Scope) -> str:
        return f"Leaderboard by {self.leaderboard.removeprefix('info.')}"

    def advice(self, scope: Scope) -> str:
        return how_to_set(self.leaderboard)

    def compute(self, scope: Scope) -> Data | None:
        groups = _rows_by(scope, self.leaderboard)
        if not groups:
            return None
        measures = [Measure(text, scope.sources) for text in self.columns]
        table: list[Data] = [
            {
                "name": value,
                "run": rows[-1][0].id,
                "n": sum(len(a) for _, a in rows),
                "cells": [m.over(rows) for m in measures],
            }
            for value, rows in groups.items()
        ]
        for index, measure in enumerate(measures):
            _mark_best([row["cells"][index] for row in table], measure.better)
        data = {
            "heading": self.leaderboard.removeprefix("info."),
            "columns": [m.describe(scope.rows()) for m in measures],
        }
        # Ranked by the first column that has a direction and a value.
        ranked = (
            i for i, m in enumerate(measures) if m.better and any(row["cells"][i]["value"] is not None for row in table)
        )
        at = next(ranked, None)
        if at is None:
            return {**data, "rows": table, "leader": None}
        sign = -1 if measures[at].better == "higher" else 1
        table.sort(key=lambda row: (row["cells"][at]["value"] is None, sign * (row["cells"][at]["value"] or 0)))
        rivals = [row["name"] for row in table if row["cells"][at]["value"] is not None][:2]
        leader = None
        if len(rivals) == 2:
            leader = _leader(measures[at], rivals, groups, sign)
        return {**data, "rows": table, "leader": leader}


def _leader(measure: Measure, rivals: list[str], groups: dict[str, list[Row]], sign: int) -> Data:
    """The first against the second, case by case, by the test of any other comparison."""
    first, second = (measure.by(groups[name], lambda a: (f"{a.case} {a.case_hash}",)) for name in rivals)
    pairs = [(Moments.of(second[case]), Moments.of(values)) for case, values in first.items() if case in second]
    p_value = paired_test(pairs)
    is_clear = p_value < ALPHA and sign * sum(ours.mean - theirs.mean for theirs, ours in pairs) < 0
    return {
        "name": rivals[0],
        "runner_up": rivals[1],
        "on": measure.title,
        "p_value": p_value,
        "clearly_ahead": is_clear,
    }


class ScatterTile(Tile):
    """One measure against another, with a dot for each value of a param."""

    KIND = "scatter"
    VIEW = "dots"

    scatter: Text = named("settings", "Draws a dot for each value of this param or fact.")
    x: MeasureName = named("measures", "The measure across.")
    y: MeasureName = named("measures", "The measure upwards.")

    def default_title(self, scope: Scope) -> str:
        return f"{Measure(self.y, scope.sources).title} against {Measure(self.x, scope.sources).title}"

    def advice(self, scope: Scope) -> str:
        if not _rows_by(scope, self.scatter):
            return how_to_set(self.scatter)
        x = Measure(self.x, scope.sources)
        if x.over(scope.rows())["value"] is None:
            return x.advice()
        return Measure(self.y, scope.sources).advice()

    def compute(self, scope: Scope) -> Data | None:
        x = Measure(self.x, scope.sources)
        y = Measure(self.y, scope.sources)
        points = [
            {"name": value, "run": rows[-1][0].id, "x": x.over(rows)["value"], "y": y.over(rows)["value"]}
            for value, rows in _rows_by(scope, self.scatter).items()
        ]
        points = [point for point in points if point["x"] is not None and point["y"] is not None]
        if not points:
            return None
        return {"x": x.describe(scope.rows()), "y": y.describe(scope.rows()), "points": points}


class BreakdownTile(Tile):
    """A measure for each section, tag or case."""

    KIND = "breakdown"
    VIEW = "table"
    WIDTH = 2
    SPLITS_ITSELF = True

    breakdown: Literal["section", "tag", "test"] = Field(
        description="Gives the table a row for each section, tag or case."
    )
    measure: MeasureName = named("measures", "The measure that the table shows.", "passrate")

    def default_title(self, scope: Scope) -> str:
        return f"{Measure(self.measure, scope.sources).title} by {self._heading}"

    @property
    def _heading(self) -> str:
        return self.breakdown.replace("test", "case")

    def advice(self, scope: Scope) -> str:
        return Measure(self.measure, scope.sources).advice()

    def compute(self, scope: Scope) -> Data | None:
        measure = Measure(self.measure, scope.sources)
        parts = _rows_by(scope, self.split)
        columns = [measure.by(rows, _GROUPS[self.breakdown]) for rows in parts.values()]
        last_runs = [_last_runs(rows, _GROUPS[self.breakdown]) for rows in parts.values()]
        table = []
        for name in sorted({name for column in columns for name in column}, key=natural_key):
            cells = [
                {
                    "value": measure.combine(column.get(name, ())),
                    "n": len(column.get(name, ())),
                    "run": last_run.get(name, rows[-1][0].id),
                }
                for column, last_run, rows in zip(columns, last_runs, parts.values(), strict=True)
            ]
            _mark_best(cells, measure.better)
            search = f"{self.breakdown}:"
            if name != f"(no {self.breakdown})":
                search += name
            table.append({"name": name, "search": search, "cells": cells})
        if not table:
            return None
        described = measure.describe(scope.rows())
        heads = [{**described, "title": value or described["title"]} for value in parts]
        return {"heading": self._heading, "columns": heads, "rows": table}
