"""What the targets behind a URL share: one request, and its reply or its error."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import aiohttp

from holodeck.agent.targets.base import TargetRequest
from holodeck.agent.targets.cookies import add_cookies, keep_cookies, note_secret_cookies
from holodeck.agent.targets.replies import Reply, ReplyReader
from holodeck.agent.targets.returned import Returned
from holodeck.agent.targets.stream_events import Part
from holodeck.errors import StepError
from holodeck.models.http_errors import as_setup_error, http_error
from holodeck.models.http_replies import error_text, unreachable, within_limit
from holodeck.models.retries import elapsed_ms
from holodeck.redaction.scrubber import Scrubber


class HttpRequest(NamedTuple):
    """A request with its placeholders filled."""

    method: str
    url: str
    headers: dict[str, str]
    payload: Mapping[str, Any]
    """Its `data` or `json`, if it has a body."""


class Service(ABC):
    """An agent behind a URL."""

    source = ""
    """No file of the user's is behind it."""
    takes: set[str]

    def __init__(self, reader: ReplyReader, *, id_header: str | None = None, is_model: bool = False) -> None:
        """`is_model` says that a 404 points to a wrong model or endpoint."""
        self._reader = reader
        self._id_header = id_header
        self._is_model = is_model

    @abstractmethod
    def build(self, request: TargetRequest) -> HttpRequest:
        """Return the HTTP request for one turn. Raises StepError."""

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[Callable[[TargetRequest], Awaitable[Any]]]:
        """Open a pool of connections, and yield the function that sends one request to the target."""
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),  # Each attempt has a jar of its own.
            timeout=aiohttp.ClientTimeout(),
            trust_env=True,
        ) as client:
            yield partial(self._send, client)

    async def _send(self, client: aiohttp.ClientSession, request: TargetRequest) -> Returned:
        try:
            return await self._exchange(client, request)
        except StepError as error:  # It is logged, and may quote the session's id or cookie.
            error.args = (Scrubber(request.session.secrets).text(str(error)),)
            raise
        except aiohttp.ClientSSLError as error:  # Some of these are a ValueError too.
            raise unreachable("the target", error) from None
        except ValueError as error:
            raise StepError(f"no reply from the target: {error}") from None
        except aiohttp.ClientPayloadError:
            raise StepError("the target's reply was cut off before its end", transient=True) from None
        except aiohttp.ClientError as error:
            raise unreachable("the target", error) from None

    async def _exchange(self, client: aiohttp.ClientSession, request: TargetRequest) -> Returned:
        session = request.session
        method, url, headers, payload = self.build(request)
        add_cookies(headers, url, session)
        if request.trace.traceparent:
            headers = {name: value for name, value in headers.items() if name.lower() != "traceparent"}
            headers["traceparent"] = request.trace.traceparent
        started = time.perf_counter()
        # A redirect would take the headers, and their keys, to another address.
        async with client.request(method, url, headers=headers, allow_redirects=False, **payload) as response:
            issued = response.headers.get(self._id_header) if self._id_header else None
            session.keep_secret(issued)
            note_secret_cookies(response, session)
            reply = _reply(response, started)
            if response.status >= 300:
                raise await self._refusal(response, reply)
            returned = await self._reader.read(reply, request)
        # Only now: the session of a try that broke may already hold its message.
        session.keep_id(issued)
        keep_cookies(response, session)
        return returned

    async def _refusal(self, response: aiohttp.ClientResponse, reply: Reply) -> StepError:
        text = b"".join([part.content async for part in reply.parts]).decode(errors="replace")
        body: Any = response.headers.get("location") or text
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
        refusal = http_error(response.status, response.headers, error_text(body), text)
        return as_setup_error(refusal, "the target", is_model=self._is_model)


def _reply(response: aiohttp.ClientResponse, started: float) -> Reply:
    parts = (Part(elapsed_ms(started), content) async for content in within_limit(response.content.iter_any()))
    is_chunked = "chunked" in response.headers.get("transfer-encoding", "").lower()
    is_framed = is_chunked or response.content_length is not None
    return Reply(parts, response.content_type, response.charset or "utf-8", is_framed, is_chunked)
