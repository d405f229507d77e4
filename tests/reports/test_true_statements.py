"""What the Summary, Compare and a case's history say is true of every series, and of runs that broke."""

import html
import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from holodeck.analysis.case_history import case_history
from holodeck.analysis.changes import changes
from holodeck.analysis.comparison import compare, since_previous
from holodeck.analysis.flakiness import stability
from holodeck.analysis.scores import score_trends
from holodeck.analysis.sides import run_side
from holodeck.analysis.summary import summarise
from holodeck.api.comparing import examples_of_change
from holodeck.api.project import Project
from holodeck.reports.comparison import ComparisonReport
from holodeck.reports.formatting import passes
from holodeck.reports.html.agents import agent_card
from holodeck.reports.html.case_history import history_strip
from holodeck.reports.html.headline import headline
from holodeck.reports.html.overview import key_figures
from holodeck.reports.html.run_table import RunRow, run_table
from holodeck.reports.html.score_panels import score_panels
from holodeck.reports.html.side_by_side import case_side_by_side
from holodeck.reports.html.tags import join, nowhere
from holodeck.reports.markdown_comparison import markdown_comparison
from holodeck.reports.run_names import picker_labels, short_models, shorten
from holodeck.reports.verdicts import verdict_sentence
from holodeck.runs.tally import Counts
from tests.analysis.conftest import make_run
from tests.support.histories import result, write_run

__all__ = ["make_run"]


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", join(markup))).split())


def lead(runs, history=None):
    return headline(summarise(runs, history or runs, changes(history or runs)), stability(runs), nowhere)


def card(runs):
    return agent_card("helper", summarise(runs, runs, changes(runs)), "Summary", nowhere)


def sentence(base, new):
    return verdict_sentence(compare(run_side(base), run_side(new)))


@pytest.mark.parametrize("order", [("falls", "rises"), ("rises", "falls")])
def test_each_series_is_named_with_its_own_change_and_the_worst_leads(make_run, order):
    high, low = "p" * 13 + "fff", "pp" + "f" * 14
    outcomes = {"falls": (high, low), "rises": (low, high)}
    runs = [make_run(outcomes[model][at], version=f"v{at + 1}", model=model) for at in (0, 1) for model in order]
    shown = words(lead(runs))
    assert shown.startswith("▼ falls: Pass rate fell from 81% to 12% with prompt v2")
    assert "rises: ▲ Pass rate rose from 12% to 81%" in shown
    assert re.search("falls: ▼ Pass rate fell.*rises: ▲ Pass rate rose", words(card(runs)))


def test_one_series_verdict_is_not_put_under_anothers_run(make_run):
    runs = [make_run("pppp"), make_run("pppf", version="v2"), make_run("ffff", version="v2", model="large")]
    of_large, _, of_small = words(lead(runs)).rpartition("small:")
    assert ("prompt v1" in of_large, "Since prompt v1" in of_small) == (False, True)


def test_a_drift_is_found_in_a_series_that_did_not_run_last(make_run):
    runs = [make_run("p" * 10), make_run("f" * 10), make_run("p" * 10, model="large")]
    assert words(lead(runs)).startswith("▼ small: Pass rate fell")


def test_an_outage_is_said_first_and_takes_the_green_headline_down(make_run):
    runs = [make_run("f" * 16), make_run("p" * 16, version="v2")]
    outage = lead([*runs, make_run("b" * 16, version="v2")])
    assert words(outage).startswith("! All 16 attempts broke in the latest run.")
    assert "hd-improved" not in outage
    assert words(lead([*runs, make_run("b" + "p" * 15, version="v2")])).startswith("! 1 of 16 attempts broke")


def test_a_comparison_says_first_how_much_of_it_broke(make_run):
    whole, outage, after = make_run("p" * 13), make_run("b" * 11 + "pp"), make_run("p" * 13)
    assert sentence(whole, outage) == (
        "11 of 13 cases broke, and cannot be compared. The 2 compared cases did not change since the earlier run."
    )
    assert sentence(outage, after).startswith("11 of 13 cases broke in the base")
    assert "! 11 of 13 attempts broke" in words(card([whole, outage]))
    report = ComparisonReport(since_previous(outage, [whole, outage]), stability([]))
    assert markdown_comparison(report).startswith("### helper: 11 cases broke; otherwise no case changed")
    assert passes(Counts(failed=1, broken=2)) == "0 of 1 passed, 2 broke"


def test_a_newer_base_is_not_called_earlier(make_run):
    first, second = make_run("pp"), make_run("pp")
    assert sentence(second, first) == "No case changed compared with the later run."


def test_the_headline_says_why_its_rates_are_not_the_tables(make_run):
    assert "These rates" not in words(lead([make_run("p" * 8), make_run("f" * 8, version="v2")]))
    with_added = [make_run("p" * 8), make_run("f" * 8 + "pp", version="v2")]
    assert "means over the 8 of 10 cases that can be compared" in words(lead(with_added))


def test_a_lasting_change_is_not_listed_as_flaky(make_run):
    shown = words(lead([make_run(letter) for letter in "p" * 13 + "f" * 7 + "b"]))
    assert ("Lasting change, now failing case 0" in shown, "Flaky" in shown) == (True, False)


def test_another_models_pass_is_not_where_a_case_began_to_fail(make_run):
    runs = [make_run(outcome, model=model) for _ in range(3) for outcome, model in (("p", "large"), ("f", "small"))]
    history = case_history("case 0", runs[3], runs)
    assert (history.began_to_fail, history.last_pass) == (None, None)
    shown = words(history_strip(history, "case 0", runs[3], nowhere))
    assert "It has never passed on small. It passed with prompt v1 on large" in shown


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [("pff", "ppf", ["failed", "passed"]), ("ppf", "pff", ["passed", "failed"]), ("pf", "fp", ["failed", "failed"])],
)
def test_the_two_answers_show_the_way_that_a_case_moved(project, before, after, shown):
    for version, pattern in (("v1", before), ("v2", after)):
        project.steered([pattern], version=version)
        project.run("test", "--repeat", len(pattern))
    agent = Project.open(project.folder)
    examples = examples_of_change(agent, agent.compare("v1", "v2").comparison, "c0")
    assert [example.result.outcome for example in examples] == shown
    assert [example.counts.passed for example in examples] == [before.count("p"), after.count("p")]


def test_an_edited_case_shows_each_answer_under_its_own_question(tmp_path):
    for hour, question in enumerate(("When do you open?", "When do you close?")):
        write_run(tmp_path / "results" / "helper", [result("a", test_input=question)], hour=hour)
    agent = Project.open(tmp_path)
    old, new = examples_of_change(agent, agent.compare("previous", "latest").comparison, "a")
    shown = words(case_side_by_side(("Base", old.result), ("New", new.result)))
    assert re.fullmatch(r"Base User When do you open\?.*New User When do you close\?.*Ground truth truth of a", shown)


def test_the_run_table_has_scores_cost_and_change_but_no_filler(make_run):
    runs = [make_run("p" * 8, version="none"), make_run("f" * 7 + "p", version="none")]

    def shown():
        rows = [RunRow(run, since_previous(run, runs), None) for run in runs]
        return words(run_table(rows, {"small": "small"}, "time", True, nowhere))

    assert shown().startswith("Time (UTC) ↓ Pass rate Change Cases Failed Broken bleu Model")
    assert shown().endswith("12% ▼ -88 8 7 0 0.12 small")
    assert "unknown" not in words(key_figures(runs[1]))
    runs[1].tally.cost = 0.25
    assert "$0.25" in shown()


def test_the_three_score_panels_stay_when_empty(make_run):
    run = make_run("p")
    assert re.findall('data-kind="(.*?)"', score_panels(score_trends([run]), run, nowhere)) == [
        "standard",
        "rag",
        "geval",
    ]


def test_a_picker_tells_runs_apart_by_params_and_label(make_run):
    run = make_run("pf")
    cold = replace(run, id="cold", params=run.params | {"temperature": "0", "region": "eu"}, label="nightly")
    warm = replace(run, id="warm", params=run.params | {"temperature": "1", "region": "eu"})
    assert [label.partition(" · ")[2] for label in picker_labels([cold, warm]).values()] == [
        "v1 · small · temperature=0 · nightly · 50%",
        "v1 · small · temperature=1 · 50%",
    ]


def test_a_lone_model_keeps_the_end_of_its_name():
    model = "ibm-granite/granite-4.0-350m"
    assert short_models([SimpleNamespace(model=model)]) == {model: "…granite/granite-4.0-350m"}


def test_shortened_names_stay_different():
    stem = "accounts/fireworks/models/llama-v3p1-"
    names = [f"{stem}8b-instruct", f"{stem}70b-instruct", f"{stem}70b-instruct-long", "gpt-4o"]
    assert list(shorten(names).values()) == [
        "…llama-v3p1-70b-instruct",
        "…v3p1-70b-instruct-long",
        "…llama-v3p1-8b-instruct",
        "gpt-4o",
    ]
