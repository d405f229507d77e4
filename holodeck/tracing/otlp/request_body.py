"""Read the body of a request to the receiver, within a limit that holds for its unpacked size too."""

import gzip
import io
import zlib
from collections.abc import Iterator
from email.message import Message
from http import HTTPStatus

MAX_BYTES = 64 * 1024**2
_BLOCK = 64 * 1024
_LONGEST_LINE = 1024


class RefusedError(Exception):
    """A request is not taken."""

    def __init__(self, status: HTTPStatus, reason: str, content: bytes = b"") -> None:
        """`content` is as much of the body as was read."""
        super().__init__(reason)
        self.status = status
        self.content = content


def read_body(headers: Message, stream: io.BufferedIOBase) -> bytes:
    """Return the body as it was sent. Raises RefusedError, or OSError if the connection fails."""
    try:
        if "chunked" in headers.get("transfer-encoding", "").lower():
            return _within_limit(_chunks(stream))
        return _within_limit(_blocks(stream, int(headers.get("content-length", 0))))
    except ValueError:
        raise RefusedError(HTTPStatus.BAD_REQUEST, "it does not have the length that it states") from None


def unpacked(headers: Message, content: bytes) -> bytes:
    """Return a body without its compression. Raises RefusedError."""
    encoding = headers.get("content-encoding", "").strip().lower()
    if encoding in ("", "identity", "none"):
        return content
    if encoding != "gzip":
        raise RefusedError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "its compression is not gzip. Use gzip, or none")
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as file:
            return _within_limit(iter(lambda: file.read(_BLOCK), b""))
    except (OSError, EOFError, zlib.error):
        raise RefusedError(HTTPStatus.BAD_REQUEST, "it is not valid gzip") from None


def _within_limit(blocks: Iterator[bytes]) -> bytes:
    content = bytearray()
    for block in blocks:
        content += block
        if len(content) > MAX_BYTES:
            reason = f"it is larger than {MAX_BYTES // 1024**2} MB. Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE"
            raise RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason, bytes(content))
    return bytes(content)


def _blocks(stream: io.BufferedIOBase, length: int) -> Iterator[bytes]:
    if length < 0:
        raise ValueError
    while length:
        block = stream.read(min(length, _BLOCK))
        if not block:
            raise ValueError
        length -= len(block)
        yield block


def _chunks(stream: io.BufferedIOBase) -> Iterator[bytes]:
    while True:
        length = int(stream.readline(_LONGEST_LINE).partition(b";")[0], 16)
        yield from _blocks(stream, length)
        stream.readline(_LONGEST_LINE)
        if not length:
            return
