"""How often a pattern is shown when there is none, and how often a real one is found."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import pydantic_core

from benchmarks.harness import Row
from benchmarks.simulated_runs import simulated_run
from holodeck.analysis.patterns import find_patterns
from holodeck.runs.causes import encode_causes
from holodeck.runs.entry import RunEntry, encode_outcomes
from holodeck.runs.indexing import attempt_of
from holodeck.runs.results import ResultHead

TRIALS = 1000
TOOLS = 20
RISKY_TOOL = "refund"

Shuffle = Callable[[random.Random, RunEntry], RunEntry]


def pattern_rows() -> Iterator[Row]:
    for cases, repeats in ((25, 4), (50, 4), (200, 1)):
        what = f"{cases} cases, {repeats} attempts a case, {TOOLS} tools"
        rng = random.Random(what)
        runs = [run_with_tools(rng, cases, repeats) for _ in range(TRIALS)]
        for name, shuffle in (("attempt", shuffled_by_attempt), ("case", shuffled_by_case)):
            shown = sum(bool(find_patterns(shuffle(rng, run))) for run in runs)
            yield Row(f"{what}: a pattern on verdicts shuffled by {name}", 100 * shown / TRIALS, "%", 5)
        found = sum(RISKY_TOOL in [pattern.name for pattern in find_patterns(run)] for run in runs)
        yield Row(f"{what}: the tool after which 95% fail is found", 100 * found / TRIALS, "%")


def run_with_tools(rng: random.Random, cases: int, repeats: int) -> RunEntry:
    """Each case has its own chance of passing, 50% on average, and its own habit of calling each tool.

    A quarter of the cases mostly call one more tool, after which 5% of attempts pass.
    """
    results = []
    for case in range(cases):
        chance = rng.betavariate(0.6, 0.6)
        habits = {f"tool {n}": rng.betavariate(0.2, 0.1 + n / 10) for n in range(TOOLS - 1)}
        habits[RISKY_TOOL] = 0.8 if case % 4 == 0 else 0.02
        for repeat in range(1, repeats + 1):
            calls = [tool for tool, habit in habits.items() if rng.random() < habit]
            passed = rng.random() < (0.05 if RISKY_TOOL in calls else chance)
            outcome = "passed" if passed else "failed"
            fields = {"case_id": str(case), "repeat": repeat, "outcome": outcome, "tool_calls": calls}
            results.append(ResultHead(passed=passed, test_input="", **fields))
    return replace(
        simulated_run(rng, [0] * cases, repeats),
        encoded_outcomes=encode_outcomes((result.status, False) for result in results),
        attempts_json=pydantic_core.to_json([attempt_of(result) for result in results]),
        causes_json=encode_causes(results, is_target=False),
    )


def shuffled_by_attempt(rng: random.Random, run: RunEntry) -> RunEntry:
    return _shuffled(rng, run, run.encoded_outcomes)


def shuffled_by_case(rng: random.Random, run: RunEntry) -> RunEntry:
    """Each case gets all the verdicts of another, so that repeats still agree as much as they did."""
    repeats = len(run.roster) // len(set(run.roster))
    letters = run.encoded_outcomes
    return _shuffled(rng, run, [letters[start : start + repeats] for start in range(0, len(letters), repeats)])


def _shuffled(rng: random.Random, run: RunEntry, parts: Sequence[str]) -> RunEntry:
    return replace(run, encoded_outcomes="".join(rng.sample(parts, len(parts))))
