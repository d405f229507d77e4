"""A run that was interrupted in its first attempt has only that attempt's trace."""

import signal

from playwright.sync_api import expect

from tests.support.project import case, wait_until

APP = """
import pathlib, time
from holodeck import h

def answer(message):
    h.span("refund", kind="tool")(lambda order: "refunded")("A17")
    pathlib.Path(".refunded").touch()
    while True:
        time.sleep(0.01)
"""


def test_the_explorer_shows_what_an_interrupted_attempt_had_done(project, visit):
    project.write("app.py", APP)
    project.agent(case("stuck", "Refund A17", "yes"), target={"python": "app.py:answer"})
    process = project.start("test")
    wait_until((project.folder / ".refunded").exists)
    process.send_signal(signal.SIGINT)
    assert "Finish it with --resume" in project.finish(process).out
    with project.serve() as served:
        page = visit(served.link("Local"))
        page.get_by_role("link", name="Explorer", exact=True).click()
        page.get_by_text("1 interrupted attempt, in no figure").click()
        page.get_by_text("broken · stuck").click()
        expect(page.get_by_text("The run was interrupted.").first).to_be_visible()
        expect(page.locator("summary", has_text="refund").filter(has_text="A17").first).to_be_visible()
