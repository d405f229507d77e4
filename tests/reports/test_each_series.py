"""No series' fall is hidden behind another's rise, and every page says the same of it."""

import json
import re

import pytest

from holodeck.api.comparing import examples_of_change
from holodeck.api.project import Project
from holodeck.reports.html.comparison import changed_case_list, changed_cases, verdict_lead
from holodeck.reports.html.tags import nowhere
from tests.reports.test_true_statements import card, lead, words
from tests.server.test_status_verdict import status
from tests.support.histories import AGENT, results, write_run

HIGH = "p" * 13 + "fff"
LOW = "pp" + "f" * 14
OUTCOMES = "{tiles: [{outcome: true}]}"


def write_toned(project, hour, tone, version, outcomes):
    """Each tone has a prompt file of its own."""
    cases = [each | {"case_id": each["test_name"], "case_hash": each["test_name"]} for each in results(outcomes)]
    cases = [each | {"outcome": "passed" if each["passed"] else "failed"} for each in cases]
    path = write_run(project.results, cases, hour=hour, version=version)
    run = json.loads(path.read_text()) | {"schema_version": 1}
    text = f"{hour}{tone}"
    run["metadata"] |= {"params": {"model": "small", "tone": tone}, "setup_hash": text}
    run["metadata"]["prompt_version"]["body_hash"] = text
    path.write_text(json.dumps(run))


def history(project):
    return Project.open(project.results).history().runs


@pytest.mark.parametrize("versions", [("v1", "v1", "v2", "v2"), ("auto-1", "auto-2", "auto-3", "auto-4")])
def test_a_param_that_picks_the_prompt_file_leaves_no_series_behind(project, versions):
    sweeps = [("brief", HIGH), ("warm", LOW), ("brief", LOW), ("warm", HIGH)]
    for hour, (version, (tone, outcomes)) in enumerate(zip(versions, sweeps, strict=True)):
        write_toned(project, hour, tone, version, outcomes)
    runs = history(project)
    assert words(lead(runs)).startswith("▼ small, tone=brief: Pass rate fell from 81% to 12%")
    assert re.search("^helper 12%.*tone=brief: ▼ Pass rate fell.*tone=warm: ▲ Pass rate rose", words(card(runs)))
    assert re.search("setup 1: ▼ Pass rate fell.*setup 2: ▲ Pass rate rose", status(project, OUTCOMES))


def test_a_series_whose_prompt_was_replaced_comes_last_and_is_still_told_of(project):
    made = [("v1", "old", HIGH), ("v2", "old", LOW), ("v2", "new", LOW), ("v3", "new", HIGH)]
    for hour, (version, model, outcomes) in enumerate(made):
        write_run(project.results, results(outcomes), hour=hour, version=version, model=model)
    runs = history(project)
    for shown in (words(lead(runs)), words(card(runs)), status(project, OUTCOMES)):
        assert re.search("Pass rate rose.*old: .*Pass rate fell.*not run the newest prompt", shown)


def test_an_outage_hides_the_last_real_change_on_no_page(project):
    for hour, outcomes in enumerate((HIGH, LOW, "b" * 16)):
        write_run(project.results, results(outcomes), hour=hour)
    runs = history(project)
    for shown in (words(lead(runs)), words(card(runs)), status(project, OUTCOMES)):
        assert re.search("All 16 attempts broke in the latest run.*Last real change: ▼ Pass rate fell from 81%", shown)


def test_no_next_change_is_awaited_where_a_filter_hides_it(project):
    for hour, version in enumerate(("v1", "v2")):
        write_run(project.results, results(HIGH), hour=hour, version=version)
    runs = history(project)
    assert "The next change" in words(lead(runs[:1]))
    assert "The next change" not in words(lead(runs[:1], runs))


def write_versions(project, *made):
    project.write("agent.yaml", AGENT)
    for hour, (version, model, outcomes) in enumerate(made):
        write_run(project.results, results(outcomes), hour=hour, version=version, model=model)


def test_comparing_versions_states_each_series_change_worst_first(project):
    write_versions(project, ("v1", "a", LOW), ("v1", "b", HIGH), ("v2", "a", HIGH), ("v2", "b", LOW), ("v2", "b", LOW))
    each = "(?s)b: .?.?Worse than prompt v1: 11 cases regressed.*a: .?.?Better than prompt v1: 11 cases fixed"
    agent = Project.open(project.folder)
    report = agent.compare("v1", "v2")
    data = project.run("test", "compare", "v1", "v2", "--json").json
    for shown in (
        project.run("test", "compare", "v1", "v2").out,
        words(verdict_lead(report, nowhere)),
        data["summary"],
    ):
        assert re.search(each, shown)
        assert "No case changed" not in shown
    assert (data["verdict"], len(data["regressed"]), data["confirm_command"]) == ("regressed", 11, None)
    assert [(part["name"], part["verdict"]) for part in data["series"]] == [("b", "regressed"), ("a", "improved")]
    worst = next(iter(report.comparison.series.values()))
    assert agent.compare(worst.base.name, worst.new.name).comparison.new.runs == worst.new.runs


def test_running_one_model_more_often_moves_no_figure(project):
    write_versions(project, ("v1", "a", LOW), ("v1", "b", HIGH), ("v2", "b", HIGH), *[("v2", "a", LOW)] * 6)
    data = project.run("test", "compare", "v1", "v2", "--json").json
    assert (data["verdict"], data["difference"], data["scores"]["bleu"]["difference"]) == ("unclear", 0, 0)


def test_a_case_is_shown_by_the_series_in_which_it_regressed(project):
    write_versions(project, ("v1", "a", "f"), ("v1", "b", "p"), ("v2", "b", "f"), *[("v2", "a", "p")] * 3)
    agent = Project.open(project.folder)
    comparison = agent.compare("v1", "v2").comparison
    examples = examples_of_change(agent, comparison, "case 0")
    assert [(each.run.model, each.result.outcome) for each in examples] == [("b", "passed"), ("b", "failed")]
    listed = words(changed_case_list(changed_cases(comparison), comparison, None, {}, nowhere))
    assert listed.endswith("regressed case 0 b: passed → failed")
