"""Numbers over time."""

from collections import Counter
from typing import Self

from pydantic import Field, model_validator

from holodeck.analysis.reviewing import answers
from holodeck.config.schema.base import Block, Text
from holodeck.runs.results import statuses_to_show
from holodeck.tiles.measures import Measure, MeasureName, Of, every_score
from holodeck.tiles.scope import Data, Scope, about_run
from holodeck.tiles.tile import Limit, NameOrTrue, On, Tile, named


def lines(measures: list[Measure], scope: Scope, split: str | None) -> Data | None:
    """A series for each measure and each value of the split."""
    series = []
    for value, part in scope.split(split).items():
        rows = part.rows()
        for measure in measures:
            points = [{**about_run(row[0]), **measure.over([row]), "attempts": len(row[1])} for row in rows]
            name = " · ".join(filter(None, [measure.title if len(measures) > 1 or not split else "", value]))
            if any(point["value"] is not None for point in points):
                series.append({"name": name, "points": points})
    return {**measures[0].describe([(run, ()) for run in scope.runs]), "series": series} if series else None


class OutcomeTile(Tile):
    """How many attempts passed, failed and broke in each run."""

    KIND, VIEW = "outcome", "bars"
    outcome: On

    def default_title(self, scope: Scope) -> str:
        return "Outcomes"

    def compute(self, scope: Scope) -> Data | None:
        counted = [(run, Counter(attempt.outcome for attempt in attempts)) for run, attempts in scope.rows()]
        names = statuses_to_show(any(counts["unchecked"] for _, counts in counted))
        bars = [{**about_run(run), "counts": {name: counts[name] for name in names}} for run, counts in counted]
        return {"categories": names, "runs": bars} if bars else None


class Goal(Block):
    below: float | None = None
    above: float | None = None

    @model_validator(mode="after")
    def _has_one_side(self) -> Self:
        self.exactly_one_of("below", "above")
        return self


class MetricTile(Tile):
    """A recorded number, run by run."""

    KIND, VIEW, SPLITS_ITSELF = "metric", "lines", True
    metric: Text = named("metrics", "A built-in metric, or the name given to h.metric.")
    of: Of = "mean"
    unit: str | None = Field(None, description="Replaces the recorded unit.")
    goal: Goal | None = Field(None, description="A line to stay below, or above.")

    def default_title(self, scope: Scope) -> str:
        return self.metric if self.of == "mean" else f"{self.metric}, {self.of}"

    def advice(self, scope: Scope) -> str:
        return Measure(f"metric.{self.metric}", scope.sources).advice()

    def compute(self, scope: Scope) -> Data | None:
        data = lines([Measure(f"metric.{self.metric}", scope.sources, self.of)], scope, self.split)
        goal = self.goal.model_dump(exclude_none=True) if self.goal else None
        return data and data | {"of": self.of, "unit": self.unit or data["unit"], "goal": goal}


class ScoreTile(Tile):
    """The mean of an evaluation or a review criterion, run by run."""

    KIND, VIEW, SPLITS_ITSELF = "score", "lines", True
    score: NameOrTrue = named("scores", "An evaluation or a criterion. true draws them all.")

    def default_title(self, scope: Scope) -> str:
        return self.score if isinstance(self.score, str) else "Scores"

    def advice(self, scope: Scope) -> str:
        return self._measure(scope).advice()

    def _measure(self, scope: Scope) -> Measure:
        return Measure(f"score.{self.score}" if isinstance(self.score, str) else "score", scope.sources)

    def compute(self, scope: Scope) -> Data | None:
        rows = scope.rows()
        names = [self.score] if isinstance(self.score, str) else every_score(scope.sources, rows)
        if not (data := lines([Measure(f"score.{name}", scope.sources) for name in names], scope, self.split)):
            return None
        whole = self._measure(scope)
        return data | {"scored": whole.over(rows)["n"], "attempts": sum(len(attempts) for _, attempts in rows)}


class ChoicesTile(Tile):
    """The answers that people gave to a criterion, run by run."""

    KIND, VIEW = "choices", "bars"
    choices: Text = named("choices", "A review criterion with choices or yes_no.")

    def default_title(self, scope: Scope) -> str:
        return self.choices

    def advice(self, scope: Scope) -> str:
        if self.choices in scope.sources.criteria:
            return "No answers yet. Give some on the Review page."
        return f"Declare {self.choices!r} under 'review', with choices or yes_no."

    def compute(self, scope: Scope) -> Data | None:
        if not (criterion := scope.sources.criteria.get(self.choices)):
            return None
        names = {o: ("yes" if o else "no") if criterion.yes_no else str(o) for o in criterion.options}
        bars = []
        for run, attempts in scope.rows():
            given = scope.sources.reviews.of(run)
            reviews = [r for a in (attempts if given else ()) if a.has_answer for r in given.get(a.key, ())]
            counts = Counter(answers(reviews, self.choices, criterion))
            bars.append({**about_run(run), "counts": {name: counts[option] for option, name in names.items()}})
        return (
            {"categories": list(names.values()), "runs": bars} if any(any(b["counts"].values()) for b in bars) else None
        )


class FlagsTile(Tile):
    """The number of flagged attempts, run by run."""

    KIND, VIEW, SPLITS_ITSELF = "flags", "lines", True
    flags: NameOrTrue = named("flags", "A flag's name or kind. true counts any.")

    def default_title(self, scope: Scope) -> str:
        return f"Flagged {self.flags}" if isinstance(self.flags, str) else "Flagged attempts"

    def advice(self, scope: Scope) -> str:
        return self._measure(scope).advice()

    def _measure(self, scope: Scope) -> Measure:
        return Measure(f"flags.{self.flags}" if isinstance(self.flags, str) else "flags", scope.sources)

    def compute(self, scope: Scope) -> Data | None:
        return lines([self._measure(scope)], scope, self.split)


class DurationTile(Tile):
    """The time of each run, and the slowest cases."""

    KIND, VIEW = "duration", "lines"
    duration: On
    limit: Limit = 5

    def default_title(self, scope: Scope) -> str:
        return "Run time"

    def advice(self, scope: Scope) -> str:
        return "No time was measured in these runs."

    def compute(self, scope: Scope) -> Data | None:
        if not (rows := scope.rows()):
            return None
        measure = Measure("duration", scope.sources, "sum")
        # Cases overlap, so the clock is the truth for a whole run. For some of its cases there is only their sum.
        points = [
            {
                **about_run(row[0]),
                "value": (None if self.chooses_cases else row[0].wall_time_ms) or measure.over([row])["value"],
            }
            for row in rows
        ]
        if all(point["value"] is None for point in points):
            return None
        times = measure.by(rows, lambda attempt: (attempt.case,))
        slowest = sorted(times, key=lambda case: -sum(times[case]) / len(times[case]))[: self.limit]
        last_run = {attempt.case: run.id for run, attempts in rows for attempt in attempts}
        return {
            **measure.describe(rows),
            "series": [{"name": "Run time", "points": points}],
            "slowest": [{"case": c, "value": sum(times[c]) / len(times[c]), "run": last_run[c]} for c in slowest],
        }


class StatTile(Tile):
    """One number for the whole range, and its change."""

    KIND, VIEW = "stat", "number"
    stat: MeasureName = named("measures", "The measure.")
    of: Of = "mean"

    @model_validator(mode="after")
    def _of_is_for_amounts(self) -> Self:
        if self.of != "mean" and not self.stat.startswith(("metric", "duration", "score")):
            raise ValueError(f"'of' does not apply to {self.stat}")
        return self

    def default_title(self, scope: Scope) -> str:
        return Measure(self.stat, scope.sources).title + ("" if self.of == "mean" else f", {self.of}")

    def advice(self, scope: Scope) -> str:
        return Measure(self.stat, scope.sources).advice()

    def compute(self, scope: Scope) -> Data | None:
        measure, rows = Measure(self.stat, scope.sources, self.of), scope.rows()
        if (now := measure.over(rows))["value"] is None:
            return None
        earlier = scope.rows(scope.earlier[-len(scope.runs) :])
        # A total over fewer runs is no measure of change.
        is_total = self.of == "sum" or measure.kind in ("flags", "runs", "attempts")
        before = None if is_total and len(scope.earlier) < len(scope.runs) else measure.over(earlier)["value"]
        change = None if before is None else now["value"] - before
        counts = {"runs": len(rows), "earlier_runs": len(earlier), "run": rows[-1][0].id}
        return {**measure.describe(rows), **now, "change": change, **counts}
