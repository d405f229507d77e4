"""A broken attempt is in no pass rate, and is never hidden either."""

from holodeck.analysis.facets import Facets
from holodeck.analysis.gate import Gate
from holodeck.analysis.listing import sort_runs
from holodeck.reports import formatting
from holodeck.reports.figures import pass_rate_figure


def test_an_outage_changes_neither_the_rate_nor_its_interval(make_run):
    whole = make_run("pppf").tally
    partial = make_run("pppfbbbb").tally
    assert partial.pass_rate == 0.75
    assert formatting.pass_interval(partial) == formatting.pass_interval(whole)
    assert formatting.pass_rate_note(partial).endswith("of the 4 with a verdict; 4 broke")


def test_a_run_without_a_verdict_has_no_rate_no_point_and_sorts_last(make_run):
    runs = [make_run("pf"), make_run("bb"), make_run("ff")]
    assert runs[1].tally.pass_rate is None
    assert formatting.pass_rate_note(runs[1].tally) == "no verdict: 2 attempts broke"
    assert pass_rate_figure(runs).data[0].y == (50, 0)
    assert sort_runs(runs, "pass_rate", descending=False) == [runs[2], runs[0], runs[1]]


def test_a_minimum_goes_by_the_rate_that_is_shown(make_run):
    two_thirds, outage, nearly_all = make_run("ppfb"), make_run("bb"), make_run("p" * 299 + "f")
    assert Facets(min_pass=67).select([two_thirds, outage]) == [two_thirds]
    assert Facets(min_pass=68).select([two_thirds]) == []
    assert Facets(min_pass=100).select([nearly_all]) == []


def test_the_floor_of_a_gate_counts_broken_attempts(make_run):
    breaches = Gate(fail_under=0.9).breaches(make_run("ppbb").tally, ())
    assert [breach.rule for breach in breaches] == ["fail under"]


def test_a_run_that_broke_does_not_pass_a_floor_that_its_rate_meets(project):
    project.steered("ppbb")
    done = project.run("test", "--fail-under", 0.9)
    assert (done.code, "Gate passed" in done.out) == (3, False)
    assert "Pass rate 100% (95% interval 34% to 100% of the 2 with a verdict; 2 broke)" in done.out
    assert project.last_run()["report"]["summary"]["pass_rate"] == 50
