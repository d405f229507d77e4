"""The gate's error rates, by a short seeded simulation. `python -m benchmarks power` has the full one."""

import random

import pytest

from benchmarks.gate_power import AGENTS, Scenario, simulate
from benchmarks.simulated_runs import simulated_run
from holodeck.analysis.comparison import compare
from holodeck.analysis.retesting import Investigation
from holodeck.analysis.sides import run_side


@pytest.mark.parametrize("has_old_setup", [True, False])
@pytest.mark.parametrize("agent", AGENTS)
def test_an_unchanged_agent_is_rarely_red(agent, has_old_setup):
    red, suites, _ = simulate(Scenario(agent), 200, has_old_setup=has_old_setup)
    assert (red <= 5, suites <= 2) == (True, True)


@pytest.mark.parametrize(("agent", "has_old_setup", "least"), [("steady", False, 99), ("noisy", True, 80)])
def test_one_broken_case_is_caught(agent, has_old_setup, least):
    assert simulate(Scenario(agent, 1), 100, has_old_setup=has_old_setup)[0] >= least


@pytest.mark.parametrize(
    ("left", "runs", "has_old_setup", "least"),
    [(0.25, 1, True, 68), (0.5, 1, True, 38), (0.25, 3, False, 62), (0.25, 1, False, 0)],
)
def test_a_steady_case_that_now_passes_only_at_times_is_not_called_noise(left, runs, has_old_setup, least):
    outcome = simulate(Scenario("steady", 1, left=left, runs=runs), 150, has_old_setup=has_old_setup)
    assert (outcome.red >= least, outcome.called_noise <= 1) == (True, True)


def test_a_long_history_of_a_noisy_agent_is_not_taken_for_faults_that_were_fixed():
    assert simulate(Scenario("very noisy", runs=20), 200, has_old_setup=False).red <= 5


@pytest.mark.parametrize(("cases", "failing"), [(4, 3), (20, 18), (200, 50), (2000, 1000)])
def test_one_broken_case_of_a_steady_agent_is_confirmed_however_many_others_fail(cases, failing):
    rng = random.Random(0)
    base, new = (simulated_run(rng, [0] * count + [1] * (cases - count)) for count in (failing, failing + 1))
    investigation = Investigation(compare(run_side(base), run_side(new)), [], ["regressed"])
    while trials := investigation.next_trials():
        for trial in trials:
            investigation.add(trial, "failed")
    (finding,) = investigation.findings()
    assert (finding.conclusion, finding.new.failed < 30) == ("confirmed", True)
