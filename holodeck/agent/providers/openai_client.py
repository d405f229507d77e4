"""JSON over the OpenAI SDK, for every server that speaks one of OpenAI's formats."""

import json
import os
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import openai

from holodeck.agent.retries import http_error
from holodeck.errors import StepError

T = TypeVar("T")

MAX_REPLY_BYTES = 64 * 1024**2


@dataclass(frozen=True)
class Account:
    base_url: str
    api_key: str | None = field(default=None, repr=False)
    query: dict[str, str] = field(default_factory=dict)
    is_openai: bool = False
    use_proxy: bool = True


class Client:
    def __init__(self, sdk: openai.AsyncOpenAI, account: Account) -> None:
        self._sdk, self._account = sdk, account
        withheld = [] if account.api_key else ["Authorization"]
        if not account.is_openai:  # The SDK takes these from the environment, and they are no other server's business.
            custom = [
                line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
            ]
            withheld += ["OpenAI-Organization", "OpenAI-Project", *filter(None, custom)]
        self._headers: dict[str, Any] = dict.fromkeys(withheld, openai.omit)
        if account.api_key:
            self._headers["Authorization"] = f"Bearer {account.api_key}"

    async def post(self, path: str, body: dict[str, Any], read: Callable[[Any], T]) -> T:
        """`post` skips the SDK's conversion of request and reply types, which costs more than the call itself."""
        try:
            # ASCII JSON, since a model's earlier reply may hold half a surrogate pair.
            content = await self._sdk.post(
                path, content=json.dumps(body).encode(), cast_to=bytes, options={"headers": self._headers}
            )
        except openai.APIStatusError as error:
            raise http_error(error.status_code, error.response.headers, _message(error.body)) from None
        except openai.APIConnectionError as error:
            cause = str(error.__cause__ or "") or "the connection was lost"
            raise StepError(f"no reply from {self._account.base_url}: {cause}", transient=True) from None
        return read_reply(content, read)


def read_reply(content: bytes, read: Callable[[Any], T]) -> T:
    if len(content) > MAX_REPLY_BYTES:
        raise StepError(f"the reply is larger than {MAX_REPLY_BYTES // 1024**2} MB")
    try:
        data = json.loads(content)
    except (ValueError, RecursionError):
        problem = _message(content.decode(errors="replace"))
        raise StepError(f"the reply is not JSON; check the endpoint. It reads: {problem}", transient=True) from None
    try:
        if data.get("error"):  # Some gateways report an outage with status 200.
            raise StepError(_message(data), transient=True)
        return read(data)
    except (LookupError, TypeError, AttributeError, ValueError):
        raise StepError(f"the reply holds no answer: {_shortened(json.dumps(data))}", transient=True) from None


def _message(body: object) -> str:
    if isinstance(body, dict):
        inner = body.get("message") or body.get("error") or body.get("detail")
        return _message(inner) if inner else _shortened(json.dumps(body))
    text = str(body or "(an empty reply)")
    return _shortened(re.sub(r"<[^<>]*>", " ", text) if text.lstrip().startswith("<") else text)


def _shortened(text: str) -> str:
    """Cut between words: half of an echoed key could not be scrubbed."""
    text = " ".join(text.split())
    return text if len(text) <= 1000 else f"{text[:1000].rpartition(' ')[0]} …"


@asynccontextmanager
async def open_client(account: Account) -> AsyncIterator[Client]:
    async with openai.AsyncOpenAI(
        base_url=account.base_url,
        api_key=account.api_key or "unused",  # With none, the SDK would send OPENAI_API_KEY to this server.
        default_query=account.query,
        max_retries=0,
        timeout=None,  # Tries and their time limit are ours, the same for every provider.
        http_client=openai.DefaultAioHttpClient(trust_env=account.use_proxy),
    ) as sdk:
        yield Client(sdk, account)
