"""What the benchmarks share."""

import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from holodeck.examples.model_names import STARTER_MODELS
from tests.support.project import WITHOUT_PLUGINS, Project, case

REPEATS = 5
MODEL = STARTER_MODELS["openai"]


@dataclass(frozen=True)
class Row:
    work: str
    value: float
    unit: str
    target: float | None = None
    """The value must stay under this."""

    HEAD = ("Work", "Measured", "Target")

    @property
    def is_missed(self) -> bool:
        return self.target is not None and self.value >= self.target

    def cells(self) -> list[str]:
        target = "" if self.target is None else f"under {amount(self.target, self.unit)}"
        return [self.work, amount(self.value, self.unit), target + " (missed)" * self.is_missed]


def amount(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def require(condition: object, problem: str) -> None:
    """A figure for work that was not done would mislead, so there is none."""
    if not condition:
        print(f"The work was not done: {problem}", file=sys.stderr)
        sys.exit(2)


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def questions(cases: int) -> dict[str, str]:
    """Each with the answer that the scripted model gives."""
    return {f"Where is order {n}? SAY Order {n} left today.": f"Order {n} left today." for n in range(cases)}


def suite(folder: Path, url: str, cases: int) -> Project:
    """An agent whose cases all pass one equality check."""
    project = Project(folder, url)
    made = [case(f"case {n}", *pair) for n, pair in enumerate(questions(cases).items())]
    project.agent(*made, model={"provider": "openai", "name": MODEL, "api_key": "not-a-real-key"})
    return project


def use_fresh_cache(folder: Path) -> None:
    os.environ.update(WITHOUT_PLUGINS)
    os.environ["XDG_CACHE_HOME"], os.environ["XDG_STATE_HOME"] = str(folder / "cache"), str(folder / "state")
