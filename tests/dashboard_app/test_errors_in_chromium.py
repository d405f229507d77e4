"""No page shows Streamlit's own error screen or dialogs."""

import re

from playwright.sync_api import expect

from tests.support.histories import AGENT
from tests.support.pages import press

FAULTS = """
import os, pathlib, sys
if "streamlit" in sys.orig_argv:
    from holodeck.api.project import Project
    from holodeck.runs.reviews import ReviewStore

    def fail_on_request(owner, name, fault, applies=lambda *args: True):
        real = getattr(owner, name)
        def failing(*args, **options):
            if pathlib.Path(os.environ["FAULTS"], fault).exists() and applies(*args):
                raise KeyError(f"planted in a {fault}")
            return real(*args, **options)
        setattr(owner, name, failing)

    fail_on_request(Project, "board", "page")
    fail_on_request(Project, "state", "fragment", lambda *args: len(args) > 1)
    fail_on_request(ReviewStore, "save", "callback")
"""
MESSAGE = "HoloDeck could not finish that."


def test_an_exception_in_a_page_fragment_or_callback_gives_a_message_and_a_way_on(history, visit):
    history.write("agent.yaml", AGENT + "review: {quality: {scale: 5}}")
    faults = history.write("faults/sitecustomize.py", FAULTS).parent

    def recover(fault, way_on):
        expect(page.get_by_text(MESSAGE)).to_be_visible()
        expect(page.get_by_test_id("stException")).to_have_count(0)
        assert "planted" not in page.content()
        assert f"planted in a {fault}" in served.log.read_text()
        (faults / fault).unlink()
        page.get_by_role("link", name=way_on).click()
        expect(page.get_by_text(MESSAGE)).to_have_count(0)

    with history.serve(env={"PYTHONPATH": str(faults), "FAULTS": str(faults)}, may_raise=True) as served:
        (faults / "page").touch()
        page = visit(served.link("Local").replace("/?", "/Dashboard?"))
        recover("page", "go to Summary")
        expect(page).to_have_url(re.compile("/Summary"))

        page.get_by_role("link", name="Review", exact=True).click()
        page.get_by_role("textbox", name="Note").fill("typed with care")
        (faults / "callback").touch()
        press(page, "Save")
        recover("callback", "Load this page again")
        expect(page.get_by_role("textbox", name="Note")).to_have_value("typed with care")

        (faults / "fragment").touch()
        recover("fragment", "Load this page again")
        expect(page.get_by_role("textbox", name="Note")).to_have_value("typed with care")


def test_a_stopped_server_gives_a_plain_notice_until_it_is_back(history, visit):
    with history.serve() as served:
        page = visit(served.link("Local").replace("/?", "/Nowhere?"))
        expect(page).to_have_url(re.compile("/Summary"))
        expect(page.get_by_role("link", name="Explorer", exact=True)).to_be_visible()
        expect(page.get_by_role("dialog")).to_have_count(0)
    notice = page.get_by_text("The dashboard's server is not answering")
    expect(notice).to_be_in_viewport()
    for _ in range(8):  # Streamlit opens its dialog after this many tries at most.
        page.wait_for_event("requestfailed", lambda request: "health" in request.url, timeout=60_000)
    assert page.get_by_role("dialog").count() == 0
    with history.serve(port=served.port):
        expect(notice).to_have_count(0, timeout=90_000)
