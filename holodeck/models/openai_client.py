"""A client for any server that speaks OpenAI's API.

It posts with aiohttp, because importing OpenAI's SDK takes as long as all the rest of a short run.
"""

import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

import aiohttp
from yarl import URL

from holodeck import __version__
from holodeck.errors import StepError
from holodeck.models.client import Client
from holodeck.models.http_errors import http_error
from holodeck.models.http_replies import error_text, unreachable, within_limit
from holodeck.models.proxies import proxy_for

_HEADERS = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": f"holodeck/{__version__}"}
_KEEP_ALIVE_S = 5
"""No longer than uvicorn, which serves many self-hosted models, keeps an idle connection."""
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


class OpenAIClient(Client):
    def __init__(
        self,
        base_url: str,
        key: str | None,
        *,
        headers: Mapping[str, str] | None = None,
        query: Mapping[str, str] | None = None,
        token: Callable[[], Awaitable[str]] | None = None,
        use_proxy: bool = True,
    ) -> None:
        """`token` gives credentials that expire, which take the key's place."""
        super().__init__(URL(f"{base_url.removesuffix('/')}/"), key)
        self._headers = _HEADERS | dict(headers or {})
        self._query = query
        self._token = token
        self._proxy = proxy_for(self.base_url) if use_proxy else None
        self._tls = _tls_context(self.base_url)
        self._session: aiohttp.ClientSession | None = None

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def _send(self, path: str, body: dict[str, Any] | None, headers: Mapping[str, str]) -> bytes:
        url = self.base_url.join(URL(path.removeprefix("/")))
        headers = {**headers, **await self._authorization()}
        method, data = "GET", None
        if body:
            method, data = "POST", _encode(body).encode()
        try:
            # aiohttp follows a redirect, and withholds Authorization from another server.
            async with self._connected().request(method, url, params=self._query, headers=headers, data=data) as reply:
                content = b"".join([part async for part in within_limit(reply.content.iter_any())])
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise unreachable(str(self.base_url), error) from None
        if reply.status >= 300:
            raise _refusal(reply, content)
        return content

    async def _authorization(self) -> dict[str, str]:
        if self.base_url.user or self.base_url.password:  # aiohttp sends those in this header.
            return {}
        key = await self._token() if self._token else self._key
        return {"Authorization": f"Bearer {key}"} if key else {}

    def _connected(self) -> aiohttp.ClientSession:
        """A session can only be made in a running loop. Limits and timeouts are ours, the same for every provider."""
        if not self._session:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_S, ssl=self._tls),
                cookie_jar=aiohttp.CookieJar(unsafe=True, quote_cookie=False),
                timeout=aiohttp.ClientTimeout(),
                headers=self._headers,
                proxy=self._proxy,
            )
        return self._session


def _tls_context(address: URL) -> Any:
    """HTTPX's context also trusts the system's own store on macOS and Windows. True is aiohttp's default."""
    if address.scheme != "https":
        return True
    import httpx2

    return httpx2.create_ssl_context()


def _refusal(reply: aiohttp.ClientResponse, content: bytes) -> StepError:
    text = content.decode(errors="replace")
    body: Any = text.strip()
    with suppress(ValueError, RecursionError):
        body = json.loads(body)
    if isinstance(body, dict):
        body = body.get("error", body)
    return http_error(reply.status, reply.headers, error_text(body), text)
