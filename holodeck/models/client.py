"""Send JSON to a model's server, and read the JSON that it replies."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from holodeck.errors import StepError
from holodeck.models.http_errors import as_setup_error, http_error
from holodeck.models.http_replies import error_text, read_json, truncate_message
from holodeck.redaction.scrubber import Scrubber

if TYPE_CHECKING:
    from yarl import URL

T = TypeVar("T")


class Client(ABC):
    """One account on one server."""

    platform: str | None = None
    """The cloud that serves Anthropic's models, such as bedrock."""

    def __init__(self, base_url: "URL", key: str | None) -> None:
        self.base_url = base_url
        self._key = key

    @property
    def host(self) -> str:
        return self.base_url.host or ""

    @property
    def account(self) -> tuple[str, object]:
        """What a rate limit applies to."""
        return str(self.base_url), self._key

    async def post(
        self, path: str, body: dict[str, Any] | None, read: Callable[[Any], T], headers: dict[str, str] | None = None
    ) -> T:
        """Send `body` and return what `read` makes of the JSON reply. With no body, it is a GET."""
        who = "the server"
        if body:  # Read now, since Bedrock and Vertex take the name out.
            who = f"the model {body['model']}"
        try:
            try:
                content = await self._send(path, body, headers or {})
            except UnicodeEncodeError:  # An earlier reply, or a tool's result, held half a surrogate pair.
                content = await self._send(path, Scrubber().scrub(body), headers or {})
            return _read(read_json(content), read)
        except StepError as error:
            raise as_setup_error(error, who) from None

    @abstractmethod
    async def close(self) -> None:
        """Close its connections."""

    @abstractmethod
    async def _send(self, path: str, body: dict[str, Any] | None, headers: Mapping[str, str]) -> bytes:
        """Return the body of a successful reply. Raises StepError."""


def _read(data: Any, read: Callable[[Any], T]) -> T:
    try:
        error = data.get("error")
        if error:  # Gateways report an outage with status 200, and so does a failed response.
            code = error.get("code") if isinstance(error, dict) else None
            if code == "rate_limit_exceeded":
                code = 429
            if isinstance(code, int) and 400 <= code < 600:
                raise http_error(code, {}, error_text(data), json.dumps(error))
            raise StepError(error_text(data), transient=True)
        return read(data)
    except (LookupError, TypeError, AttributeError, ValueError):
        raise StepError(f"the reply holds no answer: {truncate_message(json.dumps(data))}", transient=True) from None
