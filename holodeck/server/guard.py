"""The check in front of every page, websocket and file of the dashboard."""

import ipaddress
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from holodeck.server.keys import Keys
from holodeck.server.roles import ROLE_HEADER, Role

_FORWARDING_HEADERS = ("forwarded", "via", "x-real-ip", "x-client-ip", "true-client-ip", "cf-connecting-ip")
_COOKIE_SECONDS = 90 * 24 * 3600
_SAFETY_HEADERS = {
    # Nothing loads from elsewhere, whatever a model wrote. Inline components need blob: scripts.
    "content-security-policy": (
        "default-src 'self'; script-src 'self' 'unsafe-inline' blob:; style-src 'self' 'unsafe-inline'; "
        "img-src 'self' data: blob:; font-src 'self' data:; frame-ancestors 'none'"
    ),
    "referrer-policy": "same-origin",  # The address holds the key.
    "x-content-type-options": "nosniff",
}
_REFUSAL = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>HoloDeck</title>
<body style="color-scheme:light dark;font:16px/1.5 system-ui;max-width:32rem;margin:20vh auto;padding:0 1rem">
<h1 style="font-size:1.3rem">This dashboard needs a link with a key</h1>
<p>Ask the person who runs <code>holodeck test view</code> on this machine for the team link.
If you were sent one, check that all of it was copied.</p>
</body></html>"""


class Guard:
    """Plain ASGI, so that it sees websockets too."""

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys
        # Browsers share cookies between ports, so each project has its own names.
        self._cookies: dict[Role, str] = {role: f"holodeck-{keys.project_id}-{role}" for role in ("admin", "viewer")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        visit = HTTPConnection(scope)
        shown = {visit.query_params.get(name) for name in ("login", "key")} - {None}
        fresh = {role: key for key in shown if key and (role := self._keys.role_of(key))}
        role = self._role(visit, fresh) if _is_same_origin(visit) else None

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_SAFETY_HEADERS)
                if "cache-control" in headers:  # No shared cache may hand a page to someone without the key.
                    headers["cache-control"] = headers["cache-control"].replace("public", "private")
                for held, key in fresh.items() if role else ():
                    cookie = f"{self._cookies[held]}={key}; Path=/; Max-Age={_COOKIE_SECONDS}; HttpOnly; SameSite=Lax"
                    headers.append("set-cookie", cookie)
            await send(message)

        if role is None and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        elif response := self._refusal(visit) if role is None else self._redirect(visit):
            await response(scope, receive, send_with_headers)
        else:
            MutableHeaders(scope=scope)[ROLE_HEADER] = role or ""  # Replaces any that the visitor sent.
            await self._app(scope, receive, send_with_headers)

    def _role(self, visit: HTTPConnection, fresh: dict[Role, str]) -> Role | None:
        held = {*fresh, *(self._keys.role_of(visit.cookies.get(name)) for name in self._cookies.values())}
        if "admin" in held:
            return "admin"
        return "viewer" if "viewer" in held or _is_direct_and_local(visit) else None

    def _refusal(self, visit: HTTPConnection) -> Response:
        return HTMLResponse(_REFUSAL, 401 if _is_same_origin(visit) else 403, {"cache-control": "no-store"})

    def _redirect(self, visit: HTTPConnection) -> Response | None:
        """Put the viewer key in the address bar, so that any address can be sent on, and take the login key out."""
        query = visit.query_params
        is_page = visit.scope.get("method") == "GET" and "text/html" in visit.headers.get("accept", "")
        is_page &= not visit.scope["path"].startswith(("/media/", "/_stcore/"))
        if visit.scope["type"] != "http" or not ("login" in query or is_page):
            return None
        if "login" not in query and query.getlist("key") == [self._keys.viewer]:
            return None
        kept = [(name, value) for name, value in query.multi_items() if name not in ("login", "key")]
        path = "/" + quote(visit.scope["path"].lstrip("/"))  # Two slashes would name another host.
        return RedirectResponse(
            f"{path}?{urlencode([*kept, ('key', self._keys.viewer)])}", 302, {"cache-control": "no-store"}
        )


def _is_same_origin(visit: HTTPConnection) -> bool:
    origin = visit.headers.get("origin")
    return origin is None or origin.partition("://")[2].lower() == visit.headers.get("host", "").lower()


def _is_direct_and_local(visit: HTTPConnection) -> bool:
    """A proxy's visitors arrive from loopback too, and so does a page whose name was pointed at 127.0.0.1."""
    if any(name in _FORWARDING_HEADERS or name.startswith("x-forwarded-") for name in visit.headers):
        return False
    try:
        host = urlsplit(f"//{visit.headers.get('host', '')}").hostname or ""
    except ValueError:
        return False
    return bool(visit.client and _is_loopback(visit.client.host)) and host in ("localhost", "127.0.0.1", "::1")


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False
