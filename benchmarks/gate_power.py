"""How often the gate is red, and what its retests cost, on 50 cases."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from benchmarks.harness import Row
from benchmarks.simulated_runs import simulated_run
from holodeck.analysis.comparison import compare
from holodeck.analysis.gate import Gate
from holodeck.analysis.retesting import Investigation
from holodeck.analysis.sides import run_side
from holodeck.runs.retests import Confirmation

CASES = 50
TRIALS = 2000


def _steady(rng: random.Random) -> float:
    return float(rng.random() < 0.85)


def _few_flaky(rng: random.Random) -> float:
    return rng.uniform(0.1, 0.9) if rng.random() < 0.1 else _steady(rng)


AGENTS: dict[str, Callable[[random.Random], float]] = {
    "steady": _steady,
    "few flaky": _few_flaky,
    "noisy": lambda rng: rng.betavariate(2, 0.5),
    "very noisy": lambda rng: rng.betavariate(0.6, 0.83),
}


class Scenario(NamedTuple):
    agent: str
    broken: int = 0
    """So many cases with a chance of 0.8 or more get a chance of 0."""
    factor: float = 1
    """Every chance is multiplied by this."""
    left: float = 0
    """The chance that a broken case keeps."""
    runs: int = 1
    """Of the old setup, the last of which is the baseline."""

    def __str__(self) -> str:
        change = f"{self.broken or 'nothing'} broken"
        if self.factor != 1:
            change = f"every chance times {self.factor}"
        elif self.left:
            change = f"{self.broken} down to {self.left:.0%}"
        if self.runs > 1:
            change += f", after {self.runs} runs"
        return f"{self.agent}, {change}"


class Outcome(NamedTuple):
    """Of one gate, or the mean of many."""

    red: float
    """In percent."""
    suites: float
    """The calls that were made."""
    called_noise: float
    """In percent: whether a case that had been broken was called noise."""


UNCHANGED = [Scenario(agent, runs=runs) for runs in (1, 5) for agent in AGENTS]
LEAST_RED = {
    Scenario("steady", 1): (99, 99),
    Scenario("few flaky", 1): (95, 70),
    Scenario("noisy", 1): (80, None),
    Scenario("noisy", 3): (90, 75),
    Scenario("noisy", factor=0.75): (58, 55),
    Scenario("steady", 1, left=0.25): (70, None),
    Scenario("steady", 1, left=0.5): (40, None),
    Scenario("steady", 1, left=0.25, runs=5): (70, 70),
    Scenario("steady", 1, left=0.5, runs=5): (40, None),
    Scenario("few flaky", 1, left=0.25): (None, None),
}
"""In percent, with both setups and with the new one only.

A case that is down to 25% fails in 75% of runs, and no gate sees it in the others.
"""


def gate_rows() -> Iterator[Row]:
    for scenario in [*UNCHANGED, *LEAST_RED]:
        for has_old_setup, least in zip((True, False), LEAST_RED.get(scenario, (None, None)), strict=True):
            red, suites, called_noise = simulate(scenario, TRIALS, has_old_setup=has_old_setup)
            what = f"Gate, {scenario}, {'both setups' if has_old_setup else 'new side only'}"
            if scenario in LEAST_RED:
                yield Row(f"{what}: missed", 100 - red, "%", least and 100 - least)
            else:
                yield Row(f"{what}: false alarms", red, "%", 5)
            yield Row(f"{what}: calls", suites, "suites", 2)
            if scenario.broken:
                yield Row(f"{what}: a broken case is called noise", called_noise, "%", 5)


def simulate(scenario: Scenario, trials: int, *, has_old_setup: bool) -> Outcome:
    """Return the mean outcome of so many gates."""
    rng = random.Random(f"{scenario} {has_old_setup}")
    outcomes = [_gate_once(rng, scenario, has_old_setup) for _ in range(trials)]
    return Outcome(*map(fmean, zip(*outcomes, strict=True)))


def _gate_once(rng: random.Random, scenario: Scenario, has_old_setup: bool) -> Outcome:
    old = [AGENTS[scenario.agent](rng) for _ in range(CASES)]
    new = [chance * scenario.factor for chance in old]
    broken = rng.sample([case for case, chance in enumerate(old) if chance >= 0.8], scenario.broken)
    for case in broken:
        new[case] = scenario.left
    history = [simulated_run(rng, old, days_ago=days) for days in range(scenario.runs - 1, 0, -1)]
    base = simulated_run(rng, old)
    run = simulated_run(rng, new)
    investigation = Investigation(compare(run_side(base), run_side(run)), history, ["regressed"])
    investigation.has_old_setup = has_old_setup
    calls = CASES
    while trials := investigation.next_trials():
        calls += len(trials)
        for trial in trials:
            chance = (old if trial.setup == "old" else new)[int(trial.case)]
            investigation.add(trial, "passed" if rng.random() < chance else "failed")
    confirmation = Confirmation(
        baseline="",
        baseline_created_at=base.created_at.isoformat(),
        old_name="",
        new_name="",
        findings=investigation.findings(),
        is_drop=investigation.is_drop,
    )
    gate = Gate(compare(run_side(base), run_side(replace(run, confirmation=confirmation))))
    is_called_noise = any(int(case) in broken for case in confirmation.cases("noise"))
    return Outcome(100 * any(gate.drops()), calls / CASES, 100 * is_called_noise)
