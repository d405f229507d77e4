import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.chromium import TEAM_HOST
from tests.support.pages import TITLE, choose, query
from tests.support.project import wait_until


@pytest.fixture
def gallery(project):
    """Three runs that the product made, one for each model, of ten cases twice."""
    assert project.run("init", ".", "--example", "gallery").code == 0
    assert project.run("test", "--preset", "Nightly").code == 1
    return project


def tile(page, kind):
    return page.locator(f'.hd-tile[data-kind="{kind}"]')


def saved_reviews(project):
    files = (project.folder / ".holodeck").rglob("reviews/**/*.json")
    return sorted((json.loads(file.read_text()) for file in files), key=lambda review: review["saved_at"])


def test_the_app_opens_on_the_tiles_and_a_teammate_sees_the_same_pick(gallery, visit):
    with gallery.serve() as served:
        page = visit(served.link("Local"))
        expect(page.locator(".hd-tile")).to_have_count(21)
        assert len(set(page.locator(".hd-tile").evaluate_all("tiles => tiles.map(t => t.dataset.kind)"))) == 21
        expect(page.get_by_text("could not be")).to_have_count(0)
        expect(tile(page, "leaderboard").locator("tbody tr")).to_have_count(3)

        page.locator(".st-key-page-Dashboard").get_by_role("combobox", name="model").click()
        page.get_by_role("option", name="first-word").click()
        expect(tile(page, "leaderboard").locator("tbody tr")).to_have_count(1)
        choose(page, "Range", "Last 7 days")
        expect(page).to_have_url(re.compile("range=7d"))
        assert query(page)["f.model"] == ["first-word"]

        teammate = visit(page.url.replace("localhost", TEAM_HOST))
        expect(tile(teammate, "leaderboard").locator("tbody tr")).to_have_text(re.compile("^first-word"))
        failure = tile(teammate, "failures").get_by_role("link").first
        name = failure.inner_text()
        failure.click()
        expect(teammate.locator(TITLE)).to_have_text(name)
        expect(teammate.get_by_text("Words read")).to_be_visible()
        expect(teammate.locator("img.hd-shot")).to_have_js_property("complete", True)
        with teammate.expect_download() as download:
            teammate.get_by_role("button", name="Download votes.csv").click()
        assert "billing" in download.value.path().read_text()


def test_the_grid_has_four_columns_and_one_on_a_phone(gallery, visit):
    def columns():
        return len(page.locator(".hd-tiles").first.evaluate("e => getComputedStyle(e).gridTemplateColumns").split())

    with gallery.serve() as served:
        page = visit(served.link("Local"))
        page.set_viewport_size({"width": 1440, "height": 900})
        expect(page.locator(".hd-tile")).to_have_count(21)
        assert columns() == 4
        page.set_viewport_size({"width": 390, "height": 800})
        assert columns() == 1


def test_an_edit_to_the_block_shows_without_a_restart(gallery, visit):
    text = (gallery.folder / "agent.yaml").read_text()
    with gallery.serve() as served:
        page = visit(served.link("Local"))
        expect(page.locator(".hd-tile")).to_have_count(21)
        gallery.write("agent.yaml", text.replace("{outcome: true}", "{outcom: true}"))
        expect(page.get_by_text(re.compile("outcom.*outcome", re.S))).to_be_visible()
        gallery.write("agent.yaml", text.replace("{outcome: true}", '{metric: Unheard of, title: "<b>Mine</b>"}'))
        expect(page.locator(".hd-tile", has_text="<b>Mine</b>")).to_contain_text("h.metric")


def test_the_admin_starts_a_preset_and_a_viewer_only_sees_its_command(gallery, visit):
    with gallery.serve() as served:
        page = visit(served.link("Local"))
        page.get_by_role("link", name="Run Nightly").click()
        expect(page.get_by_text("holodeck test agent.yaml --preset=Nightly")).to_be_in_viewport()

        teammate = visit(page.url.replace("localhost", TEAM_HOST))
        expect(teammate.get_by_text("To start it, you need")).to_be_visible()
        expect(teammate.get_by_role("button", name="Start")).to_have_count(0)

        page.get_by_role("textbox", name="label").fill("by hand; $(false)")
        page.keyboard.press("Enter")
        expect(page.get_by_text("'--label=by hand; $(false)'")).to_be_visible()
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_text("Finished, with failures.")).to_be_visible(timeout=60_000)
        page.keyboard.press("Escape")
        expect(page.get_by_text("6 complete runs in range.")).to_be_visible()
        expect(tile(page, "latest")).to_contain_text("by hand; $(false)")


def test_two_people_review_from_the_keyboard(gallery, visit):
    before = [file.read_bytes() for file in gallery.run_files()]
    with gallery.serve() as served:
        page = visit(served.link("Local"))
        page.get_by_role("link", name="Review", exact=True).click()
        expect(page.get_by_text("60 waiting")).to_be_visible()
        expect(page.locator(TITLE)).to_have_text("refund")
        expect(page.locator("fieldset.hd-at")).to_contain_text("quality")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Give a score or a note first.")).to_be_visible()
        page.keyboard.type("4n2/too terse")
        page.keyboard.press("Control+Enter")
        expect(page.get_by_text("56 waiting")).to_be_visible()  # Four attempts at that case are identical.
        expect(page.get_by_text("people failed it; the judge gave 1.00")).to_be_visible()
        expect(page.locator("form input:checked")).to_have_count(0)
        page.keyboard.press("s")
        expect(page.locator(TITLE)).to_have_text("charged twice")

        page.locator(".hd-lines").get_by_role("link", name="refund").click()
        expect(page.locator(".hd-review")).to_contain_text("too terse")
        page.get_by_role("textbox", name="Reviewing as").fill("Second reviewer")
        page.keyboard.press("Enter")
        expect(page.locator("form input:checked")).to_have_count(0)
        page.locator("form").get_by_text("5", exact=True).click()
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".hd-review")).to_have_count(2)

        teammate = visit(page.url.replace("localhost", TEAM_HOST))
        expect(teammate.locator(".hd-review")).to_have_count(2)
        expect(teammate.get_by_role("button", name="Save")).to_have_count(0)

    first, second = saved_reviews(gallery)
    assert (first["case"], first["note"]) == ("refund", "too terse")
    assert first["answers"] == {"quality": 4, "correct": False, "mistake": "wrong team"}
    assert (second["reviewer"], second["answers"]) == ("Second reviewer", {"quality": 5})
    assert [file.read_bytes() for file in gallery.run_files()] == before


def test_a_review_stays_on_its_attempt_and_keeps_its_draft_and_name(gallery, visit):
    with gallery.serve() as served:
        slow, quick = (visit(served.link("Local").replace("/?", "/Review?")) for _ in range(2))
        slow.get_by_role("textbox", name="Reviewing as").fill("Zoë")
        slow.keyboard.press("Enter")
        wait_until(lambda: "holodeck-reviewer" in slow.evaluate("document.cookie"))
        slow.get_by_role("radio", name="2", exact=True).check()
        slow.get_by_role("textbox", name="Note").fill("half done")
        slow.reload()
        expect(slow.get_by_role("textbox", name="Note")).to_have_value("half done")
        expect(slow.get_by_role("textbox", name="Reviewing as")).to_have_value("Zoë")

        expect(quick.locator("fieldset.hd-at")).to_contain_text("quality")
        quick.keyboard.type("5y1\n" * 4)
        expect(slow.get_by_text("56 waiting")).to_be_visible()
        expect(slow.locator(TITLE)).to_have_text("refund")
        slow.get_by_role("button", name="Save").click()
        expect(slow.locator(TITLE)).to_have_text("invoice")

    saved = saved_reviews(gallery)
    assert [(review["case"], review["repeat"]) for review in saved] == [("refund", 1), ("refund", 1)]
    assert saved[0]["answers"] == {"quality": 5, "correct": True, "mistake": "none"}
    assert (saved[1]["reviewer"], saved[1]["answers"], saved[1]["note"]) == ("Zoë", {"quality": 2}, "half done")


def test_a_new_name_a_double_click_and_a_stopped_server_lose_no_review(gallery, visit):
    with gallery.serve() as served:
        page = visit(served.link("Local").replace("/?", "/Review?"))
        page.get_by_role("radio", name="2", exact=True).check()
        page.get_by_role("textbox", name="Reviewing as").fill("New name")
        page.get_by_role("button", name="Save").dblclick(delay=60)
        expect(page.locator(TITLE)).to_have_text("invoice")
        wait_until(lambda: not page.evaluate("Object.keys(sessionStorage).some(key => key.includes('draft'))"))

        skip = page.get_by_role("button", name="Skip")
        skip.click()
        expect(page.locator(TITLE)).to_have_text("charged twice")
        skip.dispatch_event("click", {"detail": 2})
        page.get_by_role("textbox", name="Note").fill("first")
        page.get_by_role("button", name="Save").click()
        expect(page.locator(TITLE)).to_have_text("price")
        expect(page.locator("[data-testid=stException]")).to_have_count(0)
        page.get_by_role("textbox", name="Note").fill("typed with care")

    page.get_by_role("textbox", name="Note").press("Control+Enter")
    expect(page.get_by_text("this may not be saved")).to_be_visible()
    assert "typed with care" in page.evaluate("JSON.stringify(sessionStorage)")
    saved = [(each["reviewer"], each["case"], each["repeat"], each["answers"]) for each in saved_reviews(gallery)]
    assert saved == [("New name", "refund", 1, {"quality": 2}), ("New name", "charged twice", 1, {})]


def test_saving_again_keeps_an_answer_that_no_longer_fits(gallery, visit):
    with gallery.serve() as served:
        page = visit(served.link("Local").replace("/?", "/Explorer?case=refund&"))
        page.locator("form").get_by_text("5", exact=True).click()
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".hd-review")).to_have_count(1)
        gallery.write("agent.yaml", (gallery.folder / "agent.yaml").read_text().replace("[1, 5]", "[1, 3]"))
        expect(page.locator("form").get_by_text("5", exact=True)).to_have_count(0)
        page.get_by_role("textbox", name="Note").fill("second thoughts")
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".hd-review")).to_contain_text("second thoughts")
    assert [review["answers"] for review in saved_reviews(gallery)] == [{"quality": 5}]


def test_tiles_lead_to_the_attempts_that_they_counted_and_a_goal_needs_a_latest_value(gallery, visit):
    with gallery.serve() as served:
        page = visit(served.link("Local") + "&f.model=first-word")
        tile(page, "unreviewed").get_by_role("link", name="20", exact=True).click()
        expect(page.get_by_text("20 waiting", exact=True)).to_be_visible()
        expect(page.locator(".hd-attempt")).to_contain_text("first-word")
        page.get_by_role("link", name="Dashboard").click()
        tile(page, "breakdown").locator("tr", has_text="Account").get_by_role("link").click()
        expect(page.locator(".hd-case")).to_have_count(6)

        page.get_by_role("link", name="Dashboard").click()
        expect(tile(page, "metric")).to_contain_text("✓ goal")
        gallery.write("app.py", "def route(text):\n    raise OSError('down')")
        assert gallery.run("test", "--param", "model=first-word").code == 3
        expect(tile(page, "metric")).to_contain_text("no value")
        expect(tile(page, "metric")).not_to_contain_text("✓")
