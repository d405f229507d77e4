"""Have the browser fetch and compile Plotly while Streamlit is still starting, and not once the chart has arrived."""

from pathlib import Path

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Streamlit's own bundles. If a release renames one, that only costs time.
_FIRST_SCREEN = {"/Summary": ("Html", "purify", "BidiComponent", "PlotlyChart")}


class Preloading:
    """Middleware that adds a `Link` header for the scripts which a page's first screen needs."""

    def __init__(self, app: ASGIApp) -> None:
        scripts = Path(st.__file__).parent / "static" / "static" / "js"
        self._app = app
        self._links = {
            path: ", ".join(
                f"<./static/js/{file.name}>; rel=modulepreload"
                for name in names
                for file in scripts.glob(f"{name}.*.js")
            )
            for path, names in _FIRST_SCREEN.items()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        links = self._links.get(scope.get("path", ""))
        if not links:
            await self._app(scope, receive, send)
            return

        async def send_with_links(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("link", links)
            await send(message)

        await self._app(scope, receive, send_with_links)
