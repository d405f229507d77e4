"""Answer a page load with Streamlit's own document, and the page's first screen in it."""

import asyncio
import functools
import re
import secrets
from collections.abc import Callable
from pathlib import Path

import streamlit as st
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from dashboard_app.components.draw import asset
from dashboard_app.first_screen.layout import page_markup
from dashboard_app.first_screen.session import Drawing, draw
from holodeck.reports.html.tags import Html, tag
from holodeck.server.auth.guard import CONTENT_POLICY, is_page_load

PAGES = ("Overview", "Summary", "Explorer", "Compare")
LONGEST_WAIT_S = 5
"""A page that takes longer to draw is left to Streamlit, which shows it piece by piece."""
_BUNDLE = re.compile(r'<script type="module" crossorigin src="(.+?)"></script>')
_FETCH_BUNDLE = r'<link id="bundle" rel="modulepreload" fetchpriority="low" crossorigin href="\1">'
_RUN_BUNDLE = Html("""{
  const run = () => import(document.getElementById("bundle").href);
  document.fonts.ready.then(() => requestAnimationFrame(() => setTimeout(run)));
  setTimeout(run, 500); // A tab in the background paints nothing.
}""")
"""Streamlit's script keeps the browser busy, so it runs once the first screen's text is painted."""


class FirstScreen:
    """Middleware that goes behind the guard. Each response is drawn for its own visitor, and nothing is kept."""

    def __init__(self, app: ASGIApp, meanwhile: Callable[[], None]) -> None:
        """`meanwhile` is called once a first screen is sent, while the browser starts Streamlit."""
        self._app = app
        self._meanwhile = meanwhile

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reply = None
        if scope["type"] == "http":
            reply = await _reply(Request(scope))
        if reply:
            reply.background = BackgroundTask(self._meanwhile)
        await (reply or self._app)(scope, receive, send)


async def _reply(request: Request) -> HTMLResponse | None:
    page = request.scope["path"].removeprefix("/")
    searches_all_runs = "among" in request.query_params  # Too slow to do twice.
    if page not in PAGES or not is_page_load(request) or searches_all_runs:
        return None
    try:
        drawing = await asyncio.wait_for(draw(request, page), LONGEST_WAIT_S)
    except TimeoutError:
        return None
    # No sanitiser stands behind this HTML. Should a text ever escape its escaping, it still cannot run.
    nonce = secrets.token_urlsafe()
    policy = CONTENT_POLICY.format(inline_scripts=f"'nonce-{nonce}'")
    headers = {"cache-control": "no-store", "content-security-policy": policy}
    return HTMLResponse(_document(drawing, nonce), headers=headers)


def _document(drawing: Drawing, nonce: str) -> str:
    start, end = _streamlits_document().replace("<script>", f'<script nonce="{nonce}">').split("</body>")
    start = start.replace("<title>Streamlit</title>", tag("title", "", drawing.title))
    styles = tag("style", "", Html(asset("first_screen.css")))
    # The visitor's theme is applied before there is anything to paint.
    before = tag("script", "", Html(f"{{{asset('first_screen_settings.js')}}}"), nonce=nonce)
    after = tag("script", "", Html(f"(() => {{{asset('reveal.js')}{asset('first_screen.js')}}})()"), nonce=nonce)
    screen = tag("div", "", styles, before, page_markup(drawing), after, id="first-screen")
    return f"{start}{screen}{tag('script', '', _RUN_BUNDLE, nonce=nonce)}</body>{end}"


@functools.cache
def _streamlits_document() -> str:
    document = (Path(st.__file__).parent / "static" / "index.html").read_text(encoding="utf-8")
    return _BUNDLE.sub(_FETCH_BUNDLE, document)
