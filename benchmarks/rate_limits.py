"""Runs against a rate limit, beside the least time that the limit allows and beside promptfoo."""

import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.harness import amount, require, suite
from benchmarks.installs import Installs
from benchmarks.processes import holodeck
from benchmarks.trials import CONCURRENCY, run_promptfoo
from tests.support.model_server import ModelServer
from tests.support.rate_limit import RateLimit

CASES = 130
LATENCY_S = 0.5
TARGET = 1.15
_SECONDS_BETWEEN_STARTS = 4
"""The runs mostly wait, so they are made side by side. Only their starts need the processor."""
_STATED = {"header": "in `Retry-After`", "body": "in the body", None: "not stated"}

LIMITS = [
    RateLimit(size, 60, unit, refills, states)
    for size, unit in ((50, "requests"), (530, "tokens"))
    for refills in (True, False)
    for states in _STATED
]


@dataclass(frozen=True)
class Run:
    seconds: float
    lost: int
    limit: RateLimit

    def __str__(self) -> str:
        return f"{amount(self.seconds, 's')}, {self.lost} lost, {self.limit.refusals} refusals"


@dataclass(frozen=True)
class Line:
    ours: Run
    peer: Run | None

    HEAD = ("Limit a minute", "The wait", "Least time", "HoloDeck", "Ratio", "promptfoo")

    @property
    def least_s(self) -> float:
        return self.ours.limit.least_seconds() + LATENCY_S

    @property
    def is_missed(self) -> bool:
        return self.ours.seconds > TARGET * self.least_s

    def cells(self) -> list[str]:
        limit = self.ours.limit
        name = f"{limit.amount:,} {limit.unit}, {'refilled evenly' if limit.refills else 'reset each minute'}"
        ratio = f"{self.ours.seconds / self.least_s:.2f}\N{MULTIPLICATION SIGN}" + " (missed)" * self.is_missed
        return [name, _STATED[limit.states], amount(self.least_s, "s"), str(self.ours), ratio, str(self.peer or "")]


def measure(scratch: Path, installs: Installs | None) -> Iterator[Line]:
    """Without `installs`, promptfoo is left out."""
    with ThreadPoolExecutor(2 * len(LIMITS)) as pool:
        runs = []
        for number, limit in enumerate(LIMITS):
            ours = pool.submit(_holodeck, scratch / f"ours-{number}", replace(limit))
            time.sleep(_SECONDS_BETWEEN_STARTS)
            peer = installs and pool.submit(_promptfoo, scratch / f"peer-{number}", replace(limit), installs)
            time.sleep(_SECONDS_BETWEEN_STARTS if peer else 0)
            runs.append((ours, peer))
        for ours, peer in runs:
            yield Line(ours.result(), peer.result() if peer else None)


def _holodeck(folder: Path, limit: RateLimit) -> Run:
    with ModelServer(LATENCY_S, gate=limit.refusal) as model:
        project = suite(folder, model.url, CASES)
        done = holodeck("test", "-j", CONCURRENCY, folder=folder)
    passed = list(project.outcomes().values()).count("passed")
    require(limit.refusals, "the limit was never met")
    return Run(done.seconds, CASES - passed, limit)


def _promptfoo(folder: Path, limit: RateLimit, installs: Installs) -> Run:
    folder.mkdir()
    with ModelServer(LATENCY_S, gate=limit.refusal) as model:
        done = run_promptfoo(installs, folder, folder / "config", model.url, CASES, code=None)
    passed = re.search(r"(\d+) passed", done.output)
    require(passed, f"promptfoo did not finish.\n{done.output[-2000:]}")
    return Run(done.seconds, CASES - int(passed[1]) if passed else CASES, limit)
