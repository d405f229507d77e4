"""Every interface names the turn that failed, counted from 1, with that turn's own score, reason and answer."""

import csv
import html
import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from holodeck.api.exporting import render_run
from holodeck.reports import terminal
from holodeck.reports.html.case_list import score_line
from holodeck.runs.indexing import attempt_of
from holodeck.runs.store import read_head, read_run
from tests.support.mcp_client import call_all
from tests.support.project import COMPAT
from tests.support.web import API, get, send

RUN_OF_1_0 = Path(__file__).parents[2] / "stored_formats" / "v1" / "run.json"
(RUN_OF_0_7_1,) = (COMPAT / "runs" / "seed-library").glob("*.json")
JUDGED = "turn 3: Helpfulness scored 0.3, below 0.7: It dodges the question."
MISSED = "turn 3: expected refund: "
CRASHED = "turn 3: Agent invocation error: HTTP 400: scripted failure"


@pytest.fixture
def talked(project, model):
    """Three conversations of four turns, in each of which the third goes wrong."""

    def judge(material, _schema):
        if "No idea" in str(material):
            return {"reason": "It dodges the question.", "score": 3}
        return {"reason": "It helps.", "score": 9}

    def conversation(name, third):
        turns = [{"input": "SAY Hello"}, {"input": "SAY Sure"}, third, {"input": "SAY Goodbye"}]
        return {"name": name, "turns": turns}

    model.judge = judge
    project.agent(
        conversation("judged", {"input": "SAY No idea", "ground_truth": "On Monday"}),
        conversation("missed", {"input": "SAY Done", "expected_tools": ["refund"]}),
        conversation("crashed", {"input": "HTTP 400"}),
        metrics=[
            {
                "type": "geval",
                "name": "Helpfulness",
                "criteria": "Help.",
                "evaluation_steps": ["Is it helpful?"],
                "threshold": 0.7,
            }
        ],
        tools=[project.function_tool("refund", "def refund(): return 'done'")],
    )
    return project.run("test")


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split())


def report(path, name):
    return render_run(str(path), path.parent, name)


def csv_rows(path):
    return {row["case"]: row for row in csv.DictReader(io.StringIO(report(path, "csv").lstrip("\ufeff")))}


def junit_problems(path):
    return {
        case.get("name"): case[0]
        for case in ElementTree.fromstring(report(path, "junit")).iter("testcase")
        if len(case)
    }


def test_the_terminal_and_each_report_give_the_failing_turn(project, talked):
    (path,) = project.run_files()
    assert "turn 3    SAY No idea" in talked.out
    assert "Helpfulness scored 0.3, below 0.7: It dodges the question." in talked.out
    assert "turn 3    SAY Done" in talked.out
    assert CRASHED in talked.out

    rows = csv_rows(path)
    assert [rows["judged"][name] for name in ("why", "answer", "ground_truth")] == [JUDGED, "No idea", "On Monday"]
    assert (rows["missed"]["why"].startswith(MISSED), rows["missed"]["answer"]) == (True, "Done")
    assert (rows["crashed"]["why"], rows["crashed"]["answer"]) == (CRASHED, "")

    problems = junit_problems(path)
    exchange = ["turn 3: input: SAY No idea", "turn 3: expected: On Monday", "turn 3: actual: No idea"]
    assert problems["judged"].text.splitlines() == [JUDGED, *exchange]
    assert (problems["crashed"].tag, problems["crashed"].get("message")) == ("error", CRASHED)

    markdown = report(path, "markdown")
    assert re.findall(r"##### Turn (\d)", markdown) == list("1234" * 3)
    assert re.findall(r"##### Turn 3\n\n\*\*Status:\*\* . (\w+)", markdown) == ["FAILED", "FAILED", "BROKEN"]
    assert f"**Why:** {JUDGED}" in markdown

    page = words(report(path, "html"))
    assert JUDGED in page
    assert "judged Helpfulness was below 0.7" in page
    assert "0.75 0.70 ✗ failed It failed in turn 3." in page
    assert "Turn 3 of 4 ! broken Agent invocation error: HTTP 400: scripted failure" in page
    assert not [text for text in (talked.out, markdown, page) if "[turn" in text or "scored 0.75" in text]


def test_programs_and_a_shared_run_give_the_failing_turn(project, talked):
    listed, read = call_all(project, ("list_cases", {}), ("read_case", {"case": "judged"}))
    whys = {attempt["case"]: attempt["why"] for attempt in listed.structured_content["attempts"]}
    assert (whys["judged"], whys["crashed"], read.structured_content["why"]) == (JUDGED, CRASHED, [JUDGED])

    key = project.run("keys", "add", "Bo", "--role", "admin", "--json").json["key"]
    with project.serve() as served:
        results = get(served, f"{API}/helper/runs/latest").json["report"]["results"]
        tiles = get(served, f"{API}/helper/dashboard").text
        link = send(served, "POST", f"{API}/helper/shares", {"run": "latest"}, key=key).json["link"]
        shared = words(get(served, f"/share/{link.rpartition('/')[2]}").text)
    assert [results[0]["reasons"], results[2]["reasons"]] == [[JUDGED], [CRASHED]]
    assert "turn 3: Helpfulness scored 0.3" in tiles
    assert "turn 3: Helpfulness scored 0.3" in shared
    assert re.findall(r"Turn (\d) of 4 . (?:failed|broken)", shared) == ["3", "3", "3"]
    assert not [text for text in ("dodges", "refund", "scripted failure", "scored 0.75") if text in shared]


def test_a_crash_stands_for_the_attempt_although_an_earlier_turn_failed(project):
    turns = [{"input": "SAY no", "ground_truth": "yes"}, {"input": "HTTP 400"}]
    project.agent({"name": "talk", "turns": turns})
    project.run("test")
    (path,) = project.run_files()
    row = csv_rows(path)["talk"]
    assert [reason[:7] for reason in row["why"].splitlines()] == ["turn 1:", "turn 2:"]
    assert (row["outcome"], row["answer"]) == ("broken", "")
    assert score_line(read_run(path).report.results[0]).startswith("turn 2: Agent invocation error")


@pytest.mark.parametrize(
    ("path", "case", "expected", "answer", "labels"),
    [
        (
            RUN_OF_1_0,
            "two piers",
            ["turn 2: expected sailings(", "turn 2: contains scored 0"],
            "Error: LookupError: no such pier",
            ["Turn 1 of 2 ✓ passed", "Turn 2 of 2 ✗ failed"],
        ),
        (
            RUN_OF_1_0,
            "outage",
            ["turn 1: Agent invocation error: HTTP 400"],
            "",
            ["Turn 1 of 2 ! broken Agent invocation error: HTTP 400"],
        ),
        (
            RUN_OF_0_7_1,
            "forgets the count",
            ["turn 2: equality scored 0", "turn 3: expected tool(s) not called"],
            "three",
            ["Turn 2 of 3 ✗ failed", "Turn 3 of 3 ✗ failed"],
        ),
    ],
)
def test_files_of_earlier_releases_give_the_failing_turn(path, case, expected, answer, labels):
    result = next(result for result in read_run(path).report.results if result.case_id == case)
    head = next(result for result in read_head(path).report.results if result.case_id == case)
    texts = [
        csv_rows(path)[case]["why"],
        junit_problems(path)[case].get("message"),
        attempt_of(head).message,
        report(path, "markdown"),
        words(report(path, "html")),
    ]
    for text in texts:
        assert [reason for reason in expected if reason not in text] == []
        assert "[turn" not in text
    assert [label for label in labels if label not in texts[-1]] == []
    assert csv_rows(path)[case]["answer"] == answer
    assert score_line(result).startswith(expected[0])
    assert expected[0][:6] in "\n".join(terminal.failures([result], everything=True))


def test_a_turn_that_timed_out_in_0_7_1_is_broken_and_later_turns_keep_their_verdicts(tmp_path):
    document = json.loads(RUN_OF_0_7_1.read_bytes())
    result = next(result for result in document["report"]["results"] if result["test_name"] == "forgets the count")
    result["turns"][1] |= {"response": None, "errors": ["timeout"], "metric_results": []}
    result["errors"].insert(0, "[turn 1] timeout")
    path = tmp_path / "run.json"
    path.write_text(json.dumps(document))
    page = words(report(path, "html"))
    assert "Turn 2 of 3 ! broken timeout" in page
    assert "Turn 3 of 3 ✗ failed" in page
