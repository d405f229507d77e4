"""HoloDeck beside promptfoo, Inspect AI and holodeck-ai 0.7.1, and itself at another size: rows and targets."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchmarks.harness import amount
from benchmarks.installs import megabytes
from benchmarks.trials import CONCURRENCY, Figures, Trials

_UNITS = {"megabytes": "MB", "saving": "ms", "cpu": "ms"}


@dataclass(frozen=True)
class Line:
    work: str
    sides: list[Figures]
    """Ours, and then what it is held against, which is empty when the peers are left out."""
    figure: str
    against: str = ""
    faster: float | None = None
    """Ours must be this many times faster."""
    at_most: float | None = None
    """Ours may be this multiple of the other."""
    under: float | None = None

    HEAD = ("Work", "HoloDeck", "Against", "Ratio", "Target", "Result")

    @property
    def ours(self) -> float:
        return self.sides[0][self.figure]

    @property
    def theirs(self) -> float | None:
        return self.sides[1].get(self.figure) if self.against else None

    @property
    def limit(self) -> float | None:
        return self.under or (self.theirs and self.theirs * (self.at_most or 1 / self.faster))

    @property
    def is_missed(self) -> bool:
        return self.limit is not None and self.ours > self.limit

    def cells(self) -> list[str]:
        unit, other, ratio = _UNITS.get(self.figure, "s"), "", ""
        if self.theirs:
            other = f"{self.against}: {amount(self.theirs, unit)}"
            ratio = f"{self.theirs / self.ours:.2f}× faster" if self.faster else f"{self.ours / self.theirs:.2f}×"
        if self.under:
            target = f"under {amount(self.under, unit)}"
        else:
            target = f"{self.faster:g}× faster" if self.faster else f"at most {self.at_most:.2g}×"
        result = "" if self.limit is None else "**missed**" if self.is_missed else "met"
        return [self.work, amount(self.ours, unit), other, ratio, target, result]


def _one_case(trials: Trials) -> Iterator[Line]:
    yield Line("`holodeck test`, 1 case", trials.beside_promptfoo(1), "seconds", "promptfoo", faster=2)


def _many_cases(trials: Trials) -> Iterator[Line]:
    sides = trials.beside_promptfoo(1000)
    yield Line("1,000 cases, no model latency", sides, "seconds", "promptfoo", faster=4)
    yield Line("1,000 cases: memory", sides, "megabytes", "promptfoo", at_most=0.5)


def _latency(trials: Trials) -> Iterator[Line]:
    sides = [*trials.own_suites(1000, latency=0.2), {"seconds": math.ceil(1000 / CONCURRENCY) * 0.2}]
    yield Line("1,000 cases, 200 ms latency", sides, "seconds", "the ideal", at_most=1.1)


def _most_cases(trials: Trials) -> Iterator[Line]:
    sides = trials.own_suites(10_000, 1000)
    yield Line("10,000 cases", sides, "seconds", "1,000 cases", at_most=10)
    yield Line("10,000 cases: memory", sides, "megabytes", "1,000 cases", under=400)


def _saving(trials: Trials) -> Iterator[Line]:
    large, small = trials.own_suites(10_000, 1000)
    yield Line("Saving a run of 1,000 cases", [small], "saving", under=200)
    yield Line("Saving a run of 10,000 cases", [large], "saving", under=200)


def _viewers(runs: int, trials: Trials) -> Iterator[Line]:
    ours, *peers = trials.beside_viewers(runs)
    for name, theirs in zip(("`promptfoo view`", "`inspect view`"), peers, strict=True):
        work = f"`holodeck test view` to results, {runs:,} runs and no index"
        yield Line(work, [ours, theirs], "seconds", name, faster=1.5)
        for page in ("Summary", "Explorer", "Compare"):
            yield Line(f"A link to {page}, {runs:,} runs", [ours, theirs], page, name, faster=2)
    yield Line(f"A link to Summary, until its filters work, {runs:,} runs", [ours], "interactive", under=5)


def _few_runs(trials: Trials) -> Iterator[Line]:
    yield Line("`holodeck test view` to first chart, 50 runs", trials.beside_old(50), "seconds", "0.7.1", faster=2.5)


def _many_runs(trials: Trials) -> Iterator[Line]:
    sides = trials.beside_old(1000)
    yield Line("First chart, 1,000 runs and no index", sides, "seconds", "0.7.1", faster=5)
    yield Line("1,000 runs: memory", sides, "megabytes", "0.7.1", at_most=1 / 3)


def _second_visitor(trials: Trials) -> Iterator[Line]:
    yield Line("A second visitor, 1,000 runs", trials.beside_old(1000), "second visitor", "0.7.1", faster=5)


def _most_runs(trials: Trials) -> Iterator[Line]:
    sides = trials.indexed(10_000, 1000)
    yield Line("First chart, 10,000 runs, index built", sides, "seconds", "1,000 runs", at_most=1.5)


def _clicks(trials: Trials) -> Iterator[Line]:
    for kind, work in (("facet", "A facet change"), ("run", "Opening a run"), ("case", "Opening a case")):
        yield Line(f"{work}, click to painted, P95", [trials.clicks()], kind, under=1)


def _visitors(trials: Trials) -> Iterator[Line]:
    work = "Ten visitors while a run is written: server time a click"
    yield Line(work, trials.crowd(), "cpu", "one visitor", at_most=3)


def _size(trials: Trials) -> Iterator[Line]:
    ours = {"megabytes": megabytes(trials.installs.core())}
    for name, folder in (("promptfoo", trials.installs.promptfoo), ("0.7.1", trials.installs.old)):
        theirs = {} if trials.is_alone else {"megabytes": megabytes(folder())}
        yield Line("Core install, without bytecode", [ours, theirs], "megabytes", name, under=160)


ROWS: dict[str, Callable[[Trials], Iterator[Line]]] = {
    "cases-1": _one_case,
    "cases-1000": _many_cases,
    "latency": _latency,
    "cases-10000": _most_cases,
    "saving": _saving,
    "viewers-50": functools.partial(_viewers, 50),
    "viewers-1000": functools.partial(_viewers, 1000),
    "view-50": _few_runs,
    "view-1000": _many_runs,
    "second-visitor": _second_visitor,
    "view-10000": _most_runs,
    "clicks": _clicks,
    "visitors": _visitors,
    "size": _size,
}
