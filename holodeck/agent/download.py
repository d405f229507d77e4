"""Fetch an attached file, or a search tool's source."""

import http.client
import urllib.request

from holodeck.errors import StepError
from holodeck.models.http_replies import MAX_REPLY_BYTES, check_size


def download(url: str, timeout: float, authorization: str | None = None) -> bytes:
    """Return the content at a URL. Raises StepError. `authorization` is not sent on after a redirect."""
    request = urllib.request.Request(url, headers={"User-Agent": "holodeck"})
    if authorization:
        request.add_unredirected_header("Authorization", authorization)
    try:
        with urllib.request.urlopen(request, timeout=timeout) as response:
            content: bytes = response.read(MAX_REPLY_BYTES + 1)
            check_size(len(content))
            if response.length:  # What Content-Length promised and never came.
                raise OSError("the connection ended early")
            return content
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise StepError(f"could not download {url}: {error}") from None
