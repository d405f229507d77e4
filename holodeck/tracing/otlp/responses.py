"""The bodies of the replies to an OTLP export request."""

import json

from holodeck.tracing.otlp.decoding import JSON


def export_response(media_type: str, rejected: int, reason: str) -> bytes:
    """Return an `ExportTraceServiceResponse`."""
    if media_type == JSON:
        partly = {"partialSuccess": {"rejectedSpans": str(rejected), "errorMessage": reason}}
        return json.dumps(partly if rejected else {}).encode()
    if not rejected:
        return b""
    return _field(1, b"\x08" + _varint(rejected) + _field(2, reason.encode()))


def error_response(media_type: str, message: str) -> bytes:
    """Return a `google.rpc.Status`. Written by hand, since it may have to say that protobuf is not installed."""
    if media_type == JSON:
        return json.dumps({"message": message}).encode()
    return _field(2, message.encode())


def _field(number: int, content: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(number: int) -> bytes:
    written = bytearray()
    while number > 0x7F:
        written.append(number & 0x7F | 0x80)
        number >>= 7
    written.append(number)
    return bytes(written)
