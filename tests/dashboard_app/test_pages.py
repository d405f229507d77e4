"""What the pages draw for an address, with Streamlit's AppTest."""

import html
import re
from pathlib import Path

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import dashboard_app
import holodeck
from dashboard_app import loader
from tests.support.histories import results, write_run

PAGES = Path(dashboard_app.__file__).parent / "pages"


@pytest.fixture
def draw(project, monkeypatch, tmp_path):
    # AppTest runs a page in a pages/ folder without Home.py, so the entry script stands elsewhere.
    def navigation(_):
        return [st.Page(path, title=path.stem[2:], url_path=path.stem[2:]) for path in sorted(PAGES.glob("*.py"))]

    monkeypatch.setattr("dashboard_app.Home.get_nav_from_toml", navigation)

    def run(page, agent="helper", name="helper", /, **query):
        monkeypatch.setenv("HOLODECK_DASHBOARD_RESULTS_DIR", str(project.folder / "results" / agent))
        monkeypatch.setenv("HOLODECK_DASHBOARD_AGENT_NAME", agent)
        monkeypatch.setenv("HOLODECK_DASHBOARD_AGENT_DISPLAY_NAME", name)
        (entry := tmp_path / "entry.py").write_text("from dashboard_app.Home import main\nmain()")
        app = AppTest.from_file(entry, default_timeout=30).run()
        assert "Add the key" in app.text[0].value
        query["key"] = loader.development_key()
        app.switch_page(str(next(PAGES.glob(f"*_{page}.py"))))
        app.query_params = {name.rstrip("_"): value for name, value in query.items()}
        app.run()
        assert not app.exception
        markup = " ".join(element.proto.body for element in app.get("html"))
        app.shown = " ".join(html.unescape(re.sub(r"<style>.*</style>|<[^>]*>", " ", markup, flags=re.S)).split())
        return app

    return run


def test_with_no_results_folder_there_is_an_empty_state(draw):
    for page in ("Summary", "Explorer"):
        assert "No runs found yet — execute holodeck test to generate one" in draw(page).shown


@pytest.mark.parametrize(
    ("query", "count", "headline"),
    [
        ({"version": ["v1", "v2"]}, 8, "7 of 8 cases passed with prompt v2 on large"),
        ({"model": "small", "tag": "odd"}, 4, "1 of 7 attempts with a verdict passed with prompt v3 on small"),
        ({"from_": "2026-03-02", "to": "2026-03-03"}, 2, "4 of 8 cases passed with prompt v1 on small"),
        ({"min_pass": "80"}, 4, "7 of 8 cases"),
    ],
)
def test_facets_apply_to_the_headline_the_table_and_the_scores(draw, history, query, count, headline):
    shown = draw("Summary", **query).shown
    assert f"{count} of 12 runs" in shown
    assert headline in shown
    assert len(re.findall(r"2026-03-\d\d 12:00:00(?! UTC)", shown)) == count
    assert re.search(rf"({count * 8}|{count * 8 - 2}) scored", shown)


@pytest.mark.parametrize(
    ("page", "query", "message"),
    [
        ("Summary", {"version": "v9"}, "asks for the prompt version “v9”, which no run has"),
        ("Summary", {"tag": "x"}, "No run matches these filters"),
        ("Explorer", {"run": "../agent"}, "The run “../agent” is not here"),
        ("Explorer", {"case": "gone"}, "This run has no case “gone”"),
        ("Summary", {"agent_": "other"}, "This link is for the agent “other”"),
    ],
)
def test_a_link_to_something_gone_says_so_and_shows_nothing_in_its_place(draw, history, page, query, message):
    shown = draw(page, **query).shown
    assert message in shown
    assert "passed with" not in shown
    assert "Conversation" not in shown


def test_a_value_that_cannot_be_read_is_named(draw, history):
    shown = draw("Summary", from_="yesterday", min_pass="0.8", page="99", sort="?").shown
    assert "from=yesterday, which is not a date" in shown
    assert "min_pass=0.8" in shown


def test_a_corrupt_file_is_counted_and_subsets_stay_off_the_trend(draw, history):
    (history.results / "cut.json").write_text('{"report":')
    write_run(history.results, results("p"), hour=999, version="v4", cli_args=["-n", "1"])
    shown = draw("Summary").shown
    assert "1 file in the results folder skipped" in shown
    assert "passed with prompt v3" in shown
    assert "subset" in shown


@pytest.mark.parametrize(
    ("agent", "name", "summary", "case", "details"),
    [
        (
            "ferry-desk",
            "Ferry Desk",
            "5 of 7 cases",
            "dogs",
            ["Harbour Team", "reviewed_by Ines", "Ground truth Dogs travel"],
        ),
        ("bike-workshop", "bike-workshop", "1 scored, 1 broke", "model is down", ["broken", "scripted failure"]),
        (
            "locker-service",
            "locker-service",
            "1 went unchecked",
            "free locker",
            ["checked with ***", "met locker_status(locker=12)"],
        ),
        (
            "observatory-guide",
            "observatory-guide",
            "G-Eval Evaluation",
            "demanding judge",
            ["0.80 0.90 ✗ failed The answer meets"],
        ),
        (
            "seed-library",
            "seed-library",
            "equality 0.83",
            "forgets the count",
            ["Turn 2 of 3 ✗ failed", "missed reserve"],
        ),
    ],
)
def test_runs_of_the_earlier_release_show(draw, project, agent, name, summary, case, details):
    project.copy_compat(agent, with_runs=True)
    assert summary in draw("Summary", agent, name).shown
    shown = draw("Explorer", agent, name, case=case).shown
    assert [detail for detail in details if detail not in shown] == []
    assert "FAKE-SECRET" not in shown
    assert "None" not in shown.replace("NoneType", "")


def test_a_search_goes_on_through_all_runs_ten_at_a_time(draw, history):
    assert "Search all 12 runs" in draw("Explorer", q="answer to case 7").shown
    first, rest = (draw("Explorer", q="answer to case 6", among=among).shown for among in ("1", "11"))
    days = [
        re.findall(
            r"2026-03-(\d\d)", shown.partition("In all runs")[2].partition("question of")[0].partition("History")[0]
        )
        for shown in (first, rest)
    ]
    assert days == [[f"{day:02}" for day in range(12, 2, -1)], ["02", "01"]]
    assert ("Older runs" in first, "Older runs" in rest) == (True, False)


def test_a_case_of_a_large_run_opens_without_the_rest_being_read(draw, project, monkeypatch):
    monkeypatch.chdir(project.folder)
    cases = [{"name": f"c{n}", "input": "yes" if n % 50 else "no"} for n in range(200)]
    checks = [{"metric": "contains", "value": "yes"}]
    holodeck.evaluate(name="helper", target=lambda text: f"{text} {'.' * 3000}", cases=cases, evaluations=checks)
    monkeypatch.setattr("holodeck.runs.store.read_run", lambda path: 1 / 0)
    assert re.search("c150 .* c1 .* of 200 .* c50 .* Configuration", draw("Explorer", case="c50").shown)
    assert "3 of 4 attempts" in draw("Explorer", group="cause").shown
