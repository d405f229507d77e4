"""What users and models write is shown as typed on every page, runs nothing and loads nothing."""

from urllib.parse import urlencode

import yaml
from playwright.sync_api import expect

from holodeck.runs.store import slugify
from holodeck.server.auth.keys import Keys
from tests.support.awkward import ALL, SHOWN, STORED, awkward_project
from tests.support.pages import TITLE, press
from tests.support.web import API, send

FOLLOW = "(to) => window.holodeckFollow(new URL(to, location.href).href)"
ACTIVE = "img[src$='x.test/a'], img[src$='a.png'], a[href^='http://x.test'], script:has-text('alert(1)'), .katex, .stMarkdownColoredText, [data-testid=stException]"


def test_every_page_shows_awkward_text_as_typed(project, visit):
    awkward_project(project, outputs=["report.html"])
    tiles = [{"value": text, "title": text} for text in STORED.values()]
    tiles += [{"leaderboard": STORED["html"]}, {"breakdown": "tag"}, {"failures": True, "limit": 30}, {"matrix": True}]
    tiles += [
        {"metric": STORED["dollars"]},
        {"output": STORED["image"]},
        {"latest": True},
        {"flaky": True, "limit": 30},
    ]
    agent = yaml.safe_load((project.folder / "agent.yaml").read_bytes())
    agent["dashboard"] = {"filters": list(STORED.values())[:10], "groups": [{"title": ALL, "tiles": tiles}]}
    project.write("agent.yaml", yaml.safe_dump(agent).encode())
    key = Keys(project.folder).add("<b>:red[Ann]</b>", "admin")
    dialogs = []

    def shows(page, selector, texts=None):
        for text in texts or SHOWN.values():
            expect(page.locator(selector).filter(has_text=text).first).to_be_attached()
        expect(page.locator(ACTIVE)).to_have_count(0)

    with project.serve("--status-page") as served:
        page = visit(f"{served.url}/Dashboard?login={key}")
        page.on("dialog", lambda dialog: dialogs.append(dialog.message))
        shows(page, ".hd-tile h3")
        shows(page, ".hd-big")
        shows(page, "[data-testid=stWidgetLabel]", list(SHOWN.values())[:10])
        page.get_by_role("button", name="Customize").click()
        shows(page, ".hd-editor h3")
        press(page, "Save")
        shows(page, ".hd-chips", ["by <b>:red[Ann]</b>"])

        page.get_by_role("link", name="Summary", exact=True).click()
        shows(page, ".legendtext")
        shows(page, ".hd-panel td")
        for kind, text in SHOWN.items():
            page.evaluate(FOLLOW, f"Explorer?{urlencode({'case': STORED[kind]})}")
            expect(page.locator(TITLE)).to_have_text(text)
            for selector in (
                ".hd-assistant",
                ".hd-user",
                ".hd-tool-name",
                ".hd-scores strong",
                ".hd-facts dt",
                ".hd-review",
            ):
                shows(page, selector, [text])
        page.get_by_role("link", name="Compare", exact=True).first.click()
        shows(page, ".hd-diff span", [text for kind, text in SHOWN.items() if kind != "controls"])  # It ends a line.
        shows(page, ".hd-grid td")
        page.get_by_role("link", name="Review", exact=True).click()
        shows(page, ".hd-form legend")

        share = send(served, "POST", f"{API}/{slugify(ALL)}/shares", {"run": "latest"}, key=key).json["link"]
        for path, selector in (("/status", ".hd-big"), (f"/share/{share.rpartition('/')[2]}", ".hd-assistant")):
            page.goto(served.url + path)
            shows(page, selector)
        page.set_content((project.folder / "report.html").read_text(encoding="utf-8"))
        shows(page, ".hd-assistant")
    assert not dialogs
