"""The system's Chromium."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

TEAM_HOST = "devbox.test"
"""A name that the browser resolves to this machine, and that the server does not take for localhost."""

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--no-proxy-server",
]
_ONLY_LOOPBACK = f"MAP {TEAM_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"
_DROP_FIRST_SCREEN = """new MutationObserver((_, watcher) => {
  const first = document.getElementById("first-screen");
  if (first) first.remove(), watcher.disconnect();
}).observe(document, { childList: true, subtree: true })"""


class LiveBrowser:
    """A browser whose pages drop the dashboard's first screen unseen, so that all they find is of the live page."""

    def __init__(self, browser):
        self.plain = browser
        """As a visitor has it, first screen and all."""

    def new_context(self, **options):
        context = self.plain.new_context(**options)
        context.add_init_script(_DROP_FIRST_SCREEN)
        return context

    def new_page(self, **options):
        page = self.plain.new_page(**options)
        page.add_init_script(_DROP_FIRST_SCREEN)
        return page


def find_chromium():
    names = (os.environ.get("HOLODECK_CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, (shutil.which(name) for name in names if name)), None)


@contextmanager
def chromium(executable=None, host_rules=_ONLY_LOOPBACK):
    flags = [*_FLAGS, f"--host-resolver-rules={host_rules}"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable or find_chromium(), args=flags)
        yield LiveBrowser(browser)
        browser.close()
