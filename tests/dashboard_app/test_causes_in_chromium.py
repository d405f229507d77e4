import json
import re

from playwright.sync_api import expect

from tests.support.pages import TITLE, query

APP = """
def answer(message, prompt):
    careless = "quickly" in prompt
    seat = "9C" if careless and message != "trip 3" else "1A"
    calls = [{"name": "get_trip", "args": {"id": message}, "result": {"request_id": prompt}}]
    if careless == (message == "trip 4"):
        calls.append({"name": "notify", "args": {}})
    calls.append({"name": "book", "args": {"legs": [{"seat": "2B"}, {"seat": seat, "bags": 1}]}})
    return {"text": "Goodbye.", "tool_calls": calls}
"""
BOOKING = {"name": "book", "args": {"legs": [{"seat": "2B"}, {"seat": "1A", "bags": 1}]}}


def run_both_prompts(project):
    cases = [{"name": f"trip {n}", "input": f"trip {n}", "expected_tools": [BOOKING]} for n in (1, 2, 3)]
    cases.append({"name": "trip 4", "input": "trip 4", "expected_tools": ["notify"]})
    agent = {"name": "desk", "instructions": {"file": "prompt.md"}, "target": {"python": "app.py:answer"}}
    project.write("agent.yaml", json.dumps(agent | {"test_cases": cases}))
    project.write("app.py", APP)
    for prompt in ("Book with care.", "Book quickly."):
        project.write("prompt.md", prompt)
        project.run("test", "-o", "report.html")


def test_a_cause_leads_to_its_attempts_and_to_the_value_that_was_wrong(project, visit):
    run_both_prompts(project)
    report = (project.folder / "report.html").read_text(encoding="utf-8")
    assert re.findall("<mark>&quot;(..)", report) == ["1A", "9C"] * 2
    assert all(f'id="{target}"' in report for target in re.findall('href="#(attempt-[^"]+)', report))
    assert "Why attempts did not pass" in report

    with project.serve() as served:
        page = visit(served.link("Local"))
        cause = page.get_by_role("link", name="book was called with the wrong legs")
        expect(cause).to_contain_text("▲ new")
        cause.click()
        names = page.locator(".hd-case .hd-name")
        expect(names).to_have_text([re.compile("trip 1"), re.compile("trip 2")])
        expect(page.locator(".hd-wrong-call mark")).to_have_text(['"1A"', '"9C"'])
        page.reload()
        expect(names).to_have_count(2)

        tags = page.get_by_role("combobox", name="Tag a cause")
        tags.press_sequentially("rushed")
        page.get_by_role("option", name="rushed").click()
        expect(page.locator(".hd-attempt")).to_contain_text("cause: rushed")
        page.keyboard.press("Escape")
        names.last.click()
        expect(page.locator(TITLE)).to_have_text("trip 2")
        tags.click()
        page.get_by_role("option", name="rushed", exact=True).click()
        expect(page.locator(".hd-attempt")).to_contain_text("cause: rushed")
        page.keyboard.press("Escape")

        page.get_by_role("link", name="Show all").click()
        expect(names).to_have_count(4)
        page.get_by_text("Group by cause").click()
        groups = page.locator(".hd-cause-group")
        expect(groups).to_have_text([re.compile("wrong legs2 att"), re.compile("rushed2 att")])
        assert query(page)["group"] == ["cause"]

        page.get_by_role("navigation", name="Views").get_by_role("link", name="Compare").click()
        expect(page.locator(".hd-diff .hd-added")).to_be_in_viewport()
        expect(page.locator(".hd-changed-row")).to_contain_text(["0 → 2", "1 → 0"])
        page.get_by_role("radio", name="Fixed 1").click()
        expect(names).to_have_text([re.compile("trip 4")])
        expect(page.locator(".hd-first")).to_contain_text("lacks a call of notify")
        before = query(page)
        page.get_by_role("link", name="Swap").click()
        expect(page.locator(".hd-case .hd-badge")).to_have_text([re.compile("regressed")])
        after = query(page)
        assert (after["base"], after["new"], after["moved"]) == (before["new"], before["base"], ["regressed"])
