"""The check in front of every page, websocket, file and API route of the dashboard."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from holodeck.api.errors import RefusalError, UnavailableError
from holodeck.server.addresses import is_loopback
from holodeck.server.auth.keys import Keys
from holodeck.server.auth.roles import ROLES, VISITOR_HEADER, Visitor
from holodeck.server.errors import ForbiddenError, UnauthorizedError
from holodeck.server.responses import refusal_json, refusal_page

_FORWARDING_HEADERS = ("forwarded", "via", "x-real-ip", "x-client-ip", "true-client-ip", "cf-connecting-ip")
_LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")
_COOKIE_SECONDS = 90 * 24 * 3600
_RECHECK_SECONDS = 1
_SAFETY_HEADERS = {
    # Nothing loads from elsewhere, whatever a model wrote. Inline components need blob: scripts.
    "content-security-policy": (
        "default-src 'self'; script-src 'self' 'unsafe-inline' blob:; style-src 'self' 'unsafe-inline'; "
        "img-src 'self' data: blob:; font-src 'self' data:; frame-ancestors 'none'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",  # The address holds the key.
    "x-content-type-options": "nosniff",
}
_OPEN_TO_STRANGERS = ("status", "share")
"""The first part of the paths that lead to an app of their own, and never to the dashboard."""
_HEALTH_CHECK = "/_stcore/health"
_OWNER = "owner"
_ASK = (
    "If you started this dashboard, open the local link that `holodeck test view` printed. Otherwise, ask whoever did "
    "for the team link, which `holodeck keys link` prints again. If you were sent a link, it was cut short or has "
    "been revoked."
)


class _Held(NamedTuple):
    key: str
    visitor: Visitor
    is_in_address: bool


class Guard:
    """Plain ASGI, so that it sees websockets too."""

    def __init__(
        self, app: ASGIApp, keys: Keys, public_app: ASGIApp, home: Callable[[str | None], str], public_url: str
    ) -> None:
        """`home` gives the page to which `/` leads, from the agent that the address names."""
        self._app, self._keys, self._public_app, self._home = app, keys, public_app, home
        self._public = urlsplit(public_url)
        # Browsers share cookies between ports, so each project has its own names.
        self._cookies = {role: f"holodeck-{keys.project_id}-{role}" for role in (*ROLES, _OWNER)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        scope = self._without_base(scope)
        visit, held = HTTPConnection(scope), list[_Held]()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._add_headers(MutableHeaders(scope=message), visit, held)
            await send(message)

        try:
            if not self._is_own_site(visit):
                raise ForbiddenError("A page of another site cannot use this dashboard.")
            if scope["path"].split("/")[1] in _OPEN_TO_STRANGERS and scope["type"] == "http":
                await self._public_app(scope, receive, send_with_headers)
                return
            if scope["path"] == _HEALTH_CHECK and scope["type"] == "http":
                await self._app(scope, receive, send_with_headers)
                return
            held += self._held(visit)
            visitor = self._strongest(visit, held)
        except RefusalError as error:
            if scope["type"] == "websocket":
                await send({"type": "websocket.close", "code": 1008})
            else:
                await _refusal(visit, error)(scope, receive, send_with_headers)
            return

        headers = MutableHeaders(scope=scope)
        headers[VISITOR_HEADER] = visitor.header()  # Replaces any that the visitor sent.
        if scope["type"] == "websocket":
            checked = HTTPConnection({**scope, "headers": list(scope["headers"])})
            del headers["origin"]  # It is checked. Behind a proxy, Streamlit would look up this machine's address.
            await self._app(scope, _until_revoked(receive, send, lambda: self._still_has(checked, visitor)), send)
        else:
            reply = self._redirect(visit, visitor.viewer_key) or self._app
            await reply(scope, receive, send_with_headers)

    def _without_base(self, scope: Scope) -> Scope:
        """A proxy may pass its sub-path on, or strip it."""
        base, path = self._public.path, scope["path"]
        if base and f"{path}/".startswith(f"{base}/"):
            path = path.removeprefix(base)
        path = path if path.startswith("/") else f"/{path}"
        return {**scope, "path": path, "raw_path": quote(path).encode()}

    def _is_own_site(self, visit: HTTPConnection) -> bool:
        headers = visit.headers
        if (origin := headers.get("origin", "").lower()) and origin != f"{self._public.scheme}://{self._public.netloc}":
            return origin.partition("://")[2] == headers.get("host", "").lower()
        # An image or script of another site's page is asked for with no Origin. A link from there is fine.
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        return not is_foreign or headers.get("sec-fetch-dest") == "document"

    def _held(self, visit: HTTPConnection) -> list[_Held]:
        """The valid keys. A program's own key stands alone, so that it learns when that is revoked."""
        scheme, _, token = visit.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _is_api(visit):
            if not (visitor := self._keys.visitor(token.strip())):
                raise UnauthorizedError("This key is unknown here, or has been revoked.")
            return [_Held(token, visitor, is_in_address=False)]
        shown = [(self._keys.redeemed(visit.query_params.get(name, "")), True) for name in ("login", "key")]
        shown += [(visit.cookies.get(name, ""), False) for name in self._cookies.values()]
        return [_Held(key, visitor, is_new) for key, is_new in shown if key and (visitor := self._keys.visitor(key))]

    def _strongest(self, visit: HTTPConnection, held: list[_Held]) -> Visitor:
        if held:
            return max((each.visitor for each in held), key=lambda visitor: ROLES.index(visitor.role))
        raise UnauthorizedError("Send a key, as `Authorization: Bearer KEY`." if _is_api(visit) else _ASK)

    def _still_has(self, visit: HTTPConnection, visitor: Visitor) -> bool:
        with suppress(RefusalError):
            return self._strongest(visit, self._held(visit)) == visitor
        return False

    def _add_headers(self, headers: MutableHeaders, visit: HTTPConnection, held: list[_Held]) -> None:
        for name, value in _SAFETY_HEADERS.items():
            headers.setdefault(name, value)
        # No shared cache may hand a page to someone without the key.
        headers["cache-control"] = headers.get("cache-control", "private").replace("public", "private")
        secure = "; Secure" if self._public.scheme == "https" and not _is_direct_and_local(visit) else ""
        rules = f"Path={self._public.path}/; Max-Age={_COOKIE_SECONDS}; HttpOnly; SameSite=Lax{secure}"
        for name, key in self._keys_to_remember(visit, held).items():
            headers.append("set-cookie", f"{self._cookies[name]}={key}; {rules}")

    def _keys_to_remember(self, visit: HTTPConnection, held: list[_Held]) -> dict[str, str]:
        """The local link ends with its launch. A browser on this machine stays signed in, and others still read."""
        shown = [each for each in reversed(held) if each.is_in_address]
        keys: dict[str, str] = {each.visitor.role: each.key for each in shown}
        if any(each.visitor.is_owner for each in shown):
            file = self._keys.read()
            keys["viewer"] = file.viewer_key
            if file.owner_key and _is_direct_and_local(visit):
                keys[_OWNER] = file.owner_key
        return keys

    def _redirect(self, visit: HTTPConnection, viewer_key: str) -> Response | None:
        """Put a viewer key in the address bar, so that any address can be sent on, and take any other key out."""
        query, path = visit.query_params, visit.scope["path"]
        is_page = visit.scope["method"] == "GET" and "text/html" in visit.headers.get("accept", "")
        is_page &= not path.startswith(("/media/", "/_stcore/", "/api/"))
        if is_page and path == "/":
            path = self._home(query.get("agent"))
        elif "login" not in query and (not is_page or query.getlist("key") == [viewer_key]):
            return None
        kept = [(name, value) for name, value in query.multi_items() if name not in ("login", "key")]
        path = f"{self._public.path}/{quote(path.lstrip('/'))}"  # Two slashes would name another host.
        return RedirectResponse(f"{path}?{urlencode([*kept, ('key', viewer_key)])}", 302, {"cache-control": "no-store"})


def _until_revoked(receive: Receive, send: Send, is_allowed: Callable[[], bool]) -> Receive:
    """The key is checked before each message is acted on, and while the page is idle."""

    async def receive_if_allowed() -> Message:
        waiting = asyncio.ensure_future(receive())
        try:
            while True:
                await asyncio.wait([waiting], timeout=_RECHECK_SECONDS)
                if not is_allowed():
                    with suppress(OSError, RuntimeError):  # It has closed already.
                        await send({"type": "websocket.close", "code": 1008})
                    return {"type": "websocket.disconnect", "code": 1008}
                if waiting.done():
                    return waiting.result()
        finally:
            waiting.cancel()

    return receive_if_allowed


def _is_api(visit: HTTPConnection) -> bool:
    return bool(visit.scope["path"].split("/")[1] == "api")


def _refusal(visit: HTTPConnection, error: RefusalError) -> Response:
    if isinstance(error, UnavailableError):  # Its own message names a path on the server.
        error = UnavailableError("The keys cannot be read. `holodeck keys list` on the server says why.")
    return refusal_json(error) if _is_api(visit) else refusal_page(error)


def _is_direct_and_local(visit: HTTPConnection) -> bool:
    """A proxy's visitors arrive from loopback too, and so does a page whose name was pointed at 127.0.0.1."""
    if any(name in _FORWARDING_HEADERS or name.startswith("x-forwarded-") for name in visit.headers):
        return False
    if visit.scope.get("http_version") == "1.0":  # No browser speaks it, but nginx does unless told otherwise.
        return False
    try:
        host = urlsplit(f"//{visit.headers.get('host', '')}").hostname or ""
    except ValueError:
        return False
    return bool(visit.client and is_loopback(visit.client.host)) and host in _LOCAL_HOSTS
