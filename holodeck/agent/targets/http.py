"""`target: {http: {url, headers, body, response}}`."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import quote

import aiohttp

from holodeck.agent.attachments import with_files
from holodeck.agent.targets.base import TargetRequest
from holodeck.agent.targets.request_body import RequestBody
from holodeck.config.loader import AgentFile
from holodeck.config.problems import nearest
from holodeck.config.schema.target import HttpTarget, ResponsePaths
from holodeck.config.templates import by_plain_name, fill_text, names_in, plain_name, value_at
from holodeck.config.written_json import AS_WRITTEN, written_text
from holodeck.errors import StepError
from holodeck.models.http_errors import as_setup_error, http_error
from holodeck.models.http_replies import error_text, read_json, truncate_message, unreachable, within_limit


class HttpService:
    """An agent behind a URL."""

    source = ""
    """No file of the user's is behind it."""

    def __init__(self, config: HttpTarget, file: AgentFile) -> None:
        self._config = config
        self._file = file
        self._body = RequestBody(config, file.source.find(("target", "http", "body")).value)
        self.takes = {plain_name(name) for name in names_in([config.url, config.headers, self._body.template])}

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[Callable[[TargetRequest], Awaitable[Any]]]:
        """Open a session, and yield the function that sends one request to the target."""
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),  # A session cookie would carry one case into the next.
            timeout=aiohttp.ClientTimeout(),
            trust_env=True,
        ) as session:
            yield partial(self._send, session)

    async def _send(self, session: aiohttp.ClientSession, request: TargetRequest) -> Any:
        config = self._config
        message = with_files(request.input, request.files)
        if message.images:
            raise StepError("the case has an image, which an HTTP target cannot be sent")
        values = {
            "input": message.text,
            "prompt": request.prompt,
            "history": request.history,
            "conversation_id": request.conversation_id,
            "model": self._file.agent.model_name,
        }
        own = by_plain_name(request.vars)
        # A data set's column `prompt` is its input, and must not take the place of the instructions.
        values |= {name: value for name, value in own.items() if name != "input" and value != request.input}
        values = own | values
        url = fill_text(config.url, values, partial(quote, safe=""))
        headers = {name: fill_text(value, values) for name, value in (config.headers or {}).items()}
        payload = self._body.payload(values, headers)
        try:
            # A redirect would take the headers, and their keys, to another address.
            async with session.request(
                config.method, url, headers=headers, allow_redirects=False, **payload
            ) as response:
                content = b"".join([part async for part in within_limit(response.content.iter_chunked(1 << 20))])
        except aiohttp.ClientSSLError as error:  # Some of these are a ValueError too.
            raise unreachable("the target", error) from None
        except ValueError as error:
            raise StepError(f"no reply from the target: {error}") from None
        except aiohttp.ClientError as error:
            raise unreachable("the target", error) from None
        if response.status >= 300:
            text = content.decode(errors="replace")
            body: Any = response.headers.get("location") or text
            with suppress(ValueError, RecursionError):
                body = json.loads(body)
            refusal = http_error(response.status, response.headers, error_text(body), text)
            raise as_setup_error(refusal, "the target", is_model=False)
        if config.response is None:
            return content.decode(response.charset or "utf-8", errors="replace")
        paths = config.response
        if isinstance(paths, str):
            paths = ResponsePaths(text=paths)
        return _parts(read_json(content, **AS_WRITTEN), paths)


def _parts(data: Any, paths: ResponsePaths) -> dict[str, Any]:
    """Pick the answer's text, tool calls and other parts out of a JSON reply."""
    parts: dict[str, Any] = {}
    if paths.tool_calls:
        parts["tool_calls"] = []
    for part, path in paths.model_dump(exclude_none=True).items():
        try:
            parts[part] = value_at(data, path)
        except LookupError:  # A service may leave out what it has none of, but a typo must not read as "none".
            meant = _similar_key(data, path)
            if meant:
                raise StepError(f"the target's reply has no {path}. Did you mean {meant!r}?") from None
    text = parts.get("text")
    if text is None:
        raise StepError(
            f"the target's reply has no {paths.text}: {truncate_message(json.dumps(data, ensure_ascii=False))}"
        )
    if not isinstance(text, str):
        parts["text"] = written_text(text) or json.dumps(text, ensure_ascii=False)
    return parts


def _similar_key(data: Any, path: str) -> str | None:
    """Return the key that the last part of a missing path may be a typo of."""
    parent, _, key = path.rpartition(".")
    with suppress(LookupError):
        siblings = value_at(data, parent)
        if isinstance(siblings, dict):
            return nearest(key, siblings, cutoff=0.8)
    return None
