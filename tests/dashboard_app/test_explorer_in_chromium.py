import re

from playwright.sync_api import expect

from tests.support.histories import results, write_run
from tests.support.pages import TITLE, choose, query


def test_the_explorer_leaves_a_run_that_a_new_filter_excludes_and_tells_of_a_newer_one(history, visit):
    with history.serve() as served:
        page = visit(served.link("Local").replace("/?", "/Explorer?case=case+2&"))
        expect(page).to_have_url(re.compile("run=2026-03-12"))
        expect(page.locator(".hd-newer")).to_have_count(0)
        write_run(history.results, results("pppppppp"), hour=24 * 12, model="large")
        expect(page.locator(".hd-newer")).to_contain_text("There is a newer run: 2026-03-13")

        choose(page, "Model", "large")
        expect(page).to_have_url(re.compile("model=large"))
        assert query(page)["run"][0].startswith("2026-03-12")
        page.locator(".hd-newer a").click()
        expect(page).to_have_url(re.compile("run=2026-03-13"))
        expect(page.locator(TITLE)).to_have_text("case 2")

        choose(page, "Prompt version", "v2")
        expect(page).to_have_url(re.compile("run=2026-03-08"))
        expect(page.get_by_text("The filters leave this run out")).to_have_count(0)


def test_search_results_have_a_snippet_and_a_total(history, visit):
    with history.serve() as served:
        page = visit(served.link("Local").replace("/?", "/Explorer?"))
        page.get_by_role("textbox", name="Search").fill("to case 7")
        page.keyboard.press("Enter")
        expect(page.get_by_text("No case matches.")).to_be_visible()
        page.get_by_role("link", name="Search all 12 runs").click()
        expect(page.get_by_text("8 attempts in 8 runs")).to_be_visible()
        expect(page.locator(".hd-matches .hd-snippet").first).to_have_text("Agent answer to case 7")
        page.locator(".hd-matches a").first.click()
        expect(page.get_by_text("1 of 8 attempts in this run")).to_be_visible()
        expect(page.locator(".hd-case mark")).to_have_text("to case 7")
