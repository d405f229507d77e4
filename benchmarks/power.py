"""How often a comparison cries wolf, and how often it catches a real drop. Seeded, and through the product's code."""

import random
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

import pydantic_core

from benchmarks.harness import Row
from holodeck.analysis.comparison import compare
from holodeck.analysis.sides import Side
from holodeck.runs.entry import RunEntry, encode_outcomes
from holodeck.runs.tally import Tally

TRIALS = 2000
_BLANK = RunEntry(
    **dict.fromkeys(("id", "agent_name", "prompt_version", "prompt_hash", "model", "setup_hash"), ""),
    **dict.fromkeys(("label", "wall_time_ms", "rescored_from", "started_by")),
    facts={},
    units={},
    created_at=datetime.now(UTC),
    prompt_tags=[],
    params={},
    complete=True,
    subset=False,
    supersedes=[],
    tally=Tally(),
    encoded_outcomes="",
)


def measure() -> Iterator[Row]:
    for cases in (20, 50, 200):
        for before, after in ((1, 1), (3, 3), (10, 1)):
            rng = random.Random(f"{cases} {before} {after}")
            what = f"{cases} cases, {before} and {after} attempts a case"
            yield Row(f"{what}: false alarms", _share_called(rng, cases, before, after, 0), "%", 5)
            yield Row(f"{what}: a 20-point drop is caught", _share_called(rng, cases, before, after, 0.2), "%")


def _share_called(rng: random.Random, cases: int, before: int, after: int, drop: float) -> float:
    """Each case has its own chance of passing, from Beta(2, 0.5): 80% on average, most near 100%, some a toss-up.

    A drop takes the same share off every case's chance.
    """
    called = 0
    for _ in range(TRIALS):
        chances = [rng.betavariate(2, 0.5) for _ in range(cases)]
        lowered = [chance * (1 - drop / 0.8) for chance in chances]
        verdict = compare(_side(rng, chances, before), _side(rng, lowered, after)).verdict
        called += verdict == "regressed" if drop else verdict != "unclear"
    return 100 * called / TRIALS


def _side(rng: random.Random, chances: list[float], attempts: int) -> Side:
    roster = [(str(case), "") for case in range(len(chances)) for _ in range(attempts)]
    passes = [rng.random() < chance for chance in chances for _ in range(attempts)]
    outcomes = encode_outcomes(("passed" if passed else "failed", False) for passed in passes)
    return Side("", "run", [replace(_BLANK, encoded_outcomes=outcomes, roster_json=pydantic_core.to_json(roster))])
