"""The two forms of reply outside Streamlit: JSON, and a page with no script."""

from typing import Any

import pydantic_core
from starlette.responses import HTMLResponse, Response

from holodeck.api.errors import RefusalError
from holodeck.reports.html.document import POLICY, document
from holodeck.reports.html.tags import muted, tag, with_code
from holodeck.server.errors import http_status

_TITLES = {
    401: "This dashboard needs a link with a key",
    403: "This is not allowed",
    404: "There is nothing here",
}


def json_reply(data: Any, status: int = 200, **headers: str) -> Response:
    """Return the data as strict JSON, which no cache may keep."""
    content = pydantic_core.to_json(data, inf_nan_mode="null")
    return Response(content, status, {"cache-control": "no-store", **headers}, "application/json")


def refusal_json(error: RefusalError) -> Response:
    """Return a refusal as JSON, with its status and code."""
    status = http_status(error)
    headers = {}
    if status.number == 401:
        headers["www-authenticate"] = "Bearer"
    return json_reply({"error": status.code, "message": str(error)}, status.number, **headers)


def page_reply(html: str, status: int = 200) -> Response:
    """Return a page that can run no script and cannot be framed."""
    policy = f"{POLICY}; frame-ancestors 'none'"
    return HTMLResponse(html, status, {"cache-control": "no-store", "content-security-policy": policy})


def refusal_page(error: RefusalError) -> Response:
    """Return a refusal as a page."""
    status = http_status(error).number
    title = _TITLES.get(status, "This page is not available just now")
    body = tag("section", "hd-empty", tag("h1", "", title), tag("p", "", muted(with_code(str(error)))))
    return page_reply(document("HoloDeck", body), status)
