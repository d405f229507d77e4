"""How many calls `holodeck test blame` takes among 32 edits, and how often noise gets a wrong edit named."""

import asyncio
import random
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from benchmarks.harness import Row
from holodeck.analysis.blaming import Mixture, Search

EDITS = 32
TRIALS = 1000


class Fault(NamedTuple):
    name: str
    sizes: tuple[int, ...] = (1,)
    """The number of edits in each culprit of a case."""
    cases: int = 1
    are_shared: bool = True
    renamed: int = 0
    """The lines of a rename, which break a case only if some of them are changed and not the others."""


class Noise(NamedTuple):
    good: float = 1
    """The chance of passing without a culprit."""
    bad: float = 0

    def __str__(self) -> str:
        return "steady" if self == Noise() else f"passes {self.good:.0%} without and {self.bad:.0%} with a culprit"


class Outcome(NamedTuple):
    calls: int
    is_right: bool
    """Whether every case got exactly its culprits."""
    is_wrong: bool
    """Whether any case got an edit that has no effect on it."""


ONE = Fault("one edit")
PAIR = Fault("a pair", (2,))
EITHER = Fault("either of two edits", (1, 1))
SHARED = Fault("one edit for 9 cases", cases=9)
APART = Fault("an edit for each of 9 cases", cases=9, are_shared=False)
RENAME = Fault("one edit beside a rename on two lines", renamed=2)
NONE = Fault("no edit, in 9 flaky cases", (), cases=9)
MOST_CALLS = {ONE: 16, PAIR: 40, EITHER: None, SHARED: None, APART: 9 * 16, RENAME: None}
NOISES = (Noise(0.9, 0.1), Noise(0.7, 0), Noise(0.8, 0.2))


def blame_rows() -> Iterator[Row]:
    for fault, most in MOST_CALLS.items():
        outcomes = simulate(fault, Noise(), TRIALS)
        yield Row(
            f"Blame, {fault.name}, steady: most calls", max(o.calls for o in outcomes), "calls", most and most + 1
        )
        yield Row(f"Blame, {fault.name}, steady: not found", 100 * fmean(not o.is_right for o in outcomes), "%", 0.1)
    noisy = [(fault, noise) for fault in (ONE, PAIR, SHARED, RENAME) for noise in NOISES]
    for fault, noise in [*noisy, (NONE, Noise(0.5, 0.5))]:
        outcomes = simulate(fault, noise, TRIALS)
        what = f"Blame, {fault.name}, {noise}"
        yield Row(f"{what}: a wrong edit is named", 100 * fmean(o.is_wrong for o in outcomes), "%", 5)
        yield Row(f"{what}: exactly right", 100 * fmean(o.is_right for o in outcomes), "%")
        yield Row(f"{what}: mean calls", fmean(o.calls for o in outcomes), "calls")


def simulate(fault: Fault, noise: Noise, trials: int) -> list[Outcome]:
    rng = random.Random(f"{fault.name} {noise}")

    async def every_trial() -> list[Outcome]:
        return [await _blame_once(rng, fault, noise) for _ in range(trials)]

    return asyncio.run(every_trial())


def _culprits(rng: random.Random, fault: Fault) -> set[Mixture]:
    edits = rng.sample(range(EDITS), sum(fault.sizes))
    return {frozenset(edits.pop() for _ in range(size)) for size in fault.sizes}


async def _blame_once(rng: random.Random, fault: Fault, noise: Noise) -> Outcome:
    shared = _culprits(rng, fault)
    truth = {str(case): shared if fault.are_shared else _culprits(rng, fault) for case in range(fault.cases)}
    rename = set(rng.sample(sorted(set(range(EDITS)).difference(*shared)), fault.renamed))
    calls = 0

    async def ask(case: str, mixture: Mixture) -> bool:
        nonlocal calls
        calls += 1
        is_broken = any(culprit <= mixture for culprit in truth[case])
        is_broken |= 0 < len(rename & mixture) < len(rename)
        return rng.random() < (noise.bad if is_broken else noise.good)

    search = Search(range(EDITS), list(truth), ask)
    await search.run()
    found = {case: {culprit for culprit, cases in search.culprits().items() if case in cases} for case in truth}
    is_wrong = any(set().union(*found[case]) - set().union(*truth[case]) for case in truth)
    return Outcome(calls, found == truth, is_wrong)
