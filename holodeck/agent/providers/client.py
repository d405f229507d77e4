"""JSON through a provider's own SDK. The OpenAI and Anthropic SDKs have the same shape here."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, TypeVar

from holodeck.agent.retries import http_error
from holodeck.agent.web import error_text, read_json, shortened
from holodeck.errors import StepError

T = TypeVar("T")


@dataclass(frozen=True)
class Client:
    library: ModuleType
    sdk: Any
    headers: dict[str, Any] = field(default_factory=dict, repr=False)
    token: Callable[[], Awaitable[str]] | None = None
    """For credentials that expire."""

    async def post(self, path: str, body: dict[str, Any], read: Callable[[Any], T]) -> T:
        """`post` skips the SDK's conversion of request and reply types, which costs more than the call itself."""
        headers = self.headers | ({"Authorization": f"Bearer {await self.token()}"} if self.token else {})
        try:
            try:
                content = await self.sdk.post(path, body=body, cast_to=bytes, options={"headers": headers})
            except UnicodeEncodeError:  # An earlier reply, or a tool's result, held half a surrogate pair.
                body = json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace"))
                content = await self.sdk.post(path, body=body, cast_to=bytes, options={"headers": headers})
        except self.library.APIStatusError as error:
            raise http_error(error.status_code, error.response.headers, error_text(error.body)) from None
        except self.library.APIConnectionError as error:
            cause = str(error.__cause__ or "") or "the connection was lost"
            raise StepError(f"no reply from {self.sdk.base_url}: {cause}", transient=True) from None
        data = read_json(content)
        try:
            if data.get("error"):  # Some gateways report an outage with status 200.
                raise StepError(error_text(data), transient=True)
            return read(data)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise StepError(f"the reply holds no answer: {shortened(json.dumps(data))}", transient=True) from None
