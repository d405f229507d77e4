from holodeck.analysis.comparison import compare
from holodeck.analysis.sides import find_side


def test_an_outage_in_some_of_a_versions_runs_lowers_no_cases_share(make_run):
    runs = [make_run("p" * 8), *(make_run(letter * 8, version="v2") for letter in "pbbb")]
    found = compare(find_side("v1", runs), find_side("v2", runs))
    assert (found.rates, found.regressed, found.verdict) == ((1, 1), [], "unclear")
