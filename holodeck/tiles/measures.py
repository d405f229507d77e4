"""Measures: one number from a set of attempts."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from holodeck.analysis.reviewing import review_score
from holodeck.config.problems import suggest
from holodeck.runs.entry import BUILT_IN_METRICS, AttemptEntry, RunEntry
from holodeck.tiles.scope import Data, Row, Sources

Of = Annotated[
    Literal["mean", "median", "p90", "sum", "min", "max", "last"],
    Field(description="How the attempts' values are combined into one."),
]
Values = list[float | None]
Reading = tuple[RunEntry, AttemptEntry, float | None]
"""An attempt, with its value or None."""

_PASSED: dict[str, float] = {"passed": True, "failed": False}
_TAKES_A_NAME = {
    "passrate": False,
    "score": None,
    "metric": True,
    "flags": None,
    "duration": False,
    "runs": False,
    "attempts": False,
}
"""None where a name is optional."""


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def _p90(values: Sequence[float]) -> float:
    if len(values) == 1:
        return values[0]
    return statistics.quantiles(values, n=10, method="inclusive")[-1]


_OF: dict[str, Callable[[Sequence[float]], float]] = {
    "mean": _mean,
    "median": statistics.median,
    "p90": _p90,
    "sum": sum,
    "min": min,
    "max": max,
    "last": lambda values: values[-1],
}


def _well_formed(text: str) -> str:
    kind, dot, name = text.partition(".")
    if kind not in _TAKES_A_NAME:
        raise ValueError(f"{text!r} is not a measure. {suggest(kind, list(_TAKES_A_NAME))}".rstrip("."))
    takes_a_name = _TAKES_A_NAME[kind]
    if dot and takes_a_name is False:
        raise ValueError(f"{kind} takes no name")
    if (dot or takes_a_name) and not name.strip():
        raise ValueError(f"write {kind}.<name>")
    return text


MeasureName = Annotated[str, AfterValidator(_well_formed)]


def every_score(sources: Sources, rows: Sequence[Row]) -> list[str]:
    """Return what a bare `score` means: the scale criteria or, where none is declared, the evaluations."""
    scales = [name for name, criterion in sources.criteria.items() if criterion.scale]
    return scales or list(dict.fromkeys(name for run, _ in rows for name in run.tally.scores))


def has_flag(attempt: AttemptEntry, wanted: str) -> bool:
    """Return whether an attempt has a flag of this name or kind. An empty name matches any."""
    return any(not wanted or wanted in flag[:2] for flag in attempt.flags)


def is_lost(attempt: AttemptEntry, value: float | None) -> bool:
    """Return whether an attempt broke and has no value, and so is left out of a figure."""
    return value is None and attempt.outcome == "broken"


def count_runs(readings: Iterable[tuple[RunEntry, AttemptEntry, object]]) -> int:
    """Return the number of runs in which an attempt has a value, which are those that a figure is made of."""
    return len({run for run, _, value in readings if value is not None})


@dataclass(frozen=True)
class Measure:
    """A measure such as `passrate` or `score.NAME`, and how to compute it."""

    text: str
    sources: Sources
    of: Of = "mean"

    @property
    def kind(self) -> str:
        """The part before the dot."""
        return self.text.partition(".")[0]

    @property
    def name(self) -> str:
        """The part after the dot, which may be empty."""
        return self.text.partition(".")[2]

    @property
    def better(self) -> str | None:
        """Which way is better, `higher` or `lower`. None for a plain count."""
        return {"passrate": "higher", "score": "higher", "runs": None, "attempts": None}.get(self.kind, "lower")

    @property
    def title(self) -> str:
        """The measure's name as a heading."""
        titles = {"passrate": "Pass rate", "duration": "Time per attempt", "flags": f"Flagged {self.name}".strip()}
        return titles.get(self.kind) or self.name or self.kind.capitalize()

    @property
    def is_total(self) -> bool:
        """Whether it grows with the number of attempts."""
        return self.of == "sum" or self.kind in ("flags", "runs", "attempts")

    @property
    def counted(self) -> Data:
        """The fields of a `Selection` that keep the attempts which count towards it."""
        if self.of == "mean":
            return {"measures": [self.text]}
        return {"measures": [self.text], "of": self.of}

    def counts(self, value: float | None) -> bool:
        """Return whether an attempt with this value is one of those behind the figure."""
        if self.kind == "flags":
            return bool(value)
        return value is not None

    @property
    def _is_unknown_flag(self) -> bool:
        """Zero is news for a built-in kind, or a name that has been raised. For any other it may only be a typo."""
        return self.name not in ("", "finding", "robot") and self.name not in self.sources.flag_names

    def describe(self, rows: Sequence[Row]) -> Data:
        """Return what is needed to show its values: its title, unit and direction."""
        unit = {"passrate": "share", "duration": "ms", "score": "score"}.get(self.kind)
        if self.kind == "metric":
            recorded = (run.units[self.name] for run, _ in reversed(rows) if self.name in run.units)
            unit = next(recorded, BUILT_IN_METRICS.get(self.name, (None, None))[1])
        return {"measure": self.text, "title": self.title, "unit": unit, "better": self.better}

    def values(self, run: RunEntry, attempts: Sequence[AttemptEntry]) -> Values:
        """Return each attempt's value, or None where it has none."""
        kind = self.kind
        name = self.name
        if kind == "passrate":
            return [_PASSED.get(attempt.outcome) for attempt in attempts]
        if kind == "duration":
            return [attempt.time_ms for attempt in attempts]
        if kind == "flags":
            return self._flags(attempts)
        if kind == "metric":
            return self._metric(run, attempts)
        if kind == "score" and name:
            return self._score(name, run, attempts)
        if kind == "score":
            return self._mean_of_scores(run, attempts)
        return [1] * len(attempts)

    def _flags(self, attempts: Sequence[AttemptEntry]) -> Values:
        """An attempt that broke may not have come as far as its flag, so only one that it did raise is known."""
        if self._is_unknown_flag:
            return [None] * len(attempts)
        name = self.name
        values: Values = []
        for attempt in attempts:
            if attempt.flags and has_flag(attempt, name):
                values.append(True)
            else:
                values.append(None if attempt.outcome == "broken" else False)
        return values

    def _metric(self, run: RunEntry, attempts: Sequence[AttemptEntry]) -> Values:
        name = self.name
        if name in run.units:  # Recorded. Several values in one attempt become one.
            within = _OF["mean" if self.of in ("median", "p90") else self.of]
            return [within(attempt.metrics[name]) if name in attempt.metrics else None for attempt in attempts]
        if name not in BUILT_IN_METRICS:
            return [None] * len(attempts)
        field, _ = BUILT_IN_METRICS[name]
        if self.of == "sum" or field == "time_ms":
            return [getattr(attempt, field) for attempt in attempts]
        # An agent that broke off made few calls and spent little, which belongs in a total but in no typical value.
        return [getattr(attempt, field) if attempt.has_answer else None for attempt in attempts]

    def _mean_of_scores(self, run: RunEntry, attempts: Sequence[AttemptEntry]) -> Values:
        names = every_score(self.sources, [(run, attempts)])
        columns = [self._score(name, run, attempts) for name in names]
        if not columns:
            return [None] * len(attempts)
        if len(columns) == 1:
            return columns[0]
        known = ([value for value in row if value is not None] for row in zip(*columns, strict=True))
        means: Values = [sum(row) / len(row) if row else None for row in known]
        if run.tally.broken and not self.sources.criteria.keys() & names:
            # Without the evaluation that broke, the mean of the others is another measure.
            return [None if None in each.scores.values() else mean for each, mean in zip(attempts, means, strict=True)]
        return means

    def _score(self, name: str, run: RunEntry, attempts: Sequence[AttemptEntry]) -> Values:
        criterion = self.sources.criteria.get(name)
        if not criterion:
            return [attempt.scores.get(name) for attempt in attempts]
        given = self.sources.reviews.of(run)
        if not given:
            return [None] * len(attempts)
        return [review_score(given.get(a.key, ()), name, criterion) if a.has_answer else None for a in attempts]

    def read(self, rows: Sequence[Row]) -> list[Reading]:
        """Return each attempt of these runs with its value."""
        readings: list[Reading] = []
        for run, attempts in rows:
            readings += zip(repeat(run), attempts, self.values(run, attempts))
        return readings

    def figure(self, readings: Sequence[Reading]) -> Data:
        """Return the one value that stands for these, how many attempts gave one, and how many broke instead."""
        values = [value for _, _, value in readings if value is not None]
        broken = 0
        if len(values) < len(readings):
            broken = sum(is_lost(attempt, value) for _, attempt, value in readings)
        figure: float | None
        if not values:
            figure = None
        elif self.kind == "runs":
            figure = count_runs(readings)
        elif self.kind in ("flags", "attempts"):
            figure = sum(values)
        else:
            figure = float(_OF[self.of](values))
        return {"value": figure, "n": len(values), "broken": broken}

    def over(self, rows: Sequence[Row]) -> Data:
        """Return the figure of these runs' attempts."""
        return self.figure(self.read(rows))

    def by(self, rows: Sequence[Row], groups: Callable[[AttemptEntry], Sequence[str]]) -> dict[str, list[Reading]]:
        """Return the attempts with their values, under each group that an attempt belongs to."""
        grouped: dict[str, list[Reading]] = {}
        for reading in self.read(rows):
            _, attempt, _ = reading
            for group in groups(attempt):
                grouped.setdefault(group, []).append(reading)
        return grouped

    def advice(self) -> str:
        """Return what to record, when there is no value."""
        if self.kind == "metric":
            return self._metric_advice()
        if self.kind == "score":
            return self._score_advice()
        if self.kind == "flags" and self._is_unknown_flag:
            hint = suggest(self.name, self.sources.flag_names)
            return f"No attempt has raised it. Raise it with h.flag({self.name!r}). {hint}".strip()
        return "No attempt in these runs has it."

    def _metric_advice(self) -> str:
        if self.name == "cost":
            return "These runs have no cost. Give the model a price."
        if self.name in BUILT_IN_METRICS:
            return f"These runs have no {self.name}."
        known = [*BUILT_IN_METRICS, *dict.fromkeys(name for run in self.sources.runs for name in run.units)]
        if self.name in known:
            return f"Other attempts recorded it with h.metric({self.name!r}, value), but none of these did."
        return f"Nothing yet. Record it with h.metric({self.name!r}, value). {suggest(self.name, known)}"

    def _score_advice(self) -> str:
        criterion = self.sources.criteria.get(self.name)
        if criterion and criterion.choices:
            return f"{self.name!r} has choices, which are not scores. Show it with {{choices: {self.name}}}."
        if criterion:
            return "Nothing is scored yet. Score attempts on the Review page."
        if not self.name:
            scales = every_score(self.sources, [])
            if not scales:
                return "Nothing is scored yet. Add an evaluation, or declare a scale under `review`."
            return (
                f"Nothing is scored yet. Here `score` means the review scales ({', '.join(scales)}): score attempts on "
                "the Review page, or name an evaluation with score.<name>."
            )
        advice = f"No evaluation or review criterion named {self.name!r} has a score here."
        evaluations = (name for run in self.sources.runs for name in run.tally.scores)
        known = list(dict.fromkeys([*self.sources.criteria, *evaluations]))
        if self.name in known:
            return advice
        return f"{advice} {suggest(self.name, known)}".strip()


def count_lost(measures: Sequence[Measure], rows: Sequence[Row]) -> int:
    """Return how many attempts any of these measures leaves out because they broke."""
    lost = 0
    for run, attempts in rows:
        broken = [attempt for attempt in attempts if attempt.outcome == "broken"]
        columns = [measure.values(run, broken) for measure in measures]
        lost += sum(None in values for values in zip(*columns, strict=True))
    return lost
