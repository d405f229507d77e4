from holodeck.analysis import comparison
from holodeck.analysis.changes import changes
from holodeck.analysis.flakiness import flaky_cases
from holodeck.analysis.series import by_series, previous, trend
from holodeck.analysis.sides import find_side, run_side
from holodeck.reports.verdicts import change_headline
from holodeck.runs.index import RunIndex
from tests.support.histories import long_history, result, results


def compare(base, new):
    return comparison.compare(run_side(base), run_side(new))


def test_six_regressions_are_real_and_five_are_not(make_run):
    base = make_run("pppppp")
    assert compare(base, make_run("ffffff")).verdict == "regressed"
    assert compare(base, make_run("fffffp")).verdict == "unclear"
    assert compare(make_run("ffffff"), base).verdict == "improved"


def test_an_outage_or_an_edit_is_not_a_change_in_quality(make_run):
    edited = result("case 2", "failed", ground_truth="another truth")
    found = compare(make_run("pppp.f"), make_run([*results("fb..pp"), edited]))
    assert (found.regressed, found.fixed) == (["case 0"], ["case 5"])
    assert found.not_compared == {"case 1": "broken", "case 2": "edited", "case 3": "removed", "case 4": "added"}


def test_previous_stays_in_the_series_and_passes_over_subsets(make_run):
    small, large = make_run("p"), make_run("p", model="large")
    subset, latest = make_run("p", cli_args=["--limit", "1"]), make_run("p", version="v2")
    runs = [small, large, subset, latest]
    assert [previous(run, runs) for run in runs] == [None, small, small, small]
    assert by_series(trend(runs)) == {"small": [small, latest], "large": [large]}


def test_an_outage_does_not_hide_the_change_across_it(make_run):
    runs = [make_run("pp"), make_run("bb"), make_run("ff")]
    assert previous(runs[2], runs) is runs[0]


def test_the_interval_never_contradicts_the_verdict(make_run):
    base = make_run("p" * 30)
    assert compare(base, make_run("f" * 5 + "p" * 25)).interval.high == 0
    assert compare(base, make_run("f" * 9 + "p" * 21)).interval.high < 0


def test_a_version_pools_its_runs_and_a_case_must_move_by_more_than_half(make_run):
    runs = [make_run("ppp"), make_run("ppp"), make_run("ffp", version="v2"), make_run("fpp", version="v2")]
    found = comparison.compare(find_side("v1", runs), find_side("v2", runs))
    assert (found.regressed, found.difference, found.rates) == (["case 0"], -0.5, (1, 0.5))


def test_a_long_history_has_one_real_change_a_series_and_two_flaky_cases(tmp_path):
    long_history(tmp_path, runs=200, cases=30, seed=1)
    runs = RunIndex(tmp_path / "results" / "helper", "helper").history().runs
    real = [change for change in changes(runs) if change.is_real]
    assert [(change.first_run.prompt_version, change.first_run.model) for change in real] == [
        ("v10", "small"),
        ("v10", "large"),
    ]
    assert change_headline(real[1]).endswith("with prompt v10: 8 cases regressed")
    assert real[1].comparison.regressed == [f"case {n}" for n in range(2, 10)]
    assert sorted(flaky_cases(runs)) == ["case 0", "case 1"]
    assert find_side(real[1].comparison.new.name, runs).runs == real[1].comparison.new.runs


def test_a_model_that_changed_under_the_user_is_caught(make_run):
    (change,) = changes([make_run("p" * 10), make_run("p" * 10), make_run("f" * 7 + "ppp")])
    assert (
        change_headline(change)
        == "Pass rate fell from 100% to 30% in the latest run, though the setup is the same: 7 cases regressed"
    )


def test_one_lucky_run_is_no_gain_over_its_own_past(make_run):
    # Each case fails one run in ten, so a run with no failure comes about one time in eight.
    past = [make_run("".join("f" if case % 10 == run else "p" for case in range(20))) for run in range(10)]
    assert changes([*past, make_run("p" * 20)]) == []


def test_a_flip_that_follows_a_change_or_an_outage_is_not_flaky(make_run):
    runs = [make_run("ppp"), make_run("fpb"), make_run("pfp", version="v2"), make_run("ffp", model="large")]
    runs.append(make_run("ppp"))
    assert [(each.case, each.passed, each.attempts) for each in flaky_cases(runs).values()] == [("case 0", 2, 3)]
