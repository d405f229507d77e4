"""Reading one attempt: its conversation, its trace, and the links to their parts."""

import re

from playwright.sync_api import expect

from tests.support.histories import AGENT
from tests.support.traces import Traced, write_traced_run

ERROR = "999 is more than the order was worth"


def turn(page, number):
    return page.locator(".hd-turn").nth(number - 1)


def test_a_case_opens_at_its_failure_and_each_turn_call_and_span_has_a_link(project, visit):
    project.write("agent.yaml", AGENT)
    traced = Traced("refund")
    for number in range(1, 26):
        traced.turn(f"Question {number}.", steps=3, error=ERROR if number == 24 else None)
    traced.calls[5]["result"] = "a needle"
    write_traced_run(project.results, [traced.result()])
    with project.serve() as served:
        page = visit(f"{served.url}/Explorer?case=refund", viewport={"width": 1440, "height": 700})
        expect(page.get_by_text("121–150 of 150")).to_be_attached()
        expect(page.locator(".hd-failing .hd-checks")).to_be_in_viewport()
        expect(page.locator(".hd-turn[open]")).to_have_count(1)
        expect(page.locator(".hd-tool[open] .hd-tool-error")).to_contain_text(ERROR)
        expect(page.locator(".hd-scores:visible")).to_have_count(0)

        page.get_by_role("link", name="Go to turn 2, passed").click()
        expect(page).to_have_url(re.compile("turn=2"))
        expect(page.locator(".hd-user", has_text="Question 2.")).to_be_in_viewport()
        turn(page, 2).get_by_text("Tone 0.90").click()
        expect(turn(page, 2).get_by_text("It is polite.")).to_be_visible()
        line = turn(page, 2).locator(".hd-tool > summary").nth(1)
        expect(line).to_have_text(re.compile(r"refundorder=6, reason=.*→ a needle120 ms"))
        line.click()

        turn(page, 2).locator(".hd-tool[open]").get_by_role("link", name="Show in the trace").click()
        span = page.locator(".hd-node .hd-wanted")
        expect(span.get_by_text("a needle")).to_be_in_viewport()
        expect(page.locator(".hd-node summary:focus + .hd-wanted")).to_be_attached()
        page.reload()
        expect(span.get_by_text("a needle")).to_be_in_viewport()
        expect(page.locator(".hd-span-name:visible", has_text="RunnableSequence")).to_have_count(0)
        page.get_by_label(re.compile(r"Show \d+ minor spans")).check()
        expect(page.locator(".hd-span-name", has_text="RunnableSequence").first).to_be_visible()
        page.get_by_label("Collapse billing 1").check()
        expect(span).to_be_hidden()

        page.get_by_role("link", name="Whole trace").click()
        expect(page.get_by_role("link", name="31 inside")).to_have_count(25)
        page.locator(".hd-trace-note").get_by_role("link", name="refund").click()
        expect(span.get_by_text(ERROR)).to_be_in_viewport()
        span.get_by_role("link", name="Show in the conversation").click()
        expect(page.locator(".hd-tool .hd-wanted").get_by_text(ERROR)).to_be_in_viewport()

        page.evaluate("holodeckFollow(new URL('Explorer?case=refund&q=needle', location).href)")
        expect(page.locator(".hd-tool pre", has_text="a needle")).to_be_in_viewport()
        page.evaluate("holodeckFollow(new URL('Explorer?case=refund&span=nowhere', location).href)")
        expect(page.get_by_text("This attempt has no span “nowhere”.")).to_be_visible()


def test_the_export_opens_the_same_parts_without_a_script(project, visit):
    project.write("agent.yaml", AGENT)
    write_traced_run(project.results, [Traced("refund").turn("One.").turn("Two.").turn("Three.", error=ERROR).result()])
    project.run("test", "export", "-o", "report.html")
    page = visit((project.folder / "report.html").as_uri(), viewport={"width": 390, "height": 700})
    page.locator("summary .hd-name").click()
    expect(turn(page, 1).locator(".hd-user")).to_be_hidden()
    page.get_by_role("link", name="Go to turn 1, passed").click()
    expect(turn(page, 1).locator(".hd-user")).to_be_in_viewport()
    folded = turn(page, 2).bounding_box()["height"]
    page.get_by_label("Open all").check()
    assert turn(page, 2).bounding_box()["height"] > 4 * folded
    turn(page, 3).locator(".hd-tool[open]").get_by_role("link", name="Show in the trace").click()
    expect(page.locator(".hd-node .hd-tool-error")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
