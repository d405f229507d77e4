import html
import re
from urllib.parse import unquote, urljoin

import pytest
import yaml

from holodeck.runs.reviews import Review, ReviewStore
from holodeck.runs.store import agent_folder
from tests.support.histories import AGENT, result, results, write_run
from tests.support.project import case, wait_until
from tests.support.web import API, get, send

APP = """
import pathlib
from holodeck import h

def answer(text, prompt):
    h.metric("Depth", 7391, unit="MARK-unit")
    h.text("Trace", "MARK-text")
    for name in ("report", "open"):
        pathlib.Path(f"{name}.txt").write_text(f"MARK-{name}-file")
        h.file(f"{name}.txt", f"{name}.txt")
    h.flag("odd", kind="finding", message="MARK-flag")
    if text == "break":
        raise ValueError("MARK-error")
    return "MARK-answer"
"""
TILES = [
    {"note": "MARK-private-tile", "title": "MARK-private-title", "public": False},
    {"outcome": True},
    {"failures": True},
    {"metric": "Depth"},
    {"metric": "Dept"},
    {"duration": True},
    {"stat": "metric.Depth", "of": "max"},
    {"lowest": "metric.Depth"},
    {"scatter": "model", "x": "metric.Depth", "y": "passrate"},
    {"breakdown": "test", "measure": "metric.Depth"},
    {"leaderboard": "model", "columns": ["metric.Depth", "score.quality", "passrate"], "split": "provider"},
    {"stat": "score.quality"},
    {"lowest": "quality"},
    {"choices": "mood"},
    {"unreviewed": True},
    {"output": "Trace"},
    {"output": "report.txt"},
    {"matrix": True},
    {"latest": True, "split": "model"},
    {"links": [{"preset": "MARK-preset"}, {"export": True}, {"url": "https://example.org/", "label": "Out"}]},
]
NEVER = ("MARK-private", "MARK-prompt", "MARK-config", "MARK-error", "MARK-flag", "MARK-preset", "MARK-other-run")
WITHHELD = (
    "7,391",
    "7391",
    "MARK-unit",
    "Depth",
    "MARK-text",
    "MARK-report-file",
    "report.txt",
    "MARK-note",
    "8,642",
    "MARK-mood",
)


def describe(project, **more):
    agent = {
        "name": "helper",
        "description": "MARK-config",
        "target": {"python": "app.py:answer"},
        "instructions": {"inline": "MARK-prompt"},
        "params": {"persona": "MARK-config"},
        "presets": {"MARK-preset": {}},
        "review": {"quality": {"scale": [8640, 8645]}, "mood": {"choices": ["MARK-mood", "flat"]}},
        "evaluations": {"metrics": [{"metric": "equality"}]},
        "test_cases": [case("wrong", "ask", "right"), case("down", "break")],
        "dashboard": {"tiles": TILES},
    }
    project.write("agent.yaml", yaml.safe_dump(agent | more))


def crawl(served, path):
    """Every byte that a page and its links give a visitor who has no key."""
    reply = get(served, path, Host="devbox.test")
    assert reply.status == 200, path
    links = {
        html.unescape(link) for link in re.findall(r'(?:href|src)="(?!data:|#|https://example.org)([^"]*)', reply.text)
    }
    assert "<script" not in reply.text
    return unquote(f"{reply.headers}{reply.text}") + "".join(crawl(served, urljoin(path, link)) for link in links)


def share(served, keys, **body):
    made = send(served, "POST", f"{API}/helper/shares", {"run": "latest", **body}, key=keys["admin"]).json
    return made["id"], "/share/" + made["link"].rpartition("/")[2]


def test_what_is_withheld_is_in_no_byte_that_a_public_visitor_can_fetch(project, keys):
    project.write("app.py", APP)
    describe(project)
    earlier = results("p")
    earlier[0]["agent_response"] = "MARK-other-run"
    write_run(project.results, earlier)
    assert project.run("test").code == 3
    run = project.run_files()[-1]
    answers = {"quality": 8642, "mood": "MARK-mood"}
    review = Review(run=run.stem, case="wrong", reviewer="Ann", answers=answers, note="MARK-note")
    ReviewStore(agent_folder(project.folder, "helper")).save(review)
    files = {path.read_text(): path.name for path in run.with_suffix(".files").iterdir()}

    with project.serve("--status-page") as served:
        _, link = share(served, keys)
        status, shared = crawl(served, "/status"), crawl(served, link)
        assert [mark for mark in WITHHELD if mark not in shared] == ["7391"]
        assert [mark for mark in ("7,391", "MARK-text", "8,642", "MARK-mood", ">Out") if mark not in status] == []
        assert [mark for mark in NEVER if mark in status + shared] == []
        assert [mark for mark in ("MARK-answer", "-file", "MARK-note", run.stem, "case 0") if mark in status] == [
            "case 0"
        ]
        assert ("MARK-answer" in shared, "case 0" in shared) == (True, False)

        describe(project, share={"texts": False, "metrics": False, "reviews": False, "outputs": ["report.txt"]})
        status, shared = crawl(served, "/status"), crawl(served, link)
        assert [mark for mark in (*NEVER, *WITHHELD) if mark in status + shared] == []
        assert not re.search(r"\d ms|Waiting|Run time", status + shared)
        assert all(mark in shared for mark in ("MARK-answer", "MARK-open-file", "Outcomes", "Pass rate"))
        assert get(served, f"{link}/files/{files['MARK-report-file']}").status == 404
        assert "7391" in get(served, f"{API}/helper/dashboard").text

        describe(project, share={"txets": False})
        assert "Not available" in crawl(served, "/status")
        assert [get(served, path).status for path in (link, f"{link}/files/{files['MARK-open-file']}")] == [503] * 2


@pytest.fixture
def served(project):
    project.write("agent.yaml", AGENT)
    write_run(
        project.results, [*results("pf" * 20), result("long", "failed", agent_response="word " * 50_000 + "THE END")]
    )
    with project.serve() as served:
        yield served


def test_the_status_page_is_off_until_asked_for_and_nothing_below_it_reaches_the_dashboard(served):
    for path in ("/status", "/status/", "/status/x", "/share", "/share/../Summary", "/share/%0a/x", "/share/a/files/b"):
        reply = get(served, path, Host="devbox.test")
        assert (reply.status, "<script" in reply.text) == (404, False), path


def test_a_share_link_is_paged_outlives_a_restart_and_ends_when_it_expires_or_is_revoked(project, served, keys):
    (_, brief), (by_api, first), (by_command, second) = (
        share(served, keys, days=days) for days in (2 / 86400, 1, None)
    )
    assert [get(served, f"{first}?page={page}").text.count('class="hd-case"') for page in (1, 2)] == [30, 11]
    assert ["THE END" in get(served, f"{first}?{query}").text for query in ("page=1", "attempt=21")] == [False, True]
    assert "?attempt=21" in get(served, first).text
    wait_until(lambda: get(served, brief).status == 404)
    assert [each["id"] for each in project.run("keys", "list", "--json").json["shares"]] == [by_api, by_command]
    assert send(served, "DELETE", f"{API}/helper/shares/{by_api}", key=keys["admin"]).status == 200
    with project.serve() as again:
        assert [get(again, link).status for link in (first, second)] == [404, 200]
        assert project.run("keys", "revoke", by_command).code == 0
        assert get(again, second).status == 404


def test_a_tile_that_the_agent_file_makes_private_is_private_in_a_saved_dashboard_too(project, keys):
    tiles = [{"note": "MARK-note"}, {"outcome": True}]
    project.write("agent.yaml", AGENT + yaml.safe_dump({"dashboard": {"tiles": tiles}}))
    write_run(project.results, results("p"))
    board, edit = f"{API}/helper/dashboard", {"tiles": [*tiles, {"flaky": True, "public": False}]}
    with project.serve("--status-page") as served:
        revision = send(served, "POST", board, edit, key=keys["user"]).json["revision"]
        assert "MARK-note" in crawl(served, "/status")
        project.write("agent.yaml", AGENT + "dashboard: {tiles: [{note: MARK-note, public: false}, outcome: true]}")
        assert ["MARK-note" in crawl(served, "/status"), "Outcomes" in crawl(served, "/status")] == [False, True]
        assert send(served, "POST", board, edit, key=keys["admin"], If_Match=revision).status == 409
        assert send(served, "POST", board, edit, key=keys["user"]).status == 403
