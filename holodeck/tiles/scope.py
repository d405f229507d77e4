"""The runs and attempts that one tile reads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from holodeck.analysis.listing import natural
from holodeck.analysis.reviewing import Criteria
from holodeck.runs.entry import Attempt, RunEntry
from holodeck.runs.format import EvalRun
from holodeck.runs.reviews import Reviews

MOST_RUNS = 200

Data = dict[str, Any]
Row = tuple[RunEntry, Sequence[Attempt]]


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
    sources: Sources
    runs: Sequence[RunEntry]
    """The complete runs in range, oldest first."""
    earlier: Sequence[RunEntry]
    """Those before them."""
    any_runs: Sequence[RunEntry]
    """With the subset and incomplete runs of the same time."""
    keeps: Callable[[Attempt], bool] | None = None
    with_tries: bool = False

    def attempts(self, run: RunEntry) -> Sequence[Attempt]:
        kept = run.attempts if self.keeps is None else list(filter(self.keeps, run.attempts))
        return [each for attempt in kept for each in (*attempt.broken_tries(), attempt)] if self.with_tries else kept

    def rows(self, runs: Sequence[RunEntry] | None = None) -> list[Row]:
        """Each run that has attempts in scope, with them."""
        return [(run, kept) for run in (self.runs if runs is None else runs) if (kept := self.attempts(run))]

    def newest_first(self) -> Iterator[tuple[RunEntry, Attempt]]:
        for run in reversed(self.any_runs):
            for attempt in self.attempts(run):
                yield run, attempt

    def split(self, name: str | None) -> dict[str, "Scope"]:
        """A scope for each value of a param or fact. Without a name, this one."""
        if name is None:
            return {"": self}
        values = sorted({value for run in self.any_runs if (value := run.setting(name)) is not None}, key=natural)

        def having(runs: Sequence[RunEntry], value: str) -> list[RunEntry]:
            return [run for run in runs if run.setting(name) == value]

        return {
            value: replace(self, **{key: having(getattr(self, key), value) for key in ("runs", "earlier", "any_runs")})  # type: ignore[arg-type]
            for value in values
        }


def how_to_set(setting: str) -> str:
    name = setting.removeprefix("info.")
    return f"No run has {name!r}. Set it with --param {name}=VALUE, or record it with h.info({name!r}, value)."


def about_run(run: RunEntry) -> Data:
    return {"run": run.id, "time": run.created_at.isoformat(), "prompt_version": run.prompt_version}


def about_attempt(run: RunEntry, attempt: Attempt) -> Data:
    return {**about_run(run), "case": attempt.case, "repeat": attempt.repeat, "outcome": attempt.outcome}
