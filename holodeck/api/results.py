"""What making a run returns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import click

from holodeck.api.saving import SavedRun
from holodeck.api.verdict import GateRules, Status, Verdict
from holodeck.reports import formatting, gates, retests, terminal
from holodeck.runs.entry import RunEntry
from holodeck.runs.format import EvalRun
from holodeck.runs.indexing import entry_of
from holodeck.runs.tally import Tally

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class EarlyStop:
    """Why a run did not make all of its attempts."""

    reason: str | None = None
    """None for an interruption."""
    mistake: str | None = None
    """What in the setup stopped it, and what to do about that."""


@dataclass(frozen=True, repr=False, eq=False)
class EvalResult:
    """One run, and the verdict on it."""

    run: EvalRun
    counts: Tally
    verdict: Verdict
    saved: SavedRun
    rules: GateRules = field(default_factory=GateRules)
    stop: EarlyStop = field(default_factory=EarlyStop)

    @property
    def passed(self) -> bool:
        """Whether `holodeck test` would exit with 0. It is also false if nothing checked any answer."""
        has_evidence = self.counts.checked > 0 or self._is_empty_selection
        return self.verdict.status is Status.PASSED and has_evidence

    @property
    def _is_empty_selection(self) -> bool:
        """As for a shard that got no case, or `failed=True` when none had failed."""
        return self.run.metadata.subset and not self.counts.total

    @property
    def pass_rate(self) -> float | None:
        """From 0 to 1, as the terminal and the dashboard give it. None if there is none to give."""
        return self.counts.pass_rate

    @property
    def path(self) -> Path | None:
        """The run's file. None if there was nothing to save, or nowhere to write it."""
        return self.saved.path

    @property
    def id(self) -> str:
        """The name of the run's file, without its extension. Empty if there is no file."""
        return self.saved.run_id

    @property
    def now_passing(self) -> list[str]:
        """The cases that are marked `known_failure`, and passed every attempt."""
        marked = [result for result in self.run.report.results if result.known_failure]
        not_passing = {result.case_id for result in marked if result.status != "passed"}
        return list({result.case_id: None for result in marked if result.case_id not in not_passing})

    @cached_property
    def entry(self) -> RunEntry:
        """The run as an index holds it."""
        return entry_of(self.id, self.run)

    def assert_passed(self) -> None:
        """Raise AssertionError, with the cases that did not pass and their reasons, unless the run passed."""
        __tracebackhide__ = True
        if not self.passed:
            raise AssertionError(self.explain())

    def explain(self, *, everything: bool = False) -> str:
        """Return the verdict in words, with the first cases that did not pass, or all of them, and their reasons."""
        failures = terminal.failures(self.run.report.results, everything=everything)
        lines = [self._headline(), *self._reasons(), "", *failures]
        if self.path:
            lines.append(f"The run is saved in {self.path}")
        return click.unstyle("\n".join(lines)).strip()

    def to_pandas(self) -> pandas.DataFrame:
        """Return a table with a row for each attempt and a column for each score."""
        from holodeck.reports.table import to_pandas

        return to_pandas([(self.id, self.run)])

    def write_problems(self) -> list[str]:
        """Return a sentence on each file that could not be written where it belongs."""
        problems = [f"HoloDeck {problem}." for problem in self.saved.unwritten]
        if self.saved.problem:
            where = f"It is in {self.path}." if self.path else "No other folder could be written either."
            problems.append(f"HoloDeck could not save the run in its results folder: {self.saved.problem}. {where}")
        return problems

    def _headline(self) -> str:
        return f"{self.run.report.agent_name}: {formatting.outcome_counts(self.counts)}"

    def _reasons(self) -> Iterator[str]:
        yield from self.write_problems()
        if self.stop.mistake:
            yield self.stop.mistake
        if self.run.report.summary.not_run:
            because = self.stop.reason or "it was interrupted"
            yield f"{formatting.count(self.run.report.summary.not_run, 'attempt')} did not run, because {because}."
        for name, reason in self.verdict.idle_evaluations.items():
            yield idle_sentence(name, reason)
        if self.run.metadata.confirmation:
            yield from retests.lines(self.run.metadata.confirmation, most=10)
        for breach in self.verdict.breaches or ():
            yield f"Gate failed: {gates.breach_sentence(breach, self.rules.fail_under)}."
        if self.verdict.status is Status.PASSED and not self.passed:
            yield "Nothing checked any answer. Give the run cases, and an evaluation that can fail."

    def __bool__(self) -> bool:
        """As `passed`, so that `assert evaluate(...)` cannot pass by mistake."""
        return self.passed

    def __repr__(self) -> str:
        return f"<EvalResult passed={self.passed} {self._headline()}>"

    def _repr_html_(self) -> str:
        from holodeck.reports.html.notebook import run_summary

        return run_summary(self.run, self.counts, passed=self.passed, reasons=list(self._reasons()), path=self.path)


def idle_sentence(name: str, reason: str | None) -> str:
    """Say that an evaluation applied to no case."""
    return f"{name} applied to no case: {reason}. Give the cases what it needs, or remove it."


@dataclass(frozen=True, repr=False, eq=False)
class SweepResult:
    """The runs of a sweep, in order. Iterate over it, or index it, for each run's EvalResult."""

    results: Sequence[EvalResult]
    stopped_because: str | None = None
    """Why some of its runs were not begun."""

    @property
    def passed(self) -> bool:
        """Whether every run was made, and passed."""
        return not self.stopped_because and all(self.results)

    def assert_passed(self) -> None:
        """Raise AssertionError, with the reasons of each run that did not pass, unless all of them passed."""
        __tracebackhide__ = True
        reasons = [f"With {_params(result)}:\n{result.explain()}" for result in self.results if not result.passed]
        if self.stopped_because:
            reasons.append(f"The sweep was stopped, because {self.stopped_because}.")
        if reasons:
            raise AssertionError("\n\n".join(reasons))

    def to_pandas(self) -> pandas.DataFrame:
        """Return a table with a row for each attempt of each run, and a column for each param and score."""
        from holodeck.reports.table import to_pandas

        return to_pandas((result.id, result.run) for result in self.results)

    def __iter__(self) -> Iterator[EvalResult]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, index: int) -> EvalResult:
        return self.results[index]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<SweepResult passed={self.passed} of {formatting.count(len(self), 'run')}>"

    def _repr_html_(self) -> str:
        return "".join(result._repr_html_() for result in self.results)


def _params(result: EvalResult) -> str:
    return ", ".join(f"{name}={value}" for name, value in (result.run.metadata.agent_config.params or {}).items())
