"""What the benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.project import HOLODECK, Project, case

REPEATS = 5


@dataclass(frozen=True)
class Row:
    work: str
    value: float
    unit: str
    target: float | None = None
    """The value must stay under this."""

    @property
    def is_missed(self) -> bool:
        return self.target is not None and self.value >= self.target


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def holodeck(*args: object, cwd: Path | None = None) -> None:
    subprocess.run([HOLODECK, *map(str, args)], cwd=cwd, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def scripted_model(latency: float = 0) -> Iterator[str]:
    """In a process of its own, so that it shares no interpreter with what is timed."""
    command = [sys.executable, "-m", "tests.support.model_server", "--latency", str(latency)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def suite(folder: Path, url: str, cases: int) -> Project:
    """An agent whose cases all pass one equality check."""
    project = Project(folder, url)
    made = [
        case(f"case {n}", f"Where is order {n}? SAY Order {n} left today.", f"Order {n} left today.")
        for n in range(cases)
    ]
    project.agent(*made, model={"provider": "openai", "name": "gpt-4o-mini", "api_key": "not-a-real-key"})
    return project


def use_fresh_cache(folder: Path) -> None:
    os.environ["XDG_CACHE_HOME"], os.environ["XDG_STATE_HOME"] = str(folder / "cache"), str(folder / "state")
