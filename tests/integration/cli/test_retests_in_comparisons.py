"""A comparison gives what retests showed, and says "could be noise" only of the cases that they left open."""

import shlex

import pytest

import holodeck
from holodeck.analysis.facets import Facets
from holodeck.api.comparing import RunChoices, examples_of_change
from holodeck.api.project import Project
from holodeck.reports.html.outputs import records
from holodeck.reports.html.side_by_side import answers_side_by_side
from tests.integration.cli.test_retests import Agent
from tests.support.project import case


@pytest.fixture
def agent(project):
    return Agent(project)


def compared(project, *names):
    return holodeck.compare(*names, agent=project.folder)


def test_each_case_has_its_conclusion_and_only_the_open_ones_could_be_noise(agent, project):
    agent.run(broken=[0])
    agent.gate(broken=[3], patterns={"v2 break c3. c5": "fp"})
    result = compared(project)

    assert (result.verdict, result.confirmed, result.findings["c5"]["conclusion"]) == ("unclear", ["c3"], "noise")
    markdown = result._repr_markdown_()
    assert markdown.startswith("### ▼ helper: regressed")
    assert f"| c3 | confirmed regression | {result.findings['c3']['evidence']} |" in markdown
    assert "The change in 1 case was noise, as retests showed. 1 other case changed, which could be noise." in markdown
    assert "They do not count in any pass rate." in markdown


def test_the_suggested_command_settles_it_and_the_old_id_leads_to_the_result(agent, project):
    agent.run(broken=[0])
    baseline = project.write("base line.json", project.run_files()[0].read_bytes())
    agent.run(version="v2")
    new = project.run_files()[-1]
    before = compared(project, baseline, new.stem)
    command = before.to_dict()["confirm_command"]
    assert f"```sh\n{command}\n```" in before._repr_markdown_()

    assert project.run(*shlex.split(command)[1:]).code == 0

    for name in (new.stem, new):
        after = compared(project, baseline, name).to_dict()
        assert after["summary"].startswith("Better than prompt v1 in 1 case, confirmed by retests.")
        assert ("could be noise" in after["summary"], after["confirm_command"]) == (False, None)
    runs = Project.open(project.folder).history().runs
    assert RunChoices(runs, Facets()).sides(runs[0].id, new.stem, None).new.last is runs[2]
    backwards = compared(project, "latest", "v1").to_dict()["summary"]
    assert backwards.startswith("Worse than prompt v2 in 1 case, confirmed by retests.")


def test_retests_against_another_base_are_named_and_still_settle_a_case(agent, project):
    agent.run()
    agent.gate(broken=[3])
    agent.gate(version="v3", broken=[3, 4])
    result = compared(project)

    assert result.confirmed == []
    assert "in 1 case, confirmed by retests against another base." in result.to_dict()["summary"]
    assert "retested against another base, with v1: 2 confirmed regressions." in result._repr_markdown_()
    assert Project.open(project.folder).compare("previous", "latest").other_base.prompt_version == "v1"


def test_a_pooled_side_keeps_its_findings_until_the_case_passes_again(agent, project):
    agent.run()
    agent.gate(patterns={"v2 c1": "f", "v2 c2": "f"})
    agent.run(version="v2", patterns={"v2 c1": "f"})
    assert compared(project, "v1", "v2").confirmed == ["c1"]


def test_a_renamed_case_shows_both_answers_and_a_long_one_to_its_end(agent, project):
    agent.run(cases=[case("old", "c0", "yes")])
    agent.run(version="v2", broken=[0], cases=[case("new", "c0", "yes")])
    opened = Project.open(project.folder)
    old, new = examples_of_change(opened, opened.compare("previous", "latest").comparison, "new")
    assert (old.result.agent_response, new.result.agent_response) == ("yes", "no")

    long = new.result.model_copy(update={"agent_response": "word " * 3000 + "the very end"})
    assert "the very end" in answers_side_by_side(("Base", old.result), ("New", long))
    with_a_fact = long.model_copy(update={"facts": {"note": long.agent_response}})
    assert "the very end" in "".join(records(with_a_fact, lambda _: None))
