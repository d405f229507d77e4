"""Filters, pickers and Back do what they seem to, and no page is a dead end."""

import re

from playwright.sync_api import expect

from tests.support.histories import AGENT, results, write_run
from tests.support.pages import choose, query

ROWS = ".hd-runs tbody tr"
COLUMNS = ".hd-grid thead th:not(:first-child)"
MAIN = "[data-testid=stMain]"
SLOW_SOCKET = """
const listen = WebSocket.prototype.addEventListener;
WebSocket.prototype.addEventListener = function (type, handler) {
  const slow = (event) => (window.held ? window.held.push(() => handler(event)) : handler(event));
  listen.call(this, type, type === "message" ? slow : handler);
};
"""


def run_id(day):
    return f"2026-03-{day:02}T12-00-00+00-00"


def in_query(day):
    return run_id(day).replace("+", "%2B")


def type_date(page, position, digits):
    page.get_by_test_id("stDateInputField").nth(position).get_by_role("spinbutton").first.click()
    page.keyboard.type(digits)
    page.keyboard.press("Enter")


def test_a_typed_date_applies_on_enter_even_outside_the_history(history, visit):
    with history.serve() as served:
        page = visit(f"{served.url}/Summary")
        type_date(page, 0, "20260310")
        expect(page.locator(ROWS)).to_have_count(3)
        type_date(page, 1, "20301231")
        expect(page.get_by_text("to 2030-12-31")).to_be_visible()
        assert (query(page)["from"], query(page)["to"]) == (["2026-03-10"], ["2030-12-31"])


def test_back_returns_to_where_the_page_was_scrolled(history, visit):
    with history.serve() as served:
        page = visit(f"{served.url}/Summary", viewport={"width": 1440, "height": 600})
        expect(page.get_by_text("Scores by kind")).to_be_attached()
        page.locator(ROWS).last.scroll_into_view_if_needed()
        top = page.locator(MAIN).evaluate("pane => pane.scrollTop")
        assert top > 300
        page.locator(ROWS).last.get_by_role("link").first.click()
        expect(page.locator(".hd-case").first).to_be_visible()
        page.go_back()
        expect(page.locator(ROWS).last).to_be_in_viewport()
        expect(page.locator(MAIN)).to_have_js_property("scrollTop", top)


def test_the_two_model_filters_cannot_cancel_each_other(history, visit):
    history.write("agent.yaml", AGENT + "dashboard: {filters: [model], tiles: [{outcome: true}]}\n")
    with history.serve() as served:
        page = visit(f"{served.url}/Dashboard?f.model=large")
        choose(page, re.compile("^Model"), "small")
        expect(page.get_by_text("6 of 12 runs")).to_be_visible()
        expect(page).to_have_url(re.compile("[?&]model=small"))
        assert "f.model" not in query(page)
        page.locator(MAIN).get_by_role("combobox", name="model").click()
        expect(page.get_by_role("option")).to_have_text(["small"])


def test_the_oldest_run_is_compared_with_the_next_and_a_missing_side_can_be_picked(history, visit):
    with history.serve() as served:
        page = visit(f"{served.url}/Compare?run={in_query(1)}")
        expect(page.locator(".hd-headline")).to_be_visible()
        assert (query(page)["base"], query(page)["new"]) == ([run_id(1)], [run_id(3)])

        page.goto(f"{served.url}/Compare?new={in_query(1)}")
        expect(page.get_by_text("Choose a base")).to_be_visible()
        choose(page, "Base", "2026-03-05 12:00:00 UTC · v2 · small · 88%")
        expect(page.get_by_text("this comparison goes back in time")).to_be_visible()


def test_the_grid_follows_its_link_outlives_a_change_of_side_and_can_be_cleared(history, visit):
    with history.serve() as served:
        page = visit(f"{served.url}/Compare?grid={in_query(1)}&grid={in_query(2)}")
        expect(page.locator(COLUMNS)).to_have_count(2)
        choose(page, "New", "Prompt v2, its runs pooled")
        expect(page.locator(".hd-headline")).to_contain_text("prompt v3")
        assert query(page)["grid"] == [run_id(1), run_id(2)]
        page.locator(MAIN).get_by_role("button", name="Clear all").click()
        expect(page.locator(".hd-grid")).to_have_count(0)
        page.get_by_role("link", name="Show the runs around these two").click()
        expect(page.locator(COLUMNS)).to_have_count(5)


def test_long_model_names_show_where_they_differ(project, visit):
    project.write("agent.yaml", AGENT)
    for hour, size in enumerate(("8B", "70B")):
        write_run(project.results, results("pf"), hour=hour, model=f"meta-llama/Meta-Llama-3.1-Instruct-Turbo-{size}")
    with project.serve() as served:
        page = visit(f"{served.url}/Compare")
        expect(page.locator(COLUMNS)).to_contain_text(["Turbo-8B", "Turbo-70B"])
        tags = page.locator(f"{MAIN} [data-tag]")
        expect(tags).to_contain_text(["Turbo-8B", "Turbo-70B"])
        is_cut = "tag => [tag, ...tag.querySelectorAll('*')].some(each => each.scrollWidth > each.clientWidth + 1)"
        assert not tags.last.evaluate(is_cut)


def test_a_filter_holds_although_the_page_looked_for_new_runs_while_its_answer_was_on_the_way(history, visit):
    history.write("agent.yaml", AGENT + "dashboard: {filters: [model], tiles: [{outcome: true}]}\n")
    with history.serve() as served:
        page = visit(f"{served.url}/Dashboard?f.model=large")
        page.add_init_script(SLOW_SOCKET)
        page.reload()
        expect(page.locator(".hd-tile")).to_be_visible()
        page.evaluate("window.held = []")
        choose(page, re.compile("^Model"), "small")
        page.wait_for_timeout(2500)
        page.evaluate("window.held.splice(0).forEach(deliver => deliver()); window.held = null")
        expect(page.get_by_text("6 of 12 runs")).to_be_visible()
        page.wait_for_timeout(2500)
        assert query(page) == {"model": ["small"], "key": [served.key]}
