"""What was typed or picked is kept, and a filter is never silently at odds with the page."""

import re

from playwright.sync_api import expect

from tests.support.histories import AGENT, results, write_run
from tests.support.pages import pick, press, query
from tests.support.project import case

ALPHA, BETA = (f"acme-very-long-model-name-2026-11-05-instruct-{end}" for end in ("alpha", "beta"))
MAIN = "[data-testid=stMain]"


def test_new_run_keeps_its_fields_after_a_start_that_failed(project, visit):
    project.write("app.py", "import time; time.sleep(2)")
    project.agent(case("a", "a", "a"), target={"python": "app.py:answer"}, params={"tone": "brief"})
    with project.serve() as served:
        page = visit(served.link("Local") + "&new_run=1")
        dialog = page.get_by_role("dialog")
        for label, text in (("label", "careful"), ("param tone", "warm")):
            dialog.get_by_label(label, exact=True).fill(text)
            page.keyboard.press("Enter")
            expect(dialog).to_contain_text(f"={text}")
        press(page, "Start")
        expect(dialog).to_contain_text("Stopped by a configuration error.", timeout=60_000)
        expect(dialog).to_contain_text("--label=careful --param=tone=warm")
        expect(dialog.get_by_label("label", exact=True)).to_have_value("careful")


def two_models(project):
    project.write("agent.yaml", AGENT + "dashboard: {filters: [model], tiles: [{stat: passrate}]}")
    models = (ALPHA, BETA, ALPHA, BETA)
    return [write_run(project.results, results("pf"), hour=at, model=model).stem for at, model in enumerate(models)]


def test_compare_follows_a_new_filter_and_says_when_a_link_is_outside_it(project, visit):
    runs = two_models(project)
    with project.serve() as served:
        page = visit(f"{served.url}/Compare")
        expect(page).to_have_url(re.compile("new="))
        of_beta = page.url
        page.get_by_role("combobox", name="Model").click()
        page.get_by_role("option").filter(has_text="alpha").click()
        expect(page).to_have_url(re.compile(f"new={runs[2][:13]}"))
        assert query(page)["base"] == [runs[0]]
        page.goto(f"{of_beta}&model={ALPHA}")
        expect(page.locator(MAIN)).to_contain_text("The filters leave out")


def test_back_leaves_compare_in_one_press_after_the_agent_picker(project, visit):
    two_models(project)
    other = project.write("other/agent.yaml", AGENT.replace("helper", "other"))
    for hour in range(2):
        write_run(other.parent / "results" / "other", results("pf"), hour=hour, agent="other")
    with project.serve("agent.yaml", "other/agent.yaml") as served:
        page = visit(f"{served.url}/Compare?agent=helper")
        expect(page).to_have_url(re.compile("new="))
        pick(page, "Agent", "other")
        expect(page).to_have_url(re.compile("(?=.*agent=other).*new="))
        page.go_back()
        expect(page).to_have_url(re.compile("agent=helper"))


def test_the_dashboards_filter_shows_where_names_differ_and_says_when_it_leaves_nothing(project, visit):
    two_models(project)
    with project.serve() as served:
        page = visit(f"{served.url}/Dashboard?model={ALPHA}&f.model={BETA}")
        expect(page.locator(MAIN)).to_contain_text("No run that matches the sidebar's filters has model=")
        page.locator(MAIN).get_by_role("combobox", name="model").click()
        expect(page.get_by_role("option").first).to_have_text(re.compile("^….*alpha$"))
        chip = page.locator("[data-testid=stSidebar] [data-tag]").get_by_text(re.compile("alpha"))
        assert chip.evaluate("each => each.scrollWidth <= each.clientWidth")
