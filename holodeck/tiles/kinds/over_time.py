"""Numbers over time."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator

from holodeck.analysis.outages import moved_by_outage
from holodeck.config.schema.base import Block, Text
from holodeck.runs.results import statuses_to_show
from holodeck.tiles.case_filter import GROUPS
from holodeck.tiles.choices import answer_name, given_answers
from holodeck.tiles.contrast import change_despite_outage
from holodeck.tiles.measures import Measure, MeasureName, Of, count_runs, every_score
from holodeck.tiles.scope import Data, Row, Scope, about_run
from holodeck.tiles.tile import Limit, NameOrTrue, On, Tile, named

_SPENDING = ("metric.cost", "metric.tokens in", "metric.tokens out")


def lines(measures: list[Measure], scope: Scope, split: str | None) -> Data | None:
    """Return a series for each measure and each value of the split, or None if none has a value."""
    series: list[Data] = []
    for value, part in scope.split(split).items():
        rows = part.rows()
        for measure in measures:
            points = [{**about_run(row[0]), **measure.over([row]), "attempts": len(row[1])} for row in rows]
            _mark_outages(points)
            name = value
            if len(measures) > 1 or not split:
                name = " · ".join(filter(None, [measure.title, value]))
            if any(point["value"] is not None or _all_broke(point) for point in points):
                series.append({"name": name, "points": points, "counted": part.counted(**measure.counted)})
    if all(point["value"] is None for each in series for point in each["points"]):
        return None
    return {**measures[0].describe([(run, ()) for run in scope.runs]), "series": series}


def _mark_outages(points: Sequence[Data]) -> None:
    valued = [point for point in points if point["value"] is not None]
    moved = moved_by_outage([point["broken"] / point["attempts"] for point in valued])
    for point, is_moved in zip(valued, moved, strict=True):
        if is_moved:
            point["outage"] = True


def _all_broke(point: Data) -> bool:
    return bool(point["broken"] == point["attempts"])


def _measure_of(kind: str, name: str | bool, scope: Scope) -> Measure:
    """Return the measure of this name or, for `true`, that of the whole kind."""
    if isinstance(name, str):
        return Measure(f"{kind}.{name}", scope.sources)
    return Measure(kind, scope.sources)


def _with_aggregate(title: str, of: str) -> str:
    if of == "mean":
        return title
    return f"{title}, {of}"


class OutcomeTile(Tile):
    """How many attempts passed, failed and broke in each run."""

    KIND = "outcome"
    VIEW = "bars"

    outcome: On

    @property
    def shows_outcomes(self) -> bool:
        return True

    def default_title(self, scope: Scope) -> str:
        return "Outcomes"

    def compute(self, scope: Scope) -> Data | None:
        counted = [(run, Counter(attempt.outcome for attempt in attempts)) for run, attempts in scope.rows()]
        names = statuses_to_show(any(counts["unchecked"] for _, counts in counted))
        bars = [{**about_run(run), "counts": {name: counts[name] for name in names}} for run, counts in counted]
        if not bars:
            return None
        return {"categories": names, "runs": bars, "counted": scope.counted()}


class Goal(Block):
    """A value that a metric should stay below or above."""

    below: float | None = Field(None, description="The value to stay below.")
    above: float | None = Field(None, description="The value to stay above.")

    @model_validator(mode="after")
    def _has_one_side(self) -> Self:
        self.exactly_one_of("below", "above")
        return self


class MetricTile(Tile):
    """A recorded number, run by run."""

    KIND = "metric"
    VIEW = "lines"
    SPLITS_ITSELF = True

    metric: Text = named("metrics", "Draws this metric run by run: a built-in one, or a name given to h.metric.")
    of: Of = "mean"
    unit: str | None = Field(None, description="Shown after each value, in place of the recorded unit.")
    goal: Goal | None = Field(None, description="A value to stay below or above.")

    @property
    def sums_spending(self) -> bool:
        return self.of == "sum" and f"metric.{self.metric}" in _SPENDING

    def default_title(self, scope: Scope) -> str:
        return _with_aggregate(self.metric, self.of)

    def advice(self, scope: Scope) -> str:
        return Measure(f"metric.{self.metric}", scope.sources).advice()

    def compute(self, scope: Scope) -> Data | None:
        data = lines([Measure(f"metric.{self.metric}", scope.sources, self.of)], scope, self.split)
        if not data:
            return None
        goal = self.goal.model_dump(exclude_none=True) if self.goal else None
        return data | {"of": self.of, "unit": self.unit or data["unit"], "goal": goal}


class ScoreTile(Tile):
    """The mean of an evaluation or a review criterion, run by run."""

    KIND = "score"
    VIEW = "lines"
    SPLITS_ITSELF = True

    score: NameOrTrue = named("scores", "Draws this evaluation's or criterion's mean, run by run. true draws them all.")

    def default_title(self, scope: Scope) -> str:
        if isinstance(self.score, str):
            return self.score
        return "Scores"

    def advice(self, scope: Scope) -> str:
        return self._measure(scope).advice()

    def _measure(self, scope: Scope) -> Measure:
        return _measure_of("score", self.score, scope)

    def compute(self, scope: Scope) -> Data | None:
        rows = scope.rows()
        names = [self.score] if isinstance(self.score, str) else every_score(scope.sources, rows)
        data = lines([Measure(f"score.{name}", scope.sources) for name in names], scope, self.split)
        if not data:
            return None
        whole = self._measure(scope)
        return data | {
            "scored": whole.over(rows)["n"],
            "attempts": sum(len(attempts) for _, attempts in rows),
            "counted": scope.counted(**whole.counted),
        }


class ChoicesTile(Tile):
    """The answers that people gave to a criterion, run by run."""

    KIND = "choices"
    VIEW = "bars"

    choices: Text = named("choices", "Draws people's answers, run by run, to this criterion with choices or yes_no.")

    def default_title(self, scope: Scope) -> str:
        return self.choices

    def advice(self, scope: Scope) -> str:
        if self.choices in scope.sources.criteria:
            return "No answers yet. Give some on the Review page."
        return f"Declare {self.choices!r} under 'review', with choices or yes_no."

    def compute(self, scope: Scope) -> Data | None:
        criterion = scope.sources.criteria.get(self.choices)
        if not criterion:
            return None
        names = [answer_name(criterion, option) for option in criterion.options]
        bars = []
        for run, attempts in scope.rows():
            counts: Counter[str] = Counter()
            if scope.sources.reviews.of(run):
                for attempt in attempts:
                    counts.update(given_answers(scope.sources, run, attempt, self.choices))
            bars.append({**about_run(run), "counts": {name: counts[name] for name in names}})
        if not any(any(bar["counts"].values()) for bar in bars):
            return None
        return {"categories": names, "runs": bars, "counted": scope.counted(criterion=self.choices)}


class FlagsTile(Tile):
    """The number of flagged attempts, run by run."""

    KIND = "flags"
    VIEW = "lines"
    SPLITS_ITSELF = True

    flags: NameOrTrue = named(
        "flags", "Counts the attempts with a flag of this name or kind, run by run. true counts any flag."
    )

    def default_title(self, scope: Scope) -> str:
        if isinstance(self.flags, str):
            return f"Flagged {self.flags}"
        return "Flagged attempts"

    def advice(self, scope: Scope) -> str:
        return self._measure(scope).advice()

    def _measure(self, scope: Scope) -> Measure:
        return _measure_of("flags", self.flags, scope)

    def compute(self, scope: Scope) -> Data | None:
        return lines([self._measure(scope)], scope, self.split)


class DurationTile(Tile):
    """The time of each run, and the slowest cases."""

    KIND = "duration"
    VIEW = "lines"

    duration: On
    limit: Limit = 5

    def default_title(self, scope: Scope) -> str:
        return "Run time"

    def advice(self, scope: Scope) -> str:
        return "No time was measured in these runs."

    def compute(self, scope: Scope) -> Data | None:
        rows = scope.rows()
        total = Measure("duration", scope.sources, "sum")
        points = [self._run_time(row, total, scope) for row in rows]
        if all(point["value"] is None for point in points):
            return None
        _mark_outages(points)
        counted = scope.counted(**total.counted) if scope.cases else scope.counted()
        return {
            **total.describe(rows),
            "series": [{"name": "Run time", "points": points, "counted": counted}],
            "slowest": self._slowest(rows, scope),
        }

    def _run_time(self, row: Row, total: Measure, scope: Scope) -> Data:
        """Cases overlap, so the clock is the truth for a whole run. For some of its cases there is only their sum."""
        run, attempts = row
        point = {**about_run(run), **total.over([row]), "attempts": len(attempts)}
        if scope.cases:
            return point
        is_outage = point["broken"] and not point["n"]  # It ended early, which is not being quick.
        if run.wall_time_ms and not is_outage:
            point["value"] = run.wall_time_ms
        return point | {"broken": sum(attempt.outcome == "broken" for attempt in attempts)}

    def _slowest(self, rows: Sequence[Row], scope: Scope) -> list[Data]:
        mean = Measure("duration", scope.sources)
        cases = []
        for case, readings in mean.by(rows, GROUPS["test"]).items():
            last_run, _, _ = readings[-1]
            figure = mean.figure(readings)
            if figure["n"]:
                cases.append({"case": case, **figure, "run": last_run.id})
        cases.sort(key=lambda item: -item["value"])
        counted = scope.counted(**mean.counted)
        return [item | {"counted": counted | {"group": ["test", item["case"]]}} for item in cases[: self.limit]]


class StatTile(Tile):
    """One number for the whole range, and its change."""

    KIND = "stat"
    VIEW = "number"

    stat: MeasureName = named(
        "measures",
        "The measure to show for the whole range, with its change, such as passrate, score.NAME or metric.NAME.",
    )
    of: Of = "mean"

    @model_validator(mode="after")
    def _of_is_for_amounts(self) -> Self:
        if self.of != "mean" and not self.stat.startswith(("metric", "duration", "score")):
            raise ValueError(f"'of' does not apply to {self.stat}")
        return self

    @property
    def shows_outcomes(self) -> bool:
        return self.stat == "passrate"

    @property
    def sums_spending(self) -> bool:
        return self.of == "sum" and self.stat in _SPENDING

    def default_title(self, scope: Scope) -> str:
        return _with_aggregate(Measure(self.stat, scope.sources).title, self.of)

    def advice(self, scope: Scope) -> str:
        return Measure(self.stat, scope.sources).advice()

    def compute(self, scope: Scope) -> Data | None:
        measure = Measure(self.stat, scope.sources, self.of)
        rows = scope.rows()
        readings = measure.read(rows)
        now = measure.figure(readings)
        if now["value"] is None:
            return None
        return {
            **measure.describe(rows),
            **now,
            **_change(measure, scope, rows, now),
            "runs": count_runs(readings),
            "run": rows[-1][0].id,
            "counted": scope.counted(**measure.counted),
        }


def _change(measure: Measure, scope: Scope, rows: Sequence[Row], now: Data) -> Data:
    """Return the change from as many runs before the range.

    Attempts that broke would move a figure just by their absence. So with any, the change is over the
    `compared_cases` alone.
    """
    runs = scope.earlier[-len(scope.runs) :]
    earlier = scope.rows(runs)
    data: Data = {"change": None, "earlier_runs": len(earlier), "earlier": None, "compared_cases": None}
    is_too_short = measure.is_total and len(runs) < len(scope.runs)  # A total over fewer runs is no measure of change.
    if not earlier or is_too_short:
        return data
    before = measure.over(earlier)
    data["earlier"] = before | {"counted": scope.counted(runs, **measure.counted)}
    if before["value"] is None:
        return data
    if not (now["broken"] or before["broken"]):
        return data | {"change": now["value"] - before["value"]}
    change, cases = change_despite_outage(measure, earlier, rows)
    return data | {"change": change, "compared_cases": cases}
