"""One person at the dashboard, in a new Chromium profile."""

from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Locator, Page

from benchmarks.harness import require

CHART = ".js-plotly-plot .scatterlayer .trace"

# Timed inside the page, so that the driver's round trips do not count.
_ARM = """([event, selector, text]) => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const isDrawn = () =>
    all("[data-testid=stException]").length ||
    (all(selector).some((node) => node.textContent.includes(text)) &&
      all("[data-test-script-state=notRunning]").length &&
      !all("[data-testid=stSkeleton]").length &&
      all("[data-testid=stPlotlyChart]").every((chart) => chart.querySelector(".main-svg")));
  window.painted = null;
  addEventListener(event, ({ timeStamp }) => {
    const done = () => (window.painted = (performance.now() - timeStamp) / 1000);
    // A timer set in a frame's callback fires once that frame is painted.
    const look = () => requestAnimationFrame(() => (isDrawn() ? setTimeout(done) : look()));
    look();
  }, { once: true, capture: true });
}"""
_FOLLOW = """(url) => { history.pushState({}, "", url); dispatchEvent(new PopStateEvent("popstate", { state: {} })) }"""


class Visitor:
    def __init__(self, page: Page) -> None:
        self.page, self.received, self._errors = page, 0, []
        page.set_default_timeout(300_000)
        page.on("pageerror", lambda error: self._errors.append(error.message))

    def count_bytes(self) -> None:
        """Of the websocket's messages, before compression."""

        def add(frame: bytes) -> None:
            self.received += len(frame)

        self.page.on("websocket", lambda socket: socket.on("framereceived", add))

    def open(self, url: str, until: str = CHART) -> None:
        self.page.goto(url, wait_until="commit")
        self.page.wait_for_function("(selector) => document.querySelector(selector)", arg=until)

    def click(self, target: Locator, selector: str, text: str = "") -> None:
        """`painted` then waits until something that matches the selector holds the text."""
        self.page.evaluate(_ARM, ["click", selector, text])
        target.click()

    def follow(self, url: str, selector: str, text: str = "") -> None:
        """As one of the dashboard's own links would."""
        self.page.evaluate(_ARM, ["popstate", selector, text])
        self.page.evaluate(_FOLLOW, url)

    def painted(self) -> float:
        """Seconds from the last click or link until the whole page was drawn."""
        took = self.page.wait_for_function("() => window.painted", polling=50).json_value()
        errors = self._errors + self.page.get_by_test_id("stException").all_text_contents()
        require(not errors, f"{self.page.url} had an error: {errors}")
        return took


@contextmanager
def visitor(browser: Browser) -> Iterator[Visitor]:
    with browser.new_context(viewport={"width": 1440, "height": 1000}) as profile:
        yield Visitor(profile.new_page())
