"""Customize loses no edit: to someone else's save, a stray click, a reload or a restart."""

import re

import pytest
import yaml
from playwright.sync_api import expect

from holodeck.server.auth.keys import Keys
from tests.support.chromium import TEAM_HOST
from tests.support.histories import AGENT
from tests.support.pages import copied, pick, press
from tests.support.web import API, get, send

BLOCK = """
dashboard:
  tiles:
    - {outcome: true}
    - {duration: true, limit: "${LIMIT}"}
    - {links: [{url: "${GRAFANA}/d/1?token=${OPS_TOKEN}", label: Grafana}, {url: "${WIKI}/ops", label: Wiki}]}
    - {note: Ours, public: false}
"""
TILES = yaml.safe_load(BLOCK)["dashboard"]["tiles"]
BOARD = f"{API}/helper/dashboard"


@pytest.fixture
def team(history):
    history.write(".env", "GRAFANA=https://grafana.test\nOPS_TOKEN=tok-9f8e7d6c5b4a39281706\nLIMIT=3")
    history.write("agent.yaml", AGENT + BLOCK)
    return history


def customize(page):
    page.get_by_role("button", name="Customize").click()
    expect(page.locator(".hd-editor .hd-tile").first).to_be_visible()


def edit(page, kind, field, text):
    page.locator(f"[data-kind={kind}] [data-do=edit]").click()
    page.get_by_role("textbox", name=field, exact=True).fill(text)


def apply(page, button="Apply"):
    press(page, button)
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_copy_as_yaml_keeps_references_through_the_form_and_a_save(team, visit):
    with team.serve() as served:
        page = visit(served.link("Local"))
        expect(page.get_by_text("Wiki (no value for WIKI)")).to_be_visible()
        customize(page)
        for kind in ("duration", "links"):
            edit(page, kind, "Title", kind.upper())
            apply(page)
        wanted = [TILES[0], TILES[1] | {"title": "DURATION"}, TILES[2] | {"title": "LINKS"}, TILES[3]]
        expect(page.locator("[data-kind=links] h3")).to_have_text("LINKS")
        press(page, "Save")
        expect(page.get_by_text("Changed on the page by")).to_be_visible()
        assert yaml.safe_load(copied(page, "Copy as YAML")) == {"dashboard": {"tiles": wanted}}
        expect(page.locator("[data-kind=links]")).to_contain_text("Grafana (its address holds a secret)")


def test_a_users_edit_is_merged_with_an_admins_and_a_clash_is_theirs_to_settle(team, visit):
    user, admin = (Keys(team.folder).add(name, role) for name, role in (("Ann", "user"), ("Bo", "admin")))
    with team.serve() as served:
        page = visit(f"http://{TEAM_HOST}:{served.port}/?login={user}")
        customize(page)
        edit(page, "note", "Note", "Ann's")
        apply(page)
        press(page, "Add a tile")
        pick(page, "Kind", re.compile("^matrix"))
        expect(page.get_by_role("textbox", name="Title", exact=True)).to_be_visible()
        apply(page, "Add")
        theirs = [TILES[0] | {"title": "Bo's"}, *TILES[1:3], TILES[3] | {"note": "Bo's"}]
        assert send(served, "POST", BOARD, {"tiles": theirs}, key=admin).status == 200

        press(page, "Save")
        expect(page.get_by_text(re.compile("also changed a note tile. Bo saved last"))).to_be_in_viewport()
        assert get(served, f"{BOARD}/block").json["dashboard"]["tiles"] == theirs
        press(page, "Save with mine")
        expect(page.get_by_text("Changed on the page by Ann")).to_be_visible()
        merged = [*theirs[:3], TILES[3] | {"note": "Ann's"}, {"matrix": True, "public": False}]
        assert get(served, f"{BOARD}/block").json["dashboard"]["tiles"] == merged


def test_an_edit_outlives_a_click_beside_the_form_a_reload_and_a_restart(team, visit):
    note = "typed with care"
    with team.serve() as served:
        page = visit(served.link("Local"))
        page.on("dialog", lambda question: question.accept())
        customize(page)
        page.get_by_label("Width of Outcomes").select_option("3")
        edit(page, "note", "Title", "Kept")
        page.mouse.click(20, 900)
        page.keyboard.press("Escape")
        page.reload()
        expect(page.get_by_role("textbox", name="Title", exact=True)).to_have_value("Kept")
        page.get_by_role("textbox", name="Note", exact=True).fill(note)
    expect(page.get_by_text("server is not answering")).to_be_visible()

    with team.serve(port=served.port) as served:
        expect(page.get_by_text("server is not answering")).to_have_count(0, timeout=60_000)
        expect(page.get_by_text("Your unsaved changes are back").last).to_be_visible()
        expect(page.get_by_role("textbox", name="Note", exact=True)).to_have_value(note)
        apply(page)
        expect(page.locator("[data-kind=note]")).to_contain_text(note)
    page.locator("[data-kind=duration] [data-do=remove]").click()

    with team.serve(port=served.port) as served:
        page.reload()
        expect(page.locator(".hd-editor .hd-tile")).to_have_count(3)
        press(page, "Save")
        expect(page.get_by_text("Changed on the page by")).to_be_visible()
        wanted = [TILES[0] | {"width": 3}, TILES[2], TILES[3] | {"note": note, "title": "Kept"}]
        assert get(served, f"{BOARD}/block").json["dashboard"]["tiles"] == wanted
        page.wait_for_function("() => !Object.keys(sessionStorage).some((key) => key.includes('customize'))")
