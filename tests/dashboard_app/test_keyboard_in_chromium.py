from playwright.sync_api import expect

from tests.support.histories import AGENT, results, write_run
from tests.support.pages import TITLE


def tab_to(page, selector):
    for _ in range(12):
        page.keyboard.press("Tab")
        if page.locator(f"{selector}:focus").count():
            return
    raise AssertionError(f"twelve presses of Tab do not reach {selector}")


def test_keys_alone_lead_from_the_headline_to_a_failing_case_and_the_focus_is_never_lost(project, visit):
    project.write("agent.yaml", AGENT)
    write_run(project.results, results("pppppppp"))
    write_run(project.results, results("pfffffff"), hour=1, version="v2")
    with project.serve() as served:
        page = visit(f"{served.url}/Summary")
        expect(page.get_by_role("combobox", name="Model")).to_be_visible()
        expect(page.locator(".hd-skip")).to_be_attached()
        tab_to(page, ".hd-skip")
        page.keyboard.press("Enter")
        tab_to(page, ".hd-headline a")
        page.keyboard.press("Enter")
        expect(page.locator(".hd-case:focus")).to_contain_text("case 1")
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(page.locator(TITLE)).to_have_text("case 2")
        expect(page.locator(".hd-case[aria-current]:focus")).to_contain_text("case 2")

        tab_to(page, ".hd-side:last-child a")
        page.keyboard.press("Enter")
        expect(page.locator(".hd-assistant")).to_contain_text("answer to case 2")
        expect(page.locator(".hd-case:focus .hd-badge")).to_have_text("✗ failed")
