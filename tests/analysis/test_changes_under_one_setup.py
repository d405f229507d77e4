"""Cases that fall together are a change and not flakiness, and a case is flaky only where it flipped."""

from holodeck.analysis.changes import changes
from holodeck.analysis.comparison import compare
from holodeck.analysis.flakiness import stability
from holodeck.analysis.series import previous
from holodeck.analysis.sides import find_side
from tests.support.histories import AGENT, results, write_run

FALL = ["p" * 12] * 13 + ["f" + "p" * 11] * 7 + ["f" * 9 + "ppp"]


def test_cases_that_fall_together_or_alone_are_newly_failing_until_they_turn_back(make_run):
    runs = [make_run(outcomes) for outcomes in FALL]
    found = stability(runs)
    assert not found.flaky
    assert found.labels(runs[-1]) == {"case 0": "lasting change"} | {f"case {n}": "newly failing" for n in range(1, 9)}
    assert found.labels(runs[0]) == {}
    alone = make_run("p" * 11 + "f")
    assert stability([runs[0], alone]).labels(alone) == {"case 11": "newly failing"}
    assert list(stability([runs[0], alone, make_run("p" * 12)]).flaky) == ["case 11"]


def test_the_flaky_command_lists_them_apart(project):
    project.write("agent.yaml", AGENT)
    for hour, outcomes in enumerate(FALL):
        write_run(project.results, results(outcomes), hour=hour)
    listed = project.run("test", "flaky", "--json").json
    assert (listed["flaky"], len(listed["recent_changes"])) == ([], 8)
    assert "case 1: 20 of 20 passed, then 1 failed" in project.run("test", "flaky").out


def test_a_case_that_had_long_failed_is_not_among_those_that_regressed_in_the_latest_run(make_run):
    runs = [make_run(outcomes) for outcomes in FALL]
    (change,) = changes(runs)
    assert change.comparison.regressed == [f"case {n}" for n in range(1, 9)]
    linked = compare(find_side(change.comparison.base.name, runs), find_side(change.comparison.new.name, runs))
    assert linked.regressed == change.comparison.regressed


def test_a_fall_some_runs_ago_is_dated_to_its_run(make_run):
    runs = [make_run("p" * 8) for _ in range(9)] + [make_run("f" * 8) for _ in range(3)]
    (change,) = changes(runs)
    assert (change.first_run, change.comparison.rates) == (runs[9], (1, 0))


def test_a_case_is_labelled_flaky_only_in_the_setup_in_which_it_flipped(make_run):
    runs = [make_run("f"), make_run("f"), *(make_run(letter, version="v2") for letter in "pfp")]
    found = stability(runs)
    assert (found.labels(runs[0]), found.labels(runs[-1])) == ({}, {"case 0": "flaky"})


def test_the_first_run_with_a_new_param_follows_the_same_model(make_run):
    own, other, new = make_run("p"), make_run("f", model="large"), make_run("p")
    new.params["tone"] = "warm"
    assert previous(new, [own, other, new]) is own
