"""Retests are shown wherever a run is read, are in none of its figures, and stay off public pages."""

import json
import re

import pytest
from junitparser import JUnitXml

from holodeck.analysis.changes import changes
from holodeck.analysis.flakiness import stability
from holodeck.analysis.summary import summarise
from holodeck.api.project import Project
from holodeck.reports.html.agents import agent_card
from holodeck.reports.html.headline import headline
from holodeck.reports.html.tags import nowhere
from holodeck.server.auth.keys import Keys
from tests.integration.cli.test_retests import Agent
from tests.support.mcp_client import call_all
from tests.support.project import case
from tests.support.web import API, get, send


@pytest.fixture
def agent(project):
    return Agent(project)


def lead(project):
    """The Summary's headline, all of its top, and the Overview's card."""
    runs = Project.open(project.folder).history().runs
    summary = summarise(runs, runs, changes(runs))
    top = headline(summary, stability(runs), nowhere)
    first = re.search('<p class="hd-headline.*?</p>', top)[0]
    return [re.sub("<.*?>", "", each) for each in (first, top, agent_card("helper", summary, "Summary", nowhere))]


def test_a_confirmed_regression_is_the_headline_until_the_case_passes_again(agent, project):
    agent.run(broken=range(5, 15))
    agent.gate(broken=[3])
    first, top, _ = lead(project)
    assert first == "▼ 1 case regressed with v2, confirmed by retests"
    assert "Last real change: ▲ Pass rate rose" in top

    agent.run(version="v3", broken=[3])
    first, _, card = lead(project)
    assert first == "▼ 1 case regressed with v2, confirmed by retests"
    assert first in card

    agent.run(version="v4")
    assert not any("confirmed" in text for text in lead(project))


def test_it_ends_under_the_same_setup_too_and_when_the_drop_is_accepted(agent, project):
    agent.run()
    agent.gate(patterns={"v2 c1": "f"})
    agent.run(version="v2")
    assert not any("confirmed" in text for text in lead(project))
    agent.gate(version="v3", broken=[2])
    assert "confirmed" in lead(project)[0]
    agent.run("--label", "accepted", version="v4", broken=[2])
    assert "confirmed" not in lead(project)[0]


def test_going_back_to_the_old_params_ends_a_regression_of_the_new_ones(agent, project):
    agent.run(params={"broken": "none"})
    agent.gate(version="v1", params={"broken": "c1"})
    assert "1 case regressed, confirmed by retests" in lead(project)[0]
    agent.run(params={"broken": "none"})
    assert "confirmed" not in lead(project)[0]


def test_a_confirmed_fix_is_said_and_noise_is_settled(agent, project):
    agent.run(broken=[0])
    agent.run(version="v2", patterns={"v2 c1": "f"})
    agent.run("confirm", version="v2")
    _, top, card = lead(project)
    for text in (top, card):
        assert "▲ Better than prompt v1 in 1 case, confirmed by retests." in text
        assert "could be noise" not in text


def test_reports_and_servers_give_the_retests_and_public_pages_do_not(project, model, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "Zq81xKp04LmN7tRw")

    def answer(body):
        said = "yes"
        if "Two." in json.dumps(body) and "first" in json.dumps(body):
            said = "no" if len(model.requests) <= 6 else "only-in-a-retest Zq81xKp04LmN7tRw"
        usage = {"prompt_tokens": 9, "completion_tokens": 1}
        return {"text": json.dumps({"choices": [{"message": {"content": said}}], "usage": usage})}

    model.gate = answer
    cases = [case("a", "first", "yes"), case("b", "second", "yes"), case("c", "third", "no", known_failure=True)]
    tiles = [{"stat": "metric.cost", "of": "sum", "runs": 1}, {"stat": "passrate", "runs": 1}]
    more = {"price": {"input": 1000, "output": 1000}, "dashboard": {"tiles": tiles}}
    project.agent(*cases, instructions={"inline": "One."}, **more)
    project.run("test")
    project.agent(*cases, instructions={"inline": "Two."}, **more)
    project.run("test", "--baseline", "previous", "-o", "r.html", "-o", "r.md", "-o", "r.xml", "-o", "r.csv")

    for name in ("r.html", "r.md"):
        report = (project.folder / name).read_text()
        for words in ("only-in-a-retest", "retest 5, with", "confirmed regression: failed 4 of 4", "known failure"):
            assert words in report
        assert "0.05 of it for 5 retests" in report.replace("0.050", "0.05")
        assert "Zq81xKp04LmN7tRw" not in report + project.run_files()[-1].read_text()
    assert "only-in-a-retest" not in (project.folder / "r.csv").read_text()
    (suite,) = JUnitXml.fromfile(str(project.folder / "r.xml"))
    assert "retests: confirmed regression: failed 4 of 4" in next(iter(suite)).result[0].text

    calls = [("list_runs", {}), ("read_case", {"case": "a"}), ("list_cases", {"search": "only-in-a-retest"})]
    runs, read, searched, listed = (each.structured_content for each in call_all(project, *calls, ("list_cases", {})))
    assert (runs["runs"][0]["confirmed"], runs["runs"][0]["passed_gate"], searched["total"]) == (["a"], False, 0)
    assert (read["retests"]["conclusion"], len(read["retests"]["attempts"])) == ("confirmed", 5)
    assert listed["attempts"][0]["retests"].startswith("confirmed regression")

    with project.serve("--status-page") as served:
        assert get(served, f"{API}/helper/runs/latest").json["retests"]["cases"][0]["conclusion"] == "confirmed"
        cost, rate = get(served, f"{API}/helper/dashboard").json["tiles"]
        assert (cost["data"]["value"], cost["covers"]["retests_left_out"]) == (pytest.approx(0.03), 5)
        assert rate["data"]["value"] == pytest.approx(1 / 3)
        admin = Keys(project.folder).add("admin", "admin")
        link = send(served, "POST", f"{API}/helper/shares", {"run": "latest"}, key=admin).json["link"]
        shared = get(served, link[link.index("/share") :]).text
        status = get(served, "/status").text
    assert "1 case regressed, confirmed by retests." in status
    assert "of it for 5 retests" in shared
    assert not any(words in shared + status for words in ("only-in-a-retest", "failed 4 of 4"))


def test_earlier_retests_are_redacted_again_when_they_are_carried_over(agent, project, monkeypatch):
    agent.run()
    agent.gate(broken=[1])
    run = project.last_run()
    for result in (run["report"]["results"][0], run["report"]["retests"][0]["result"]):
        result["agent_response"] = "Use Zq81xKp04LmN7tRw"
    project.run_files()[-1].write_text(json.dumps(run))
    monkeypatch.setenv("SHOP_TOKEN", "Zq81xKp04LmN7tRw")
    agent.run("confirm", version="v2", broken=[1])
    assert (len(project.run_files()), "Zq81xKp04LmN7tRw" in project.run_files()[-1].read_text()) == (3, False)
