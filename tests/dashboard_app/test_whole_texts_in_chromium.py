"""A tool's result is shown as it was returned, and a long text can be read to its end."""

import pytest
from playwright.sync_api import expect

RETURNED = r'{"price": 19.90, "k": 1, "k": 2, "id": 12345678901234567890123, "city": "Z\u00fcrich"}'
LAID_OUT = RETURNED.replace("{", "{\n  ").replace(", ", ",\n  ").replace("}", "\n}")
APP = f"""
from holodeck import h

def answer(message):
    if message == "crash":
        raise ValueError("It went on. " * 1200 + "The end of the error.")
    if message == "ramble":
        return "It went on. " * 10_000 + "The end of the huge answer."
    h.flag("wordy", message="It went on. " * 1200 + "The end of the flag.")
    large = '{{"price": 19.90, "notes": "%s"}}' % ("x" * 5000)
    calls = [{{"name": "quote", "result": {RETURNED!r}}}, {{"name": "notes", "result": large}}]
    context = ["It went on. " * 1200 + "The end of the context."]
    return {{"text": "It went on. " * 1200 + "The end of the answer.", "tool_calls": calls, "context": context}}
"""


@pytest.fixture(params=["page", "export"])
def open_case(request, project, model, visit):
    """Opens an attempt in the Explorer, or in the HTML export."""
    model.judge = lambda *_: {"reason": "It went on. " * 1200 + "The end of the reason.", "score": 3}
    project.write("app.py", APP)
    project.agent(
        {"name": "talk", "turns": [{"input": "hello"}]},
        {"name": "crash", "input": "crash"},
        {"name": "huge", "input": "ramble"},
        metrics=[{"type": "geval", "name": "Helpfulness", "criteria": "Help.", "evaluation_steps": ["Is it helpful?"]}],
        target={"python": "app.py:answer"},
    )
    project.run("test", "--output", "report.html")

    def in_export(case):
        page = visit((project.folder / "report.html").as_uri())
        page.locator("summary .hd-name", has_text=case).click()
        return page.locator(".hd-cases > details[open]")

    if request.param == "export":
        yield in_export
        return
    with project.serve() as served:
        yield lambda case: visit(f"{served.url}/Explorer?case={case}")


def reads_on(part, end):
    """The end is hidden at first, and shown after a click."""
    rest = part.locator(".hd-rest", has_text=end).first
    expect(rest).to_be_visible()
    assert end not in rest.inner_text()
    rest.locator("summary").click()
    expect(rest).to_contain_text(end, use_inner_text=True)


def test_results_are_shown_as_returned_and_long_texts_to_their_end(open_case):
    talk = open_case("talk")
    shown = talk.locator(".hd-tool", has_text="quote").locator(".hd-value", has_text="Result").locator("pre:visible")
    assert shown.inner_text() == LAID_OUT
    talk.get_by_text("Raw", exact=True).click()
    assert shown.inner_text() == RETURNED
    talk.get_by_text("Raw result").click()
    expect(talk.get_by_text('{"price": 19.90, "notes": "xxx')).to_be_visible()

    reads_on(talk.locator(".hd-turn"), "The end of the reason.")
    reads_on(talk.locator(".hd-notice-error"), "The end of the reason.")
    reads_on(talk.locator(".hd-assistant"), "The end of the answer.")
    reads_on(talk.locator(".hd-notice-warning"), "The end of the flag.")
    talk.get_by_text("Retrieval context").click()
    expect(talk.get_by_text("The end of the context.")).to_be_visible()

    reads_on(open_case("crash").locator(".hd-notice-error"), "The end of the error.")
    huge = open_case("huge")
    huge.get_by_text("The whole text (120,027 characters)").click()
    expect(huge.get_by_text("The end of the huge answer.")).to_be_visible()
