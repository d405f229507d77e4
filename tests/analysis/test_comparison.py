from holodeck.analysis.comparison import compare
from holodeck.analysis.series import by_series, previous, trend
from tests.support.histories import result, results


def test_six_regressions_are_real_and_five_are_not(make_run):
    base = make_run("pppppp")
    assert compare(base, make_run("ffffff")).verdict == "regressed"
    assert compare(base, make_run("fffffp")).verdict == "unclear"
    assert compare(make_run("ffffff"), base).verdict == "improved"


def test_an_outage_or_an_edit_is_not_a_change_in_quality(make_run):
    edited = result("case 2", "failed", ground_truth="another truth")
    comparison = compare(make_run("pppp.f"), make_run([*results("fb..pp"), edited]))
    assert (comparison.regressed, comparison.fixed) == (["case 0"], ["case 5"])
    assert comparison.not_compared == {"case 1": "broken", "case 2": "edited", "case 3": "removed", "case 4": "added"}


def test_previous_stays_in_the_series_and_passes_over_subsets(make_run):
    small, large = make_run("p"), make_run("p", model="large")
    subset, latest = make_run("p", cli_args=["--limit", "1"]), make_run("p", version="v2")
    runs = [small, large, subset, latest]
    assert [previous(run, runs) for run in runs] == [None, small, small, small]
    assert by_series(trend(runs)) == {"small": [small, latest], "large": [large]}


def test_an_outage_does_not_hide_the_change_across_it(make_run):
    runs = [make_run("pp"), make_run("bb"), make_run("ff")]
    assert previous(runs[2], runs) is runs[0]
