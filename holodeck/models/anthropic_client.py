"""A client for Anthropic's models. Its SDK signs the requests for each cloud that serves them."""

from collections.abc import AsyncIterator, Mapping
from functools import partial
from typing import Any

import aiohttp
import anthropic
from yarl import URL

from holodeck.errors import StepError, describe
from holodeck.models.client import Client
from holodeck.models.http_errors import http_error
from holodeck.models.http_replies import error_text, unreachable, within_limit
from holodeck.models.messages import FatalError

_KEY_HEADERS = ("api-key", "x-api-key", "x-amz-security-token")
_SIGN_IN_ADVICE = {
    "bedrock": "Sign in with `aws sso login`, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
    "vertex": "Sign in with `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS.",
}


class AnthropicClient(Client):
    def __init__(self, sdk_class: Any, platform: str, **options: Any) -> None:
        """Retries and timeouts are ours, the same for every provider."""
        http_client = anthropic.DefaultAioHttpClient(event_hooks={"response": [_guard]})
        self._sdk = sdk_class(http_client=http_client, max_retries=0, timeout=None, **options)
        self.platform = platform
        key = getattr(self._sdk, "api_key", None) or getattr(self._sdk, "auth_token", None)
        super().__init__(URL(str(self._sdk.base_url), encoded=True), key)

    async def close(self) -> None:
        await self._sdk.close()

    async def _send(self, path: str, body: dict[str, Any] | None, headers: Mapping[str, str]) -> bytes:
        """`post` skips the SDK's conversion of request and reply types, which costs more than the call itself."""
        send = partial(self._sdk.get, path)
        if body:
            send = partial(self._sdk.post, path, body=body)
        try:
            content: bytes = await send(cast_to=bytes, options={"headers": headers})
        except anthropic.APIStatusError as error:
            response = error.response
            raise http_error(error.status_code, response.headers, error_text(error.body), response.text) from None
        except (anthropic.APIConnectionError, aiohttp.ClientError) as error:
            cause: BaseException | None = error
            if isinstance(error, anthropic.APIConnectionError):
                cause = error.__cause__
            if isinstance(cause, StepError):  # Ours, which the SDK wraps as it does any other.
                raise cause from None
            raise unreachable(str(self.base_url), cause or error) from None
        except Exception as error:
            # The SDK looks for credentials as it sends, and raises its cloud library's errors or a RuntimeError.
            if isinstance(error, StepError | UnicodeEncodeError) or self.platform not in _SIGN_IN_ADVICE:
                raise
            problem = StepError(f"could not sign in to {self.platform.title()}: {describe(error)}")
            raise FatalError.of(problem, _SIGN_IN_ADVICE[self.platform]) from None
        return content


async def _guard(response: Any) -> None:
    """Limit a reply's size, and send no key on across a redirect. Called before each response's body is read."""

    def limited(*args: Any, **named: Any) -> AsyncIterator[bytes]:
        del response.aiter_bytes  # Or the response would hold itself, and its body would outlive its use.
        return within_limit(response.aiter_bytes(*args, **named))

    response.aiter_bytes = limited
    if response.has_redirect_location and response.url.join(response.headers["location"]).origin != response.url.origin:
        for name in _KEY_HEADERS:  # HTTPX withholds only Authorization from the other server.
            response.request.headers.pop(name, None)
