"""Read what servers reply, and fetch files."""

import http.client
import json
import re
import urllib.request
from typing import Any, TypeVar

from holodeck.errors import StepError

Content = TypeVar("Content", bytes, bytearray)
MAX_REPLY_BYTES = 64 * 1024**2


def check_size(content: Content) -> Content:
    if len(content) > MAX_REPLY_BYTES:
        raise StepError(f"the reply is larger than {MAX_REPLY_BYTES // 1024**2} MB")
    return content


def read_json(content: Content) -> Any:
    try:
        return json.loads(check_size(content))
    except (ValueError, RecursionError):
        problem = error_text(content.decode(errors="replace"))
        raise StepError(f"the reply is not JSON; check the endpoint. It reads: {problem}", transient=True) from None


def error_text(body: object) -> str:
    if isinstance(body, dict):
        inner = body.get("message") or body.get("error") or body.get("detail")
        code = f" ({body['code']})" if isinstance(body.get("code"), str) else ""
        return error_text(inner) + code if inner else shortened(json.dumps(body))
    text = str(body or "(an empty reply)")
    return shortened(re.sub(r"<[^<>]*>", " ", text) if text.lstrip().startswith("<") else text)


def shortened(text: str) -> str:
    """Cut between words: half of an echoed key could not be scrubbed."""
    text = " ".join(text.split())
    return text if len(text) <= 1000 else f"{text[:1000].rpartition(' ')[0]} …"


def download(url: str, timeout: float, authorization: str | None = None) -> bytes:
    request = urllib.request.Request(url, headers={"User-Agent": "holodeck"})
    if authorization:
        request.add_unredirected_header("Authorization", authorization)
    try:
        with urllib.request.urlopen(request, timeout=timeout) as response:
            content: bytes = check_size(response.read(MAX_REPLY_BYTES + 1))
            if response.length:  # What Content-Length promised and never came.
                raise OSError("the connection ended early")
            return content
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise StepError(f"could not download {url}: {error}") from None
