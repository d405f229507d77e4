"""The Review page's keys, its way back, and what it keeps from a reviewer."""

import pytest
from playwright.sync_api import expect

from holodeck.runs.reviews import Review, ReviewStore
from holodeck.runs.store import agent_folder
from tests.support.histories import AGENT, result, results, write_run
from tests.support.pages import TITLE, choose, press

CRITERIA = """
review:
  topic: {choices: [a, b, c, d, e, f, g, h, i, j, k, l]}
  quality: {scale: [1, 5], checks: bleu}
"""


@pytest.fixture
def reviews(project):
    project.write("agent.yaml", AGENT + CRITERIA)
    return ReviewStore(agent_folder(project.folder, "helper"))


def open_review(served, visit):
    page = visit(served.link("Local").replace("/?", "/Review?"))
    expect(page.locator("fieldset.hd-at")).to_contain_text("topic")
    return page


def expect_attempt(page, case):
    """The title is drawn before the form, and the last form ignores keys once it is sent."""
    expect(page.locator(TITLE)).to_have_text(case)
    page.wait_for_function("() => [...document.forms].filter((form) => form.at === 0 && !form.sentUntil).length")


def expect_picks(page, *picks):
    expect(page.locator("form input:checked")).to_have_count(len(picks))
    assert page.locator("form input:checked").evaluate_all("all => all.map(each => each.dataset.pick)") == list(picks)


def test_the_keys_score_wherever_the_focus_was_left(project, reviews, visit):
    write_run(project.results, results("ppppp"))
    project.write("other/agent.yaml", AGENT.replace("helper", "other") + CRITERIA)
    write_run(project.folder / "other/results/other", [result("elsewhere")], agent="other")
    with project.serve("agent.yaml", "other/agent.yaml") as served:
        page = visit(served.link("Local").replace("/?", "/Summary?") + "&agent=helper")
        expect(page.get_by_role("combobox", name="Agent")).to_be_visible()
        page.get_by_role("link", name="Review", exact=True).press("Enter")
        expect(page.locator("fieldset.hd-at")).to_contain_text("topic")
        page.keyboard.type("124")
        expect_picks(page, "topic: l", "quality: 4")
        page.keyboard.press("Enter")
        expect_attempt(page, "case 1")

        page.get_by_text("Include attempts that only others").click()
        page.wait_for_url("**queue=mine**")
        page.keyboard.type("1 2")
        expect_picks(page, "topic: a", "quality: 2")
        page.keyboard.press("Enter")
        expect_attempt(page, "case 2")

        page.get_by_role("textbox", name="Reviewing as").press("Enter")
        expect(page.locator("form")).to_be_focused()
        page.keyboard.type("15")
        expect_picks(page, "topic: a", "quality: 5")

        choose(page, "Agent", "other")
        expect_attempt(page, "elsewhere")
        page.keyboard.type("33")
        expect_picks(page, "topic: c", "quality: 3")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Nothing is waiting")).to_be_visible()


def test_an_answer_is_queued_once_and_previous_goes_back_to_change_it(project, reviews, visit):
    for hour in range(3):
        write_run(project.results, results("pf"), hour=hour)
    with project.serve() as served:
        page = open_review(served, visit)
        expect(page.get_by_text("0 of 6 done")).to_be_visible()
        expect(page.get_by_text("This one was given 3 times")).to_be_visible()
        expect(page.get_by_role("button", name="Previous")).to_be_disabled()
        page.keyboard.type("25\n")
        expect(page.get_by_text("3 of 6 done")).to_be_visible()
        expect_attempt(page, "case 1")

        press(page, "Previous")
        expect_attempt(page, "case 0")
        expect_picks(page, "topic: b", "quality: 5")
        page.keyboard.type("21\n")
        expect(page.get_by_text("people failed it; the judge gave 1.00")).to_be_visible()
        expect(page.locator(".hd-confusion tbody td")).to_have_text(["0", "0", "1", "0"])
        expect_attempt(page, "case 1")
        press(page, "Skip")
        expect(page.get_by_text("You have skipped the 3 that are left")).to_be_visible()

        newest = write_run(project.results, results("pf"), hour=5)
        expect(page.get_by_text("4 of 8 done")).to_be_visible()
        page.goto(f"{served.url}/Explorer?run={newest.stem.replace('+', '%2B')}&case=case+0")
        expect(page.locator(".hd-review")).to_contain_text("on an identical answer")


def test_a_second_reviewer_sees_no_verdict_on_what_they_have_yet_to_score(project, reviews, visit):
    run = write_run(project.results, results("ppf")).stem
    for case, quality in enumerate((1, 3, 1)):
        reviews.save(Review(run=run, case=f"case {case}", reviewer="Ann", answers={"topic": "a", "quality": quality}))
    with project.serve() as served:
        page = visit(served.link("Local").replace("/?", "/Review?"))
        expect(page.locator(".hd-confusion tbody td")).to_have_text(["0", "0", "1", "1"])
        expect(page.get_by_text("Left out: 1 attempt on which people were split")).to_be_visible()

        page.get_by_text("Include attempts that only others").click()
        expect_attempt(page, "case 0")
        expect(page.get_by_text("Left out: 3 attempts in your queue")).to_be_visible()
        expect(page.get_by_text("people failed it")).to_have_count(0)
        expect(page.locator(".hd-confusion")).to_have_count(0)
        expect(page.locator("fieldset.hd-at")).to_contain_text("topic")
        page.keyboard.type("22\n")
        expect(page.get_by_text("people failed it; the judge gave 1.00")).to_be_visible()
        expect(page.get_by_text("Left out: 2 attempts in your queue")).to_be_visible()
