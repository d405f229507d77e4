"""JSON through a provider's own SDK. The OpenAI and Anthropic SDKs have the same shape here."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType
from typing import Any, TypeVar

from holodeck.errors import StepError, describe
from holodeck.models.http_errors import as_setup_error, http_error
from holodeck.models.http_replies import error_text, read_json, truncate_message, unreachable, within_limit
from holodeck.models.messages import FatalError
from holodeck.redaction.scrubber import Scrubber

T = TypeVar("T")

_KEY_HEADERS = ("api-key", "x-api-key", "x-amz-security-token")
_SIGN_IN_ADVICE = {
    "bedrock": "Sign in with `aws sso login`, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
    "vertex": "Sign in with `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS.",
}


def http_client(library: ModuleType, **options: Any) -> Any:
    """Build the SDK's HTTP client, with a limit on reply size and no keys sent on across a redirect."""
    return library.DefaultAioHttpClient(event_hooks={"response": [_guard]}, **options)


async def _guard(response: Any) -> None:
    """Called with each response before its body is read. Left alone, the SDKs read a body of any size."""

    def limited(*args: Any, **named: Any) -> AsyncIterator[bytes]:
        del response.aiter_bytes  # Or the response would hold itself, and its body would outlive its use.
        return within_limit(response.aiter_bytes(*args, **named))

    response.aiter_bytes = limited
    if response.has_redirect_location and response.url.join(response.headers["location"]).origin != response.url.origin:
        for name in _KEY_HEADERS:  # HTTPX withholds only Authorization from the other server.
            response.request.headers.pop(name, None)


@dataclass(frozen=True)
class Client:
    """A configured SDK client, which sends and receives plain JSON."""

    library: ModuleType
    sdk: Any
    headers: dict[str, Any] = field(default_factory=dict, repr=False)
    token: Callable[[], Awaitable[str]] | None = None
    """For credentials that expire."""
    platform: str | None = None
    """The cloud that serves Anthropic's models, such as bedrock."""

    @property
    def account(self) -> tuple[str, object]:
        """What a rate limit applies to."""
        return str(self.sdk.base_url), getattr(self.sdk, "api_key", None) or getattr(self.sdk, "auth_token", None)

    async def post(
        self, path: str, body: dict[str, Any] | None, read: Callable[[Any], T], headers: dict[str, str] | None = None
    ) -> T:
        """Send `body` and return what `read` makes of the JSON reply. With no body, it is a GET."""
        who = "the server"
        if body:  # Read now, since Bedrock and Vertex take the name out.
            who = f"the model {body['model']}"
        try:
            content = await self._send(path, body, self.headers | (headers or {}))
            return _read(read_json(content), read)
        except StepError as error:
            raise as_setup_error(error, who) from None

    async def _send(self, path: str, body: dict[str, Any] | None, headers: dict[str, Any]) -> bytes:
        """`post` skips the SDK's conversion of request and reply types, which costs more than the call itself."""
        import aiohttp

        if self.token:
            headers["Authorization"] = f"Bearer {await self.token()}"
        send = partial(self.sdk.get, path)
        if body:
            send = partial(self.sdk.post, path, body=body)
        send = partial(send, cast_to=bytes, options={"headers": headers})
        try:
            try:
                content: bytes = await send()
            except UnicodeEncodeError:  # An earlier reply, or a tool's result, held half a surrogate pair.
                content = await send(body=Scrubber().scrub(body))
        except self.library.APIStatusError as error:
            response = error.response
            raise http_error(error.status_code, response.headers, error_text(error.body), response.text) from None
        # The OpenAI SDK lets aiohttp's own error through when what answers does not speak HTTP.
        except (self.library.APIConnectionError, aiohttp.ClientError) as error:
            cause: BaseException | None = error
            if isinstance(error, self.library.APIConnectionError):
                cause = error.__cause__
            if isinstance(cause, StepError):  # Ours, which the Anthropic SDK wraps as it does any other.
                raise cause from None
            raise unreachable(str(self.sdk.base_url), cause or error) from None
        except Exception as error:
            # These SDKs look for credentials as they send, and raise their cloud library's errors or a RuntimeError.
            if isinstance(error, StepError) or self.platform not in _SIGN_IN_ADVICE:
                raise
            problem = StepError(f"could not sign in to {self.platform.title()}: {describe(error)}")
            raise FatalError.of(problem, _SIGN_IN_ADVICE[self.platform]) from None
        return content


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
