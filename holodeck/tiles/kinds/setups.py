"""Tiles that set the values of a param, or groups of cases, against each other."""

from collections.abc import Sequence

from pydantic import Field

from holodeck.analysis.comparison import verdict
from holodeck.analysis.listing import natural_key
from holodeck.config.schema.base import Text
from holodeck.tiles.case_filter import GROUPS, Grouping
from holodeck.tiles.contrast import comparable_values, compare_on, lost_cases
from holodeck.tiles.measures import Measure, MeasureName, Reading, count_lost
from holodeck.tiles.scope import Data, Row, Scope, how_to_set
from holodeck.tiles.tile import Tile, named


def _parts(scope: Scope, setting: str | None) -> dict[str, tuple[Scope, list[Row]]]:
    """Return the scope and the attempts of each value of a setting that has any."""
    parts = {}
    for value, part in scope.split(setting).items():
        rows = part.rows()
        if rows:
            parts[value] = part, rows
    return parts


def _rival_cells(measure: Measure, sides: Sequence[Sequence[Reading]]) -> list[Data]:
    """Return a cell for each side, with the best ones marked unless all are equal."""
    cells = [measure.figure(side) | {"best": False} for side in sides]
    if not measure.better:
        return cells
    values = [cell["value"] for cell in cells]
    if any(cell["broken"] for cell in cells):
        values = comparable_values(measure, sides)
    rivals = [(cell, round(value, 9)) for cell, value in zip(cells, values, strict=True) if value is not None]
    if len({value for _, value in rivals}) > 1:
        best_of = max if measure.better == "higher" else min
        best = best_of(value for _, value in rivals)
        for cell, value in rivals:
            cell["best"] = value == best
    return cells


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

    @property
    def shows_outcomes(self) -> bool:
        return "passrate" in self.columns

    def default_title(self, scope: Scope) -> str:
        return f"Leaderboard by {self.leaderboard.removeprefix('info.')}"

    def advice(self, scope: Scope) -> str:
        return how_to_set(self.leaderboard)

    def compute(self, scope: Scope) -> Data | None:
        parts = _parts(scope, self.leaderboard)
        if not parts:
            return None
        measures = [Measure(text, scope.sources) for text in self.columns]
        readings = [[measure.read(rows) for _, rows in parts.values()] for measure in measures]
        columns = list(map(_rival_cells, measures, readings))
        table = [
            {
                "name": value,
                "run": rows[-1][0].id,
                "n": sum(len(attempts) for _, attempts in rows),
                "cells": [column[index] for column in columns],
                "counted": part.counted(),
            }
            for index, (value, (part, rows)) in enumerate(parts.items())
        ]
        data = {
            "heading": self.leaderboard.removeprefix("info."),
            "columns": [measure.describe(scope.rows()) | {"counted": measure.counted} for measure in measures],
            "rows": table,
            "leader": None,
            "lost_cases": 0,
        }
        for measure, sides, cells in zip(measures, readings, columns, strict=True):
            if measure.better and any(cell["n"] for cell in cells):
                return data | _ranking(measure, sides, table, parts)
        return data


def _ranking(
    measure: Measure, sides: list[list[Reading]], table: list[Data], parts: dict[str, tuple[Scope, list[Row]]]
) -> Data:
    """Put the rows in order of a measure, and compare the first with the second."""
    sign = 1 if measure.better == "higher" else -1
    values = dict(zip(parts, comparable_values(measure, sides), strict=True))
    merits = {name: sign * value for name, value in values.items() if value is not None}
    rows = sorted(table, key=lambda row: (row["name"] not in merits, -merits.get(row["name"], 0)))
    ranking: Data = {"rows": rows, "lost_cases": len(lost_cases(measure, sides))}
    if len(merits) < 2:
        return ranking
    first = rows[0]["name"]
    second = rows[1]["name"]
    _, ours = parts[first]
    _, theirs = parts[second]
    comparison = compare_on(measure, theirs, ours)
    p_value = comparison.p_value
    ranking["leader"] = {
        "name": first,
        "runner_up": second,
        "on": measure.title,
        "cases": len(comparison.pairs),
        "p_value": p_value,
        "clearly_ahead": verdict(p_value, sign * (comparison.difference or 0)) == "improved",
    }
    return ranking


class ScatterTile(Tile):
    """One measure against another, with a dot for each value of a param."""

    KIND = "scatter"
    VIEW = "dots"

    scatter: Text = named("settings", "Draws a dot for each value of this param or fact.")
    x: MeasureName = named("measures", "The measure on the x axis.")
    y: MeasureName = named("measures", "The measure on the y axis.")

    @property
    def shows_outcomes(self) -> bool:
        return "passrate" in (self.x, self.y)

    def default_title(self, scope: Scope) -> str:
        return f"{Measure(self.y, scope.sources).title} against {Measure(self.x, scope.sources).title}"

    def advice(self, scope: Scope) -> str:
        if not _parts(scope, self.scatter):
            return how_to_set(self.scatter)
        x = Measure(self.x, scope.sources)
        if x.over(scope.rows())["value"] is None:
            return x.advice()
        return Measure(self.y, scope.sources).advice()

    def compute(self, scope: Scope) -> Data | None:
        x = Measure(self.x, scope.sources)
        y = Measure(self.y, scope.sources)
        points = []
        without_dot = []
        for value, (part, rows) in _parts(scope, self.scatter).items():
            across = x.over(rows)
            upwards = y.over(rows)
            point = {
                "name": value,
                "run": rows[-1][0].id,
                "x": across["value"],
                "y": upwards["value"],
                "broken": count_lost([y, x], rows),
                "counted": part.counted(measures=[self.y, self.x]),
            }
            if across["n"] and upwards["n"]:
                points.append(point)
            elif point["broken"]:
                without_dot.append(point)
        if not points:
            return None
        return {"x": x.describe(scope.rows()), "y": y.describe(scope.rows()), "points": points, "lost": without_dot}


class BreakdownTile(Tile):
    """A measure for each section, tag or case."""

    KIND = "breakdown"
    VIEW = "table"
    WIDTH = 2
    SPLITS_ITSELF = True

    breakdown: Grouping = Field(description="Gives the table a row for each section, tag or case.")
    measure: MeasureName = named("measures", "The measure that the table shows.", "passrate")

    @property
    def shows_outcomes(self) -> bool:
        return self.measure == "passrate"

    def default_title(self, scope: Scope) -> str:
        return f"{Measure(self.measure, scope.sources).title} by {self._heading}"

    @property
    def _heading(self) -> str:
        return self.breakdown.replace("test", "case")

    def advice(self, scope: Scope) -> str:
        return Measure(self.measure, scope.sources).advice()

    def compute(self, scope: Scope) -> Data | None:
        measure = Measure(self.measure, scope.sources)
        parts = _parts(scope, self.split)
        columns = [measure.by(rows, GROUPS[self.breakdown]) for _, rows in parts.values()]
        last_runs = [rows[-1][0] for _, rows in parts.values()]
        table: list[Data] = []
        for name in sorted({name for column in columns for name in column}, key=natural_key):
            sides = [column.get(name, []) for column in columns]
            cells = _rival_cells(measure, sides)
            for cell, side, last_run in zip(cells, sides, last_runs, strict=True):
                cell["run"] = side[-1][0].id if side else last_run.id
            if any(cell["n"] or cell["broken"] for cell in cells):
                table.append({"name": name, "cells": cells, "counted": {"group": [self.breakdown, name]}})
        if not any(cell["n"] for row in table for cell in row["cells"]):
            return None
        described = measure.describe(scope.rows())
        heads = [
            {**described, "title": value or described["title"], "counted": part.counted(**measure.counted)}
            for value, (part, _) in parts.items()
        ]
        return {"heading": self._heading, "columns": heads, "rows": table}
