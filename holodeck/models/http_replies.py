"""Read what servers reply, within limits, and quote it in an error."""

import json
import re
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

from holodeck.errors import StepError
from holodeck.models.messages import SetupError
from holodeck.runs.nesting import nests_too_deeply

MAX_REPLY_BYTES = 64 * 1024**2
MAX_REPLY_DEPTH = 128
_TOO_DEEP = f"the reply nests more than {MAX_REPLY_DEPTH} levels deep"
_QUOTED_CHARACTERS = 100_000
"""How much of an error page is searched for its words."""


def check_size(size: int) -> None:
    """Raise StepError if a reply of this many bytes is too large to read."""
    if size > MAX_REPLY_BYTES:
        raise StepError(f"the reply is larger than {MAX_REPLY_BYTES // 1024**2} MB, which is the limit")


async def within_limit(parts: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """Yield the parts of a body, and raise StepError once it is too large.

    Counted as it comes and after it is unpacked, since a reply need not end, or be as small as it was sent.
    """
    size = 0
    async for part in parts:
        size += len(part)
        check_size(size)
        yield part


def read_json(content: bytes, advice: str = "check the endpoint", **hooks: Any) -> Any:
    """Parse a body leniently, with `json.loads`'s hooks. Raises StepError if it is not JSON or nests too deeply.

    A server may cut a character in half or leave a control character unescaped, and the answer still stands.
    """
    text = content.decode("utf-8-sig", errors="replace")
    try:
        data = json.loads(text, strict=False, **hooks)
    except ValueError:
        problem = f"the reply is not JSON; {advice}. It reads: {error_text(text)}"
        raise StepError(problem, transient=True) from None
    except RecursionError:
        raise StepError(_TOO_DEEP) from None
    if text.count("[") + text.count("{") > MAX_REPLY_DEPTH and nests_too_deeply(data, MAX_REPLY_DEPTH):
        raise StepError(_TOO_DEEP)
    return data


def unreachable(who: str, cause: BaseException) -> StepError:
    """Build the error for a server that gave no reply, with advice if the setup is at fault."""
    import aiohttp

    error = StepError(
        f"no reply from {who}: {truncate_message(str(cause)) or 'the connection was lost'}", transient=True
    )
    causes = (cause, cause.__cause__)
    if any(isinstance(each, aiohttp.ClientConnectorCertificateError) for each in causes):
        advice = "If your own authority or proxy signed it, set SSL_CERT_FILE to that authority's PEM file"
        return SetupError(f"{error}. {advice}")
    if any(isinstance(each, aiohttp.ClientConnectorError) for each in causes):
        return SetupError.of(error, "Check the address, and that the server is running.")
    return error


def error_text(body: object) -> str:
    """Return the readable message in an error's body, whether that is JSON, HTML or plain text."""
    if nests_too_deeply(body):
        return "(a reply that nests too deeply to quote)"
    if isinstance(body, list) and len(body) == 1:  # Google wraps its errors so.
        return error_text(body[0])
    if isinstance(body, dict):
        inner = body.get("message") or body.get("error") or body.get("detail")
        if not inner:
            return truncate_message(json.dumps(body))
        if isinstance(body.get("code"), str):
            return f"{error_text(inner)} ({body['code']})"
        return error_text(inner)
    text = _truncate(str(body or "(an empty reply)"), _QUOTED_CHARACTERS)
    if text.lstrip().startswith("<"):
        text = re.sub(r"(?is)<(script|style)\b.*?(</\1>|$)|<[^<>]*>", " ", text)
    return truncate_message(text)


def _truncate(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    whole_words = text[:limit].rpartition(" ")[0]
    return f"{whole_words} …"


def truncate_message(text: str) -> str:
    """Collapse whitespace and truncate the text for an error message.

    Cut between words: half of an echoed key could not be redacted.
    """
    words = _truncate(text, _QUOTED_CHARACTERS).split()
    return _truncate(" ".join(words), 1000)
