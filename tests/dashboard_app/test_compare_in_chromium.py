from playwright.sync_api import expect

from tests.support.pages import choose, query


def test_a_pooled_version_stays_in_the_address_by_its_name(history, visit):
    with history.serve() as served:
        page = visit(served.link("Local"))
        page.get_by_role("navigation", name="Views").get_by_role("link", name="Compare").click()
        choose(page, "Base", "Prompt v1, its runs pooled")
        expect(page.locator(".hd-headline")).to_contain_text("prompt v1")
        choose(page, "New", "Prompt v2, its runs pooled")
        expect(page.locator(".hd-headline")).to_contain_text("3 cases fixed")
        assert (query(page)["base"], query(page)["new"]) == (["version:v1"], ["version:v2"])


def test_a_named_version_overrides_the_version_filter_and_no_other(history, visit):
    with history.serve() as served:
        page = visit(address := f"{served.url}/Compare?base=version:v1&new=version:v2&version=v2&key={served.key}")
        expect(page.locator(".hd-headline")).to_contain_text("3 cases fixed")
        page.goto(f"{address}&tag=even")
        expect(page.get_by_text("These filters hide every run of prompt v1")).to_be_visible()
