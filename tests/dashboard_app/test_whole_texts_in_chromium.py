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


def opens_on(part, title, text):
    """A large text opens in place in the export, and in a dialog in the Explorer."""
    part.get_by_text(title).click()
    page = part.page
    opened = page.locator("[role=dialog] .hd-value, details[open] > .hd-value")
    if title.startswith("Result"):
        opened.get_by_text("Raw", exact=True).click()
    expect(opened.locator("pre:visible", has_text=text)).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_results_are_shown_as_returned_and_long_texts_to_their_end(open_case):
    talk = open_case("talk")
    quote = talk.locator(".hd-tool", has_text="quote")
    quote.locator("summary").first.click()
    shown = quote.locator(".hd-value", has_text="Result").locator("pre:visible")
    assert shown.inner_text() == LAID_OUT
    quote.get_by_text("Raw", exact=True).click()
    assert shown.inner_text() == RETURNED

    reads_on(talk.locator(".hd-turn"), "The end of the reason.")
    reads_on(talk.locator(".hd-notice-error"), "The end of the reason.")
    reads_on(talk.locator(".hd-assistant"), "The end of the answer.")
    reads_on(talk.locator(".hd-notice-warning"), "The end of the flag.")
    talk.locator(".hd-tool > summary").last.click()
    opens_on(talk.locator(".hd-chat"), "Result (4.9 KB)", '{"price": 19.90, "notes": "xxx')
    opens_on(talk.locator(".hd-chat"), "Retrieval context", "The end of the context.")

    reads_on(open_case("crash").locator(".hd-notice-error"), "The end of the error.")
    opens_on(
        open_case("huge").locator(".hd-chat"), "The whole text (120,027 characters)", "The end of the huge answer."
    )
