import re

from playwright.sync_api import expect

from tests.support.chromium import TEAM_HOST
from tests.support.histories import AGENT, results, write_run
from tests.support.pages import TITLE, query

BLOCK = "dashboard: {tiles: [{stat: passrate, runs: 3, params: {model: small}}]}"


def test_a_pooled_figure_opens_its_attempts_as_a_link_that_outlasts_new_runs_and_edits(history, visit):
    history.write("agent.yaml", AGENT + BLOCK)
    with history.serve() as served:
        page = visit(served.link("Local").replace("/?", "/Dashboard?"))
        expect(page.locator(".hd-covers")).to_have_text("model=small · last 3 runs")
        expect(page.locator(".hd-tile")).to_contain_text("22 attempts in 3 runs ! 2 broke")
        page.get_by_role("link", name="41%").click()
        heading = "Pass rate 41%: 22 attempts in 3 runs"
        expect(page.locator(".hd-counted h2")).to_have_text(heading)
        page.get_by_role("radio", name="Passed 9").click()
        expect(page.locator(".hd-case")).to_have_count(9)
        page.locator(".hd-case", has_text="case 3").click()
        expect(page.locator(TITLE)).to_have_text("case 3")
        expect(page.get_by_text(re.compile("From the run of 2026-03-07"))).to_be_visible()

        write_run(history.results, results("pppppppp"), hour=999)
        history.write("agent.yaml", AGENT)
        teammate = visit(page.url.replace("localhost", TEAM_HOST))
        expect(teammate.locator(".hd-counted h2")).to_have_text(heading)
        expect(teammate.locator(".hd-case[aria-current]")).to_contain_text("case 3")
        expect(teammate.locator(".hd-case")).to_have_count(9)
        teammate.get_by_role("link", name="2 broke").click()
        expect(teammate.locator(".hd-counted h2")).to_have_text("2 attempts in 2 runs broke")
        teammate.get_by_role("link", name="2026-03-11 12:00:00 UTC", exact=True).click()
        expect(teammate.get_by_role("combobox", name="Run")).to_be_visible()
        assert "counted" not in query(teammate)

        teammate.goto(page.url.replace("localhost", TEAM_HOST).replace("%7D", ""))
        expect(teammate.get_by_text("This link cannot be read")).to_be_visible()
