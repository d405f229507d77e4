import re

from playwright.sync_api import expect

from tests.integration.cli.test_retests import AGENT, Agent

RECORDS = """
from holodeck import h
plain = answer

def answer(message, prompt, params):
    h.file("notes.txt", b"kept")
    return plain(message, prompt, params)
"""


def test_from_the_headline_to_the_evidence_and_to_a_retest_in_full(project, visit):
    agent = Agent(project)
    project.write("app.py", AGENT + RECORDS)
    agent.run(broken=[0])
    agent.gate(broken=[3])
    agent.gate(broken=[3])
    with project.serve() as served:
        page = visit(served.link("Local"))
        expect(page.locator(".hd-runs .hd-gate")).to_have_count(2)
        page.get_by_role("link", name="1 case regressed with v2, confirmed by retests").click()
        expect(page.locator(".hd-finding")).to_contain_text("confirmed regression failed 5 of 5 with v2")
        expect(page.locator(".hd-confirm code")).to_contain_text("holodeck test confirm 20")

        page.locator(".hd-side").last.get_by_role("link").click()
        page.get_by_text("5 retests", exact=True).click()
        page.get_by_text(re.compile(r"retest \d, with v1")).first.click()  # They are listed as they finished.
        expect(page.locator("[data-testid=stExpander] .hd-assistant")).to_contain_text("yes")
        expect(page.get_by_role("button", name="Download notes")).to_have_count(2)

        page.goto(f"{served.url}/Compare")
        page.get_by_role("link", name="Compare with that run").click()
        expect(page.locator(".hd-headline")).to_contain_text("Worse than prompt v1 in 1 case, confirmed by retests.")

        page.goto(f"{served.url}/Explorer")
        expect(page.get_by_text("Retested against its baseline, with v1:")).to_be_visible()
