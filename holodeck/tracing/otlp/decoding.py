"""From the body of an OTLP export request to spans whose attributes are plain JSON data."""

import base64
import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from holodeck.raw_spans import RawSpan
from holodeck.tracing.otel import NANOSECONDS, note_outcome

JSON = "application/json"
PROTOBUF = "application/x-protobuf"
MAX_DEPTH = 20
"""Of the lists and maps within one attribute."""

_CLIENT = (3, "SPAN_KIND_CLIENT")
_ERROR = (2, "STATUS_CODE_ERROR")
_REQUEST_ATTRIBUTES = ("http.request.method", "http.method", "rpc.system", "rpc.system.name")
_MALFORMED = (ValueError, TypeError, AttributeError, KeyError, OverflowError, RecursionError)
_HEX = re.compile(r"[0-9a-f]*")
_SURROGATE = re.compile("[\ud800-\udfff]")


class MalformedError(Exception):
    """A body is no export request. The message never quotes it."""


@dataclass(slots=True)
class WireSpan:
    """A span as it came, with the times of its sender's clock."""

    raw: RawSpan
    trace_id: str
    sender: str
    """The same for all spans of one process."""
    is_request: bool
    """Whether it is a call to another service, which may report spans of its own."""
    lost_attributes: bool
    service: str = ""

    @property
    def parent(self) -> str | None:
        """The id of its parent."""
        return self.raw.parents[0]


def decode(content: bytes, media_type: str) -> list[WireSpan]:
    """Return the spans of a request. Raises MalformedError, or ImportError if protobuf is not installed."""
    try:
        if media_type == JSON:
            return list(_spans(json.loads(content.decode(errors="replace")), _hex_id))
        return list(_spans(_from_protobuf(content), _base64_id))
    except _MALFORMED:
        raise MalformedError(f"it is not an OTLP export request in {media_type}, or nests too deeply") from None


def decode_saved(request: Any) -> list[WireSpan]:
    """Return the spans of a request that was saved as JSON. Raises MalformedError."""
    try:
        return list(_spans(request, _saved_id))
    except _MALFORMED:
        raise MalformedError("it is not an OTLP export request, or nests too deeply") from None


def _saved_id(written: str) -> str:
    """Protobuf's own JSON has ids in base64, where OTLP's has them in hex."""
    return _base64_id(written) if written.endswith("=") else _hex_id(written)


def _from_protobuf(content: bytes) -> dict[str, Any]:
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        request: dict[str, Any] = MessageToDict(ExportTraceServiceRequest.FromString(content))
    except DecodeError:
        raise ValueError from None
    return request


def _hex_id(written: str) -> str:
    if not _HEX.fullmatch(written.lower()):
        raise ValueError
    return written.lower()


def _base64_id(written: str) -> str:
    return base64.b64decode(written).hex()


def _spans(request: Any, read_id: Callable[[str], str]) -> Iterator[WireSpan]:
    for of_resource in request.get("resourceSpans") or ():
        resource = _attributes(of_resource.get("resource") or {})
        sender = repr(resource)
        service = _text(resource.get("service.name"))
        for of_scope in of_resource.get("scopeSpans") or ():
            scope = _text((of_scope.get("scope") or {}).get("name"))
            for span in of_scope.get("spans") or ():
                raw = _raw_span(span, scope, read_id)
                is_request = span.get("kind") in _CLIENT and any(name in raw.attributes for name in _REQUEST_ATTRIBUTES)
                lost_attributes = bool(int(span.get("droppedAttributesCount") or 0))
                yield WireSpan(raw, read_id(span["traceId"]), sender, is_request, lost_attributes, service)


def _raw_span(span: Any, scope: str, read_id: Callable[[str], str]) -> RawSpan:
    parent = read_id(span.get("parentSpanId") or "")
    parents = (parent if parent.strip("0") else None,)
    start = _seconds(span.get("startTimeUnixNano"))
    end = _seconds(span.get("endTimeUnixNano"))
    raw = RawSpan(read_id(span["spanId"]), parents, _text(span.get("name")), scope, start, end, _attributes(span))
    status = span.get("status") or {}
    raised = [_attributes(event) for event in span.get("events") or () if event.get("name") == "exception"]
    note_outcome(raw, raised, _text(status.get("message")), has_failed=status.get("code") in _ERROR)
    return raw


def _seconds(nanoseconds: Any) -> float:
    """0 for a time that cannot be one."""
    number = float(nanoseconds or 0)
    return number / NANOSECONDS if 0 < number < 2**63 else 0


def _attributes(owner: Any) -> dict[str, Any]:
    return _map(owner.get("attributes"), 0)


def _map(pairs: Any, depth: int) -> dict[str, Any]:
    return {_text(pair.get("key")): _value(pair.get("value") or {}, depth) for pair in pairs or ()}


def _value(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        return "(left out: it nests too deeply)"
    match value:
        case {"stringValue": str(text)} | {"bytesValue": str(text)}:  # Bytes stay in base64.
            return _text(text)
        case {"boolValue": bool(flag)}:
            return flag
        case {"intValue": str(number) | int(number) | float(number)}:
            return _integer(number)
        case {"doubleValue": str(number) | int(number) | float(number)}:
            return _real(number)
        case {"arrayValue": dict(array)}:
            return [_value(item, depth + 1) for item in array.get("values") or ()]
        case {"kvlistValue": dict(pairs)}:
            return _map(pairs.get("values"), depth + 1)
    return None


def _integer(written: str | float) -> int | str:
    """As text if it does not fit in 64 bits."""
    try:
        number = int(written)
    except (ValueError, OverflowError):
        return _text(written)
    return number if -(2**63) <= number < 2**63 else str(written)


def _real(written: str | float) -> float | str:
    """As text if JSON has no such number."""
    number = float(str(written))
    return number if math.isfinite(number) else str(number)


def _text(written: object) -> str:
    """An exporter that cuts a text short may leave half a character, which UTF-8 cannot hold."""
    text = str(written or "")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
