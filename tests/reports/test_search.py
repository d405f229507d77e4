"""The search finds whatever an attempt's page shows, as it is shown, in one run and in all runs."""

import html
import re

import pytest

from holodeck.api import search as searching
from holodeck.api.project import open_agents
from holodeck.api.search import search_runs
from holodeck.reports.attempt_texts import attempt_texts
from holodeck.reports.html.outputs import records
from holodeck.reports.html.report import attempt_list
from holodeck.reports.search import Search
from holodeck.runs.reviews import Review
from tests.support.histories import AGENT, result, results, write_run

CALL = {
    "name": "MARKtool",
    "args": {"city": "Leeds", "note": 'It\'s "fine"', "limit": None},
    "result": "{'price': 19.9, 'open': True, 'MARKkey': None}",
}
FAILED_CALL = {"name": "pay", "args": {}, "error": "MARKtoolerror"}
JUDGED = {
    "metric_name": "MARKjudge",
    "kind": "geval",
    "score": 0.3,
    "threshold": 0.7,
    "passed": False,
    "reasoning": "MARKreason, at\n  length",
    "model_used": "MARKmodel",
    "details": {"steps": ["MARKstep"]},
}
TURNS = [
    {"turn_index": 0, "input": "MARKquestion", "response": "MARKanswer \x1b[2J", "passed": True},
    {
        "turn_index": 1,
        "input": "And then?",
        "response": "Die Straße ist zu, MARKlast.",
        "ground_truth": ["MARKtruth", "MARKother"],
        "tool_invocations": [CALL, FAILED_CALL],
        "tool_checks": [{"expected": "MARKexpected()", "met": False, "reason": "MARKmissed"}],
        "retrieval_context": ["MARKretrieved"],
        "metric_results": [JUDGED, {"metric_name": "code", "error": "MARKbroke", "error_detail": "MARKdetail"}],
    },
]
RICH = {
    "turns": TURNS,
    "tool_invocations": [CALL, FAILED_CALL],
    "section": "MARKsection",
    "tags": ["MARKtag"],
    "history": [{"role": "user", "content": "MARKearlier"}],
    "traceback": "MARKtraceback",
    "tries": [{"step": "agent", "error": "MARKretry", "duration_ms": 1}],
    "flags": [{"name": "MARKflag", "kind": "finding", "message": "MARKmessage"}],
    "facts": {"MARKfact": "MARKvalue"},
    "metrics": [{"name": "MARKmetric", "value": 2, "unit": "MARKunit"}],
    "outputs": [{"name": "MARKoutput", "kind": "text", "text": "MARKtext"}],
}


@pytest.fixture
def agent(project):
    write_run(project.results, [result("plain"), result("MARKcase", "failed", **RICH)])
    write_run(project.results, [result("plain")], hour=1)
    return open_agents([project.write("agent.yaml", AGENT)])["helper"]


def found(agent, text):
    """The cases that match in the first run. The search of all runs must agree."""
    runs = agent.history().runs
    reviews = agent.reviews.load().of(runs[0])
    cases = [each.case_id for each in Search(text).find(agent.cached_run(runs[0]).report.results, None, reviews)]
    assert search_runs(agent, runs[:1], None, text).attempts == len(cases), text
    return cases


def rich(agent):
    return agent.cached_run(agent.history().runs[0]).report.results[1]


def test_every_recorded_text_on_the_page_is_found(agent):
    page = attempt_list([rich(agent)], False, lambda each: records(each, lambda _: None))
    marks = set(re.findall("MARK[a-z]+", html.unescape(page)))
    assert len(marks) > 25
    assert [mark for mark in sorted(marks) if found(agent, mark) != ["MARKcase"]] == []


@pytest.mark.parametrize(
    "text",
    [
        '"city": "Leeds"',
        '{ "city": "Leeds", "note"',
        '"It\'s \\"fine\\""',
        'It\'s "fine"',
        '"open": true, "MARKkey": null',
        "MARKreason, at length",
        "turn 2: MARKjudge scored 0.3, below 0.7",
        "MARKtruth OR MARKother",
        "MARKanswer \\x1b[2J",
    ],
)
def test_text_is_found_as_it_is_shown(agent, text):
    assert found(agent, text) == ["MARKcase"]


def test_no_word_that_the_page_adds_is_lost_on_the_search_of_all_runs(agent):
    texts = [text for _, text in attempt_texts(rich(agent), (), lambda _: True) if text]
    for word in set(re.findall(r"\w+", " ".join(texts))):
        assert "MARKcase" in found(agent, word)


def test_what_is_added_to_a_run_of_the_earlier_release_is_found_in_all_runs(project):
    project.copy_compat("bike-workshop", with_runs=True)
    (agent,) = open_agents([project.folder / "results" / "bike-workshop"]).values()
    assert search_runs(agent, agent.history().runs, None, "it was not called").runs


def test_the_pages_own_headings_match_nothing(agent):
    assert found(agent, "Ground truth") == found(agent, "Arguments") == []


def test_a_review_is_found_once_it_is_saved(agent):
    assert found(agent, "too curt") == []
    run = agent.history().runs[0]
    agent.reviews.save(Review(run=run.id, case="plain", reviewer="Ann", answers={}, note="Far too curt."))
    assert found(agent, "too curt") == ["plain"]


def test_a_snippet_names_the_place_and_marks_the_match(agent):
    assert Search("IST zu").snippet(rich(agent)) == ("Agent", "Die Straße ", "ist zu", ", MARKlast.")
    assert Search("leeds").snippet(rich(agent))[:3] == ("Arguments of MARKtool", '{ "city": "', "Leeds")


def test_a_total_that_would_take_long_says_how_many_runs_it_left_out(project, monkeypatch):
    monkeypatch.setattr(searching, "_MOST_COUNTED", 8)
    for hour in range(9):
        write_run(project.results, results("ppff"), hour=hour)
    agent = open_agents([project.write("agent.yaml", AGENT)])["helper"]
    quick, whole = (search_runs(agent, agent.history().runs, "failed", "answer", enough) for enough in (3, None))
    assert (quick.attempts, len(quick.runs), quick.not_searched) == (10, 5, 4)
    assert (whole.attempts, len(whole.runs), whole.not_searched) == (18, 9, 0)
