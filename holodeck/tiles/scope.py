"""The runs and attempts that one tile reads."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from holodeck.analysis.listing import natural_key
from holodeck.analysis.reviewing import Criteria
from holodeck.runs.entry import AttemptEntry, RunEntry
from holodeck.runs.format import EvalRun
from holodeck.runs.identity import digest
from holodeck.runs.reviews import Reviews
from holodeck.tiles.case_filter import CaseFilter

MOST_RUNS = 200

Data = dict[str, Any]
Row = tuple[RunEntry, Sequence[AttemptEntry]]


@dataclass(frozen=True)
class Sources:
    """What a dashboard is made from."""

    runs: Sequence[RunEntry]
    open_run: Callable[[RunEntry], EvalRun]
    reviews: Reviews = field(default_factory=Reviews)
    criteria: Criteria = field(default_factory=dict)

    @cached_property
    def flag_names(self) -> list[str]:
        """The names and kinds that the latest runs have raised, whatever range or filter a tile reads."""
        flags = (flag for run in self.runs[-2 * MOST_RUNS :] for attempt in run.attempts for flag in attempt.flags)
        return sorted({word for flag in flags for word in flag[:2]})


@dataclass(frozen=True)
class Scope:
    """The runs and attempts that one tile reads."""

    sources: Sources
    runs: Sequence[RunEntry]
    """The complete runs in range, oldest first."""
    earlier: Sequence[RunEntry]
    """Those before them."""
    any_runs: Sequence[RunEntry]
    """With the subset and incomplete runs of the same time."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """The params and facts by which those runs were chosen."""
    cases: CaseFilter = field(default_factory=CaseFilter)
    with_tries: bool = False

    def attempts(self, run: RunEntry) -> Sequence[AttemptEntry]:
        """Return the attempts of a run that the tile reads."""
        kept = run.attempts
        if self.cases:
            kept = list(filter(self.cases.keeps, kept))
        if self.with_tries:
            return [each for attempt in kept for each in (*attempt.broken_tries(), attempt)]
        return kept

    def rows(self, runs: Sequence[RunEntry] | None = None) -> list[Row]:
        """Return each run that has attempts in scope, with them."""
        if runs is None:
            runs = self.runs
        return [(run, kept) for run in runs if (kept := self.attempts(run))]

    def newest_first(self) -> Iterator[tuple[RunEntry, AttemptEntry]]:
        """Yield the attempts of all its runs, the newest run's first."""
        for run in reversed(self.any_runs):
            for attempt in self.attempts(run):
                yield run, attempt

    def counted(self, runs: Sequence[RunEntry] | None = None, **more: Any) -> Data:
        """Return the fields of the `Selection` that holds its attempts in these runs, narrowed by `more`."""
        if runs is None:
            runs = self.runs
        fields = {"first": runs[0].id, "last": runs[-1].id}
        if len(runs) > 1:
            fields["digest"] = digest_of_runs(runs)
        narrowing = {"settings": dict(self.settings), **self.cases.data(), "tries": self.with_tries}
        return fields | {name: value for name, value in narrowing.items() if value} | more

    def split(self, name: str | None) -> dict[str, "Scope"]:
        """Return a scope for each value of a param or fact. Without a name, only this one."""
        if name is None:
            return {"": self}
        return {value: self._narrowed({name: value}) for value in setting_values(self.any_runs, name)}

    def _narrowed(self, settings: Mapping[str, str]) -> "Scope":
        return replace(
            self,
            settings={**self.settings, **settings},
            runs=runs_with(self.runs, settings),
            earlier=runs_with(self.earlier, settings),
            any_runs=runs_with(self.any_runs, settings),
        )


def digest_of_runs(runs: Sequence[RunEntry]) -> str:
    """Return a short text that differs for any other list of runs."""
    return digest([run.id for run in runs])[:8]


def in_run(counted: Data, run_id: str) -> Data:
    """Narrow what `Scope.counted` returned to one of its runs."""
    kept = {name: value for name, value in counted.items() if name not in ("digest", "settings")}
    return kept | {"first": run_id, "last": run_id}


def how_to_set(setting: str) -> str:
    """Return advice for a param or fact that no run has."""
    name = setting.removeprefix("info.")
    return f"No run has {name!r}. Set it with --param {name}=VALUE, or record it with h.info({name!r}, value)."


def about_run(run: RunEntry) -> Data:
    """Return what a tile needs to name a run and link to it."""
    return {"run": run.id, "time": run.created_at.isoformat(), "prompt_version": run.prompt_version}


def about_attempt(run: RunEntry, attempt: AttemptEntry) -> Data:
    """Return what a tile needs to name an attempt and link to it."""
    return {**about_run(run), "case": attempt.case, "repeat": attempt.repeat, "outcome": attempt.outcome}


def setting_values(runs: Sequence[RunEntry], name: str) -> list[str]:
    """Return the values that a param or fact has in these runs, in natural order."""
    values = {run.setting(name) for run in runs}
    return sorted((value for value in values if value is not None), key=natural_key)


def runs_with(runs: Sequence[RunEntry], settings: Mapping[str, str]) -> Sequence[RunEntry]:
    """Return the runs that have all of these params or facts."""
    for name, value in settings.items():
        runs = [run for run in runs if run.setting(name) == value]
    return runs
