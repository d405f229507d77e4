"""One case of a large run is read without parsing the rest, and is what a whole read would give."""

import json

import pytest

import holodeck
from holodeck.api import case_queries, why_queries
from holodeck.api.adding_cases import CaseAdder, CaseChoice
from holodeck.api.project import Project
from holodeck.runs import store
from holodeck.runs.retests import Retest

LIKE_THE_LAYOUT = '\n],"retests"\n      {\n"test_cases":[\n    "results": [\n},"metadata"]\n'


def answer(message):
    args = {"results": [{"retests": []}], "test_cases": [{}], "metadata": {}, LIKE_THE_LAYOUT: LIKE_THE_LAYOUT}
    calls = [{"name": "look", "args": args, "result": "x" * 3000}]
    if message.startswith("no"):
        calls.append({"name": "refund", "ran": message == "no 100"})
    return {"text": message, "tool_calls": calls}


@pytest.fixture(params=[120, 1001], ids=["indented", "compact"])
def agent(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inputs = ["yes" if n % 50 else f"no {n}" for n in range(request.param)]
    cases = [{"name": f"c{n}", "input": text, "vars": {"n": n}} for n, text in enumerate(inputs)]
    checks = [{"metric": "equality", "value": "yes"}]
    made = holodeck.evaluate(name="a", target=answer, cases=cases, evaluations=checks, repeat=2)
    made.run.report.retests = [Retest(setup="new", setup_hash="", result=made.run.report.results[0])]
    made.path.unlink()
    store.save_run(made.run, made.path.parent)
    return Project.open(tmp_path)


def test_no_interface_parses_the_whole_run_for_one_case(agent, monkeypatch):
    entry = agent.history().runs[0]
    whole = agent.read_run(entry)
    assert not agent.why(entry).departures  # These are found among all attempts, once.
    agent.cached_run.cache_clear()
    monkeypatch.setattr(store, "read_run", lambda path: pytest.fail("the whole run was read"))

    excerpts, results = agent.excerpts(entry), whole.report.results
    assert excerpts.results((each.case_id, each.repeat) for each in results[::-1]) == results[::-1]
    assert excerpts.results_of("c7") == [each for each in results if each.case_id == "c7"]
    assert excerpts.run_of("c7").metadata == whole.metadata
    assert excerpts.outline().report.retests == whole.report.retests
    assert not excerpts.outline().metadata.agent_config.test_cases

    assert case_queries.case_data(agent, "latest", "c50", 2)["outcome"] == "failed"
    assert case_queries.trace_data(agent, "latest", "c50", None, None, 0, with_minor=False)["case"] == "c50"
    listed = case_queries.attempts_data(agent, "latest", "not passed", "", 0)
    assert {each["case"] for each in listed["attempts"][:6]} == {"c0", "c50", "c100"}
    assert why_queries.why_data(agent, None, None)["groups"][0]["example"]["span"]
    drafted = CaseAdder(agent.folder, CaseChoice("latest", "c7")).draft.case
    assert (drafted["vars"], drafted["mocks"]["refund"]) == ({"n": 7}, {"blocked": True})


@pytest.mark.parametrize("agent", [120], indirect=True)
def test_a_file_that_was_laid_out_afresh_or_has_changed_never_gives_another_attempt(agent):
    entry = agent.history().runs[0]
    path, excerpts = agent.path(entry), agent.excerpts(entry)
    expected = excerpts.results_of("c7")
    document = json.loads(path.read_bytes())

    document["report"]["results"].reverse()
    path.write_text(json.dumps(document, indent=2), encoding="utf-8")
    with pytest.raises(store.UnreadableRunError, match="has just changed"):
        excerpts.results_of("c8")

    for indent in (None, 1, 2, 4):
        path.write_text(json.dumps(document, indent=indent, sort_keys=indent == 2), encoding="utf-8")
        assert agent.excerpts(agent.history().runs[0]).results_of("c7") == expected[::-1]
