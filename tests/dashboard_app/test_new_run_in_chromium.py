"""New run: starting one from any page, watching it, and reaching its results."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.chromium import TEAM_HOST
from tests.support.pages import pick, press, query
from tests.support.project import case

APP = """
import pathlib, time
def answer(text, params):
    print("a line for the log")
    while text == "wait" and not pathlib.Path(params["tone"]).exists():
        time.sleep(0.05)
    return text
"""


@pytest.fixture
def agent(project):
    project.write("app.py", APP)
    presets = {"Tones": {"sweep": {"tone": ["warm", "cold"]}}}
    cases = [case("a", "a", "a"), case("b", "b", "no"), case("c", "wait", "wait")]
    project.agent(*cases, target={"python": "app.py:answer"}, params={"tone": "warm"}, presets=presets)
    return project


def test_a_sweep_is_started_from_any_page_watched_from_all_and_leads_to_its_results(agent, visit):
    with agent.serve() as served:
        page = visit(served.link("Local"))
        dialog = page.get_by_role("dialog")
        page.get_by_role("link", name="New run").click()
        pick(page, "Preset", "Tones")
        expect(dialog).to_contain_text("--preset=Tones")
        press(page, "Start")
        expect(dialog).to_contain_text("Run 1 of 2 is in progress", timeout=60_000)
        expect(dialog).to_contain_text("tone=warm: 2 of 3 attempts")
        expect(dialog).to_contain_text("1 passed, 1 failed, 0 broken")
        expect(dialog.get_by_role("progressbar")).to_be_in_viewport()
        expect(dialog).not_to_contain_text("a line for the log")

        page.keyboard.press("Escape")
        expect(page).not_to_have_url(re.compile("preset|new_run"))
        page.get_by_role("link", name="Compare", exact=True).click()
        expect(page.get_by_role("link", name="Run 1 of 2 is in progress")).to_be_visible()
        agent.write("warm", "")
        expect(page.get_by_role("link", name="Run 2 of 2 is in progress")).to_be_visible()

        teammate = visit(page.url.replace("localhost", TEAM_HOST))
        teammate.get_by_role("link", name="Run 2 of 2 is in progress").click()
        expect(teammate.get_by_role("dialog")).to_contain_text("tone=cold: 2 of 3 attempts")
        expect(teammate.get_by_role("button", name="Stop")).to_have_count(0)
        teammate.get_by_role("link", name="See the results").click()
        expect(teammate.locator(".hd-case")).to_have_count(3)
        expect(teammate.get_by_role("dialog")).to_have_count(0)
        assert query(teammate)["run"] == [agent.run_files()[0].stem]

        agent.write("cold", "")
        page.get_by_role("link", name="The run has ended").click()
        expect(dialog).to_contain_text("Finished, with failures.")
        dialog.get_by_role("link", name="See the results").last.click()
        expect(page.locator(".hd-case")).to_have_count(3)
        assert query(page)["run"] == [agent.run_files()[1].stem]
        expect(page.get_by_role("link", name="New run")).to_be_visible()


def test_a_mistake_and_a_stop_are_said_in_words(agent, visit):
    agent.write("app.py", "def other(): pass")
    with agent.serve() as served:
        page = visit(served.link("Local") + "&preset=Tones")
        dialog = page.get_by_role("dialog")
        press(page, "Start")
        expect(dialog).to_contain_text("Stopped by a configuration error.", timeout=60_000)
        expect(dialog).to_contain_text(re.compile("agent.yaml:.*answer"))

        agent.write("app.py", APP)
        press(page, "Start")
        expect(dialog).to_contain_text("2 of 3 attempts", timeout=60_000)
        press(page, "Stop")
        expect(dialog).to_contain_text("Stopped early.", timeout=60_000)
        expect(dialog).to_contain_text("1 more run not made")
        expect(dialog.get_by_role("link", name="See the results")).to_have_count(1)
