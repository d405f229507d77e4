"""The check in front of every page, websocket, file and API route of the dashboard."""

import asyncio
from collections.abc import Callable, Iterator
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
CONTENT_POLICY = (
    "default-src 'self'; script-src 'self' {inline_scripts} blob:; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; font-src 'self' data:; frame-ancestors 'none'"
)
"""Nothing loads from elsewhere, whatever a model wrote. Inline components need blob: scripts."""
_SAFETY_HEADERS = {
    "content-security-policy": CONTENT_POLICY.format(inline_scripts="'unsafe-inline'"),
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",  # The address holds the key.
    "x-content-type-options": "nosniff",
}
_PUBLIC_PATHS = ("status", "share")
"""The first part of the paths that lead to an app of their own, and never to the dashboard."""
_HEALTH_CHECK = "/_stcore/health"
_OWNER = "owner"
_HOW_TO_GET_A_KEY = (
    "If you started this dashboard, open the local link that `holodeck test view` printed. Otherwise, ask whoever did "
    "for the team link, which `holodeck keys link` prints again. If you were sent a link, it was cut short or has "
    "been revoked."
)


class _Credential(NamedTuple):
    """A valid key that a request carries."""

    key: str
    visitor: Visitor
    is_in_address: bool


class Guard:
    """Admits only visitors with a key, and tells the app who they are. Plain ASGI, so that it sees websockets too."""

    def __init__(
        self, app: ASGIApp, keys: Keys, public_app: ASGIApp, home: Callable[[str | None], str], public_url: str
    ) -> None:
        """`home` gives the page to which `/` leads, from the agent that the address names."""
        self._app = app
        self._keys = keys
        self._public_app = public_app
        self._home = home
        self._public = urlsplit(public_url)
        # Browsers share cookies between ports, so each project has its own names.
        self._cookies = {role: f"holodeck-{keys.project_id}-{role}" for role in (*ROLES, _OWNER)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        scope = self._without_base(scope)
        visit = HTTPConnection(scope)
        held: list[_Credential] = []

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._add_headers(MutableHeaders(scope=message), visit, held)
            await send(message)

        try:
            if not self._is_own_site(visit):
                raise ForbiddenError("Requests from another site's page are not allowed.")
            if scope["path"].split("/")[1] in _PUBLIC_PATHS and scope["type"] == "http":
                await self._public_app(scope, receive, send_with_headers)
                return
            if scope["path"] == _HEALTH_CHECK and scope["type"] == "http":
                await self._app(scope, receive, send_with_headers)
                return
            held += self._credentials(visit)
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
            await self._app(scope, _until_revoked(receive, send, lambda: self._is_still_valid(checked, visitor)), send)
        else:
            reply = self._redirect(visit, visitor.viewer_key) or self._app
            await reply(scope, receive, send_with_headers)

    def _without_base(self, scope: Scope) -> Scope:
        """Return the scope without the proxy's sub-path, which a proxy may pass on or strip."""
        base = self._public.path
        path = scope["path"]
        if base and f"{path}/".startswith(f"{base}/"):
            path = path.removeprefix(base)
        if not path.startswith("/"):
            path = f"/{path}"
        return {**scope, "path": path, "raw_path": quote(path).encode()}

    def _is_own_site(self, visit: HTTPConnection) -> bool:
        headers = visit.headers
        origin = headers.get("origin", "").lower()
        if origin and origin != f"{self._public.scheme}://{self._public.netloc}":
            return origin.partition("://")[2] == headers.get("host", "").lower()
        # An image or script of another site's page is asked for with no Origin. A link from there is fine.
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        return not is_foreign or headers.get("sec-fetch-dest") == "document"

    def _credentials(self, visit: HTTPConnection) -> list[_Credential]:
        """Return the valid keys. A program's own key stands alone, so that it learns when that is revoked."""
        scheme, _, token = visit.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _is_api(visit):
            visitor = self._keys.visitor(token.strip())
            if not visitor:
                raise UnauthorizedError("This key is unknown here, or has been revoked.")
            return [_Credential(token, visitor, is_in_address=False)]
        in_address = [self._keys.redeem(visit.query_params.get(name, "")) for name in ("login", "key")]
        in_cookies = [visit.cookies.get(name, "") for name in self._cookies.values()]
        return [*self._valid(in_address, is_in_address=True), *self._valid(in_cookies, is_in_address=False)]

    def _valid(self, keys: list[str], *, is_in_address: bool) -> Iterator[_Credential]:
        for key in filter(None, keys):
            visitor = self._keys.visitor(key)
            if visitor:
                yield _Credential(key, visitor, is_in_address)

    def _strongest(self, visit: HTTPConnection, held: list[_Credential]) -> Visitor:
        if held:
            return max((each.visitor for each in held), key=lambda visitor: ROLES.index(visitor.role))
        if _is_api(visit):
            raise UnauthorizedError("Send a key, as `Authorization: Bearer KEY`.")
        raise UnauthorizedError(_HOW_TO_GET_A_KEY)

    def _is_still_valid(self, visit: HTTPConnection, visitor: Visitor) -> bool:
        with suppress(RefusalError):
            return self._strongest(visit, self._credentials(visit)) == visitor
        return False

    def _add_headers(self, headers: MutableHeaders, visit: HTTPConnection, held: list[_Credential]) -> None:
        for name, value in _SAFETY_HEADERS.items():
            headers.setdefault(name, value)
        # No shared cache may hand a page to someone without the key.
        headers["cache-control"] = headers.get("cache-control", "private").replace("public", "private")
        rules = f"Path={self._public.path}/; Max-Age={_COOKIE_SECONDS}; HttpOnly; SameSite=Lax"
        if self._public.scheme == "https" and not self._is_direct_and_local(visit):
            rules += "; Secure"
        for name, key in self._keys_to_remember(visit, held).items():
            headers.append("set-cookie", f"{self._cookies[name]}={key}; {rules}")

    def _keys_to_remember(self, visit: HTTPConnection, held: list[_Credential]) -> dict[str, str]:
        """Return the keys to set as cookies, by role.

        The local link ends with its launch. A browser on this machine stays signed in, and others still read.
        """
        shown = [each for each in reversed(held) if each.is_in_address]
        keys: dict[str, str] = {each.visitor.role: each.key for each in shown}
        if any(each.visitor.is_owner for each in shown):
            file = self._keys.read()
            keys["viewer"] = file.viewer_key
            if file.owner_key and self._is_direct_and_local(visit):
                keys[_OWNER] = file.owner_key
        return keys

    def _is_direct_and_local(self, visit: HTTPConnection) -> bool:
        """A proxy that adds no header asks for 127.0.0.1 just as a browser does. The local link says localhost."""
        if self._public.netloc and _host_name(visit) == "127.0.0.1":
            return False
        return _looks_local(visit)

    def _redirect(self, visit: HTTPConnection, viewer_key: str) -> Response | None:
        """Put a viewer key in the address bar, so that any address can be sent on, and take any other key out."""
        query = visit.query_params
        path = visit.scope["path"]
        is_page = is_page_load(visit)
        if is_page and path == "/":
            path = self._home(query.get("agent"))
        elif "login" not in query and (not is_page or query.getlist("key") == [viewer_key]):
            return None
        kept = [(name, value) for name, value in query.multi_items() if name not in ("login", "key")]
        path = f"{self._public.path}/{quote(path.lstrip('/'))}"  # Two slashes would name another host.
        return RedirectResponse(f"{path}?{urlencode([*kept, ('key', viewer_key)])}", 302, {"cache-control": "no-store"})


def _until_revoked(receive: Receive, send: Send, is_allowed: Callable[[], bool]) -> Receive:
    """Wrap `receive` so that the key is checked before each message is acted on, and while the page is idle."""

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


def is_page_load(visit: HTTPConnection) -> bool:
    """Say whether a browser asks for a document to show."""
    if visit.scope["path"].startswith(("/media/", "/_stcore/", "/api/")):
        return False
    return visit.scope["method"] == "GET" and "text/html" in visit.headers.get("accept", "")


def _is_api(visit: HTTPConnection) -> bool:
    return bool(visit.scope["path"].split("/")[1] == "api")


def _refusal(visit: HTTPConnection, error: RefusalError) -> Response:
    if isinstance(error, UnavailableError):  # Its own message names a path on the server.
        error = UnavailableError("The keys cannot be read. `holodeck keys list` on the server says why.")
    if _is_api(visit):
        return refusal_json(error)
    return refusal_page(error)


def _looks_local(visit: HTTPConnection) -> bool:
    """Say whether nothing in the request shows that the browser is on another machine.

    A proxy's visitors arrive from loopback too, and so does a page whose name was pointed at 127.0.0.1.
    """
    if any(name in _FORWARDING_HEADERS or name.startswith("x-forwarded-") for name in visit.headers):
        return False
    if visit.scope.get("http_version") == "1.0":  # No browser speaks it, but nginx does unless told otherwise.
        return False
    return bool(visit.client and is_loopback(visit.client.host)) and _host_name(visit) in _LOCAL_HOSTS


def _host_name(visit: HTTPConnection) -> str | None:
    try:
        return urlsplit(f"//{visit.headers.get('host', '')}").hostname
    except ValueError:
        return None
