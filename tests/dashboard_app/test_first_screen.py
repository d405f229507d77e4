"""The page in the first response: what it holds for whom, and how Streamlit takes over from it."""

import asyncio
import re
from html.parser import HTMLParser
from urllib.parse import urlencode

from playwright.sync_api import expect
from starlette.requests import Request

from dashboard_app.first_screen import response
from tests.support.awkward import AWKWARD, awkward_project
from tests.support.histories import AGENT, result, write_run
from tests.support.pages import TITLE, query
from tests.support.project import wait_until
from tests.support.web import PAGE, cookie_of, get

BUNDLE = "**/static/js/index.*"
WIDGET = "**/static/js/Multiselect.*"
FIVE_SECONDS_PASS = """async () => {
  const aFewTicks = () => new Promise((done) => setTimeout(done, 100));
  const now = Date.now;
  await aFewTicks();
  Date.now = () => now() + 5000;
  await aFewTicks();
}"""
BOXES = """(root) => [...document.querySelectorAll(`${root} .hd, ${root} .hd *`)].flatMap((each) => {
  const { x, y, width, height } = each.getBoundingClientRect();
  const isSeen = each.checkVisibility() && width * height > 0 && x >= 0;
  return isSeen ? [[each.textContent.slice(0, 40), getComputedStyle(each).color, x, y, width, height]] : [];
})"""


class Document(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.text, self.tags = "", []
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag not in ("script", "style"):
            self.text += data


def load(served, page, headers=None, **values):
    """A busy machine may be too slow for a first screen until the server has made its imports."""

    def first_screen():
        reply = get(served, f"/{page}?{urlencode({'key': served.key, **values})}", **PAGE, **(headers or {}))
        return 'id="first-screen"' in reply.text and reply

    return wait_until(first_screen)


def read(served, page, **values):
    return Document(load(served, page, **values).text).text


def open_without_streamlit(browser, url, **options):
    """Return the page at its first screen, and a function that lets Streamlit's script arrive and take over."""
    page = browser.plain.new_page(**options)
    held, errors = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.route(BUNDLE, lambda route: held.append(route))
    page.goto(url, wait_until="commit")
    page.wait_for_function("() => document.getElementById('root')?.inert && document.fonts.status === 'loaded'")

    def take_over():
        page.unroute(BUNDLE)  # This lets the held requests go on.
        expect(page.locator("#first-screen")).to_have_count(0, timeout=60_000)
        assert not errors

    return page, take_over


def test_the_response_holds_the_page_for_this_link_and_this_visitor(history):
    (history.results / "cut.json").write_text('{"report": ')
    with history.serve() as served:
        summary = load(served, "Summary")
        assert summary.headers["cache-control"] == "no-store"
        assert "<title>Summary · helper</title>" in summary.text
        assert "1 of 7 passed" in Document(summary.text).text
        assert "1 file in the results folder skipped" in summary.text
        assert "7 of 8 passed" in read(served, "Summary", version="v2")
        assert "No run matches these filters" in read(served, "Summary", model="gone")
        assert "That filter is not applied" in read(served, "Summary", min_pass="x")
        assert "answer to case 3" in read(served, "Explorer", case="case 3")
        assert "The run “../x” is not here" in read(served, "Explorer", run="../x")
        assert "regressed" in read(served, "Compare", base="version:v2", new="version:v3")

        owner = {"Cookie": cookie_of(get(served, served.link("Local").removeprefix(served.url)))}
        offers = ["Share this run" in read(served, "Explorer", headers=each) for each in (owner, None, owner)]
        assert offers == [True, False, True]
        refused = get(served, "/Summary", anonymous=True, **PAGE)
        assert refused.status == 401
        assert "passed" not in Document(refused.text).text


def test_no_text_of_a_run_or_a_link_becomes_markup(project):
    awkward_project(project)
    closing = "</title></style></script></template></div><img src=x onerror=alert(1)>"
    with project.serve() as served:
        replies = [load(served, "Summary"), load(served, "Summary", model=closing, to=closing)]
        for case in (AWKWARD["script"], AWKWARD["html"], "conversation", closing):
            replies += [load(served, "Explorer", case=case, q=case, view=view) for view in ("", "trace")]
            replies.append(load(served, "Compare", case=case))
    for reply in replies:
        document = Document(reply.text)
        assert AWKWARD["script"] in document.text
        assert all(each["src"].startswith("data:") for tag, each in document.tags if tag == "img")
        nonce = re.search(r"script-src 'self' 'nonce-(\S+)' blob:;", reply.headers["content-security-policy"])[1]
        inline = [each.get("nonce") for tag, each in document.tags if tag == "script" and "src" not in each]
        assert inline == [nonce] * 4


def test_a_page_that_is_slow_to_draw_is_left_to_streamlit(monkeypatch):
    async def never(*_):
        await asyncio.Event().wait()

    async def streamlit(scope, *_):
        answered.append(Request(scope).url.path)

    answered = []
    monkeypatch.setattr(response, "draw", never)
    monkeypatch.setattr(response, "LONGEST_WAIT_S", 0)
    headers = [(b"accept", b"text/html")]
    scope = {"type": "http", "method": "GET", "path": "/Summary", "query_string": b"", "headers": headers}
    asyncio.run(response.FirstScreen(streamlit, meanwhile=None)(scope, None, None))
    assert answered == ["/Summary"]


def test_nothing_moves_or_changes_colour_when_streamlit_takes_over(history, browser):
    views = [
        ("Summary?version=v2&version=v3", 1440, "light"),
        ("Explorer?case=case+3", 390, "dark"),
        ("Compare?case=case+3", 1440, "dark"),
    ]
    with history.serve() as served:
        for view, width, scheme in views:
            load(served, view.partition("?")[0])
            options = {"viewport": {"width": width, "height": 800}, "color_scheme": scheme}
            page, take_over = open_without_streamlit(browser, f"{served.url}/{view}&key={served.key}", **options)
            before = page.evaluate(BOXES, "#first-screen")
            take_over()
            after = page.evaluate(BOXES, "#root")
            page.close()
            assert len(before) > 50
            for old, new in zip(before, after, strict=True):
                assert old[:2] == new[:2], view
                assert all(abs(a - b) <= 1 for a, b in zip(old[2:], new[2:], strict=True)), (view, old, new)


def test_the_first_screen_stays_while_a_slow_network_fetches_a_widget(history, browser):
    with history.serve() as served:
        load(served, "Compare")
        page = browser.plain.new_page()
        page.route(WIDGET, lambda _: None)
        page.goto(f"{served.url}/Compare?key={served.key}", wait_until="commit")
        expect(page.locator("body[data-hd-listens]")).to_be_attached(timeout=60_000)
        expect(page.locator("[data-test-script-state=notRunning] .hd-grid")).to_be_attached()
        page.evaluate(FIVE_SECONDS_PASS)
        expect(page.locator("#first-screen")).to_be_visible()
        page.unroute(WIDGET)
        expect(page.locator("#first-screen")).to_have_count(0)
        page.close()


def test_links_work_meanwhile_under_a_sub_path_and_the_readers_place_is_kept(project, browser):
    project.write("agent.yaml", AGENT)
    write_run(project.results, [result(f"case {n}", "failed") for n in range(15)])
    (project.results / "cut.json").write_text("{")
    with project.serve("--public-url", "http://proxy.test/evals") as served:
        for name in ("Summary", "Explorer"):
            load(served, name)
        url = f"{served.url}/evals/Summary?key={served.key}"
        page, take_over = open_without_streamlit(browser, url, viewport={"width": 1440, "height": 600})
        page.locator(".hd-runs tbody td").last.click(no_wait_after=True)
        page.locator(".hd-case", has_text="case 3").click(no_wait_after=True)
        expect(page.locator(TITLE)).to_have_text("case 3")
        assert page.url.startswith(f"{served.url}/evals/Explorer?")

        page.get_by_text("1 file in the results folder skipped").click()
        page.get_by_test_id("stMain").evaluate("pane => pane.scrollTo(0, 200)")
        take_over()
        expect(page.get_by_text("cut.json")).to_be_visible()
        assert page.get_by_test_id("stMain").evaluate("pane => pane.scrollTop") == 200
        page.get_by_placeholder("Search the text").fill("case 12")
        page.keyboard.press("Enter")
        expect(page.locator(TITLE)).to_have_text("case 12")
        assert query(page)["q"] == ["case 12"]
        page.close()
