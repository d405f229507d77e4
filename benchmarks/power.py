"""How often a comparison cries wolf, and how often it catches a real drop. Seeded, and through the product's code."""

import random
from collections.abc import Iterator

from benchmarks.blame_power import blame_rows
from benchmarks.gate_power import gate_rows
from benchmarks.harness import Row
from benchmarks.pattern_power import pattern_rows
from benchmarks.simulated_runs import simulated_run
from holodeck.analysis.comparison import compare
from holodeck.analysis.sides import run_side

TRIALS = 2000


def measure() -> Iterator[Row]:
    for cases in (20, 50, 200):
        for before, after in ((1, 1), (3, 3), (10, 1)):
            rng = random.Random(f"{cases} {before} {after}")
            what = f"{cases} cases, {before} and {after} attempts a case"
            yield Row(f"{what}: false alarms", _share_called(rng, cases, before, after, 0), "%", 5)
            yield Row(f"{what}: a 20-point drop is caught", _share_called(rng, cases, before, after, 0.2), "%")
    yield from gate_rows()
    yield from blame_rows()
    yield from pattern_rows()


def _share_called(rng: random.Random, cases: int, before: int, after: int, drop: float) -> float:
    """Each case has its own chance of passing, from Beta(2, 0.5): 80% on average, most near 100%, some a toss-up.

    A drop takes the same share off every case's chance.
    """
    called = 0
    for _ in range(TRIALS):
        chances = [rng.betavariate(2, 0.5) for _ in range(cases)]
        lowered = [chance * (1 - drop / 0.8) for chance in chances]
        base = simulated_run(rng, chances, before)
        verdict = compare(run_side(base), run_side(simulated_run(rng, lowered, after))).verdict
        called += verdict == "regressed" if drop else verdict != "unclear"
    return 100 * called / TRIALS
