"""A figure that lacks some attempts says so, and an outage is drawn as no change."""

from holodeck.analysis.comparison import since_previous
from holodeck.analysis.flakiness import stability
from holodeck.analysis.reviewing import Agreement, Judged
from holodeck.analysis.scores import score_trends
from holodeck.analysis.shifts import Shift
from holodeck.reports import formatting
from holodeck.reports.comparison import ComparisonReport, _usage_row
from holodeck.reports.figures import pass_rate_figure, score_figure
from holodeck.reports.html.comparison import changed_case_list, changed_cases
from holodeck.reports.html.overview import key_figures
from holodeck.reports.html.review import agreement_section
from holodeck.reports.html.run_table import RunRow, run_table
from holodeck.reports.html.tags import nowhere
from holodeck.runs.indexing import attempt_of
from holodeck.runs.results import MetricResult, TestResult, TokenUsage
from holodeck.runs.tally import tally
from tests.analysis.conftest import make_run
from tests.reports.test_true_statements import words
from tests.support.histories import result

__all__ = ["make_run"]


def table(runs):
    rows = [RunRow(run, since_previous(run, runs), None) for run in runs]
    return words(run_table(rows, {"small": "small"}, "time", True, nowhere))


def test_the_charts_mark_a_partly_broken_run_and_draw_no_line_to_it(make_run):
    runs = [make_run("ppppppff"), make_run("ppppppff"), make_run("bbbbbpff")]
    for figure in (pass_rate_figure(runs), score_figure(score_trends(runs), runs)):
        line, marks = figure.data
        assert [each[0] for each in line.customdata] == [runs[0].id, runs[1].id]
        assert ([each[0] for each in marks.customdata], marks.text, "lines" in marks.mode) == ([runs[2].id], "!", False)
    assert "33% 5 broke 0 on 3 cases" in table(runs)


def test_a_case_that_always_breaks_takes_no_line_away(make_run):
    (line,) = pass_rate_figure([make_run("ppb") for _ in range(3)]).data
    assert len(line.x) == 3


def test_the_turns_before_a_crash_lift_no_mean():
    def attempt(score, **more):
        scores = [MetricResult(metric_name="Help", kind="code", score=score)]
        return TestResult(test_input="Hi", passed=False, metric_results=scores, **more)

    crashed = attempt(0.9, outcome="broken", broken_by="agent")
    score = tally([attempt(0.5), crashed]).scores["Help"]
    assert (score.mean, score.broke, attempt_of(crashed).scores) == (0.5, 1, {"Help": None})


def test_one_attempt_without_a_price_hides_no_other_cost(make_run):
    usage = TokenUsage(prompt_tokens=10, completion_tokens=10, total_tokens=20)
    run = make_run("pp")
    run.tally = tally([TestResult(test_input="Hi", passed=True, cost=cost, token_usage=usage) for cost in (0.25, None)])
    assert run.tally.cost is None
    assert formatting.cost_line(run.tally) == "Cost at least $0.25 for 40 tokens"
    assert "Cost ≥ $0.25" in words(key_figures(run))
    assert "≥ $0.25" in table([run])


def test_a_comparison_names_the_edited_cases_and_the_side_that_broke(make_run):
    runs = [make_run([result("a"), result("b", "broken")]), make_run([result("a", test_input="New"), result("b")])]
    comparison = since_previous(runs[1], runs)
    notes = list(ComparisonReport(comparison, stability([])).setup_notes())
    assert notes == ["Cases with an edited input or check: a."]
    assert "broken → passed" in words(changed_case_list(changed_cases(comparison), comparison, None, {}, nowhere))


def test_a_tiny_saving_is_not_minus_zero():
    assert _usage_row("Cost", Shift("cost", 1, 0.9999, 1), formatting.money)[3] == "+0%"


def test_a_disagreement_has_no_chip_for_a_prompt_that_there_is_not(make_run):
    run = make_run("p", version="none")
    agreement = Agreement([Judged(run, run.attempts[0], False, True)])
    assert "none" not in words(agreement_section("good", "bleu", agreement, nowhere))
