"""From the bytes of a reply to its events: server-sent events, or a line of JSON each."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import httpx2

from holodeck.config.written_json import AS_WRITTEN
from holodeck.errors import StepError
from holodeck.models.http_replies import read_json

Framing = Literal["events", "lines"]

_JSON_LINES_TYPE = re.compile(r"ndjson|jsonl|json-seq|stream\+json")
_EVENT_FIELDS = re.compile(rb"\s*+(?:(?:event|id|retry|):[^\n]*+\s++)*+data:(?: ?\{|[^\n]*+\n(?:\r?\n|data:))")
_PREFIXED_LINES = re.compile(rb'f:\{"messageId"|[03]:".*"\n|[289]:[\[{]["{]')
"""The data stream of Vercel's AI SDK before version 5."""
_PREFIX = re.compile(r"([0-9a-z]):(?=[\"\[{])")
_TWO_OBJECTS = re.compile(rb"\}\s*+\{")
_DECODER = json.JSONDecoder(strict=False, parse_int=str)


class Part(NamedTuple):
    """Some bytes of a reply, and how many milliseconds after the request they came."""

    ms: int
    content: bytes


@dataclass(slots=True)
class Event:
    """One event of a stream."""

    ms: int
    text: str
    """Its data as it was written."""
    label: str
    """The name that stands outside its data, if any."""
    is_terminated: bool
    """False if the stream stopped within its line."""
    value: Any = None
    """Its data parsed, if that is a JSON object, list or string."""

    def __post_init__(self) -> None:
        if self.text.lstrip().startswith(("{", "[", '"')):
            with suppress(StepError):
                self.value = read_json(self.text.encode(), **AS_WRITTEN)

    @property
    def data(self) -> dict[str, Any]:
        """Its JSON object, or an empty one."""
        return self.value if isinstance(self.value, dict) else {}

    @property
    def names(self) -> tuple[str, ...]:
        """What it calls itself, outside its data or in it. An event with no name is a `message`."""
        given = (self.label, self.data.get("type"), self.data.get("event"))
        return tuple(dict.fromkeys(name for name in given if name and isinstance(name, str))) or ("message",)


def declared_framing(content_type: str) -> Framing | None:
    """Return the kind of stream that a content type stands for."""
    if content_type == "text/event-stream":
        return "events"
    if _JSON_LINES_TYPE.search(content_type):
        return "lines"
    return None


def apparent_framing(content: bytes) -> Framing | None:
    """Return the kind of stream that a reply is by its looks. Many are sent as plain text or as JSON."""
    if _EVENT_FIELDS.match(content):
        return "events"
    if _PREFIXED_LINES.match(content):
        return "lines"
    if content.lstrip().startswith(b"{") and _TWO_OBJECTS.search(content):
        text = content.decode(errors="replace").lstrip()
        with suppress(ValueError, RecursionError):
            _, end = _DECODER.raw_decode(text)
            if text[end:].lstrip().startswith("{"):
                return "lines"
    return None


def events_in(parts: AsyncIterator[Part], framing: Framing) -> AsyncIterator[Event]:
    """Yield each event as soon as it is whole."""
    if framing == "events":
        return _server_sent_events(parts)
    return _lines(parts)


async def _server_sent_events(parts: AsyncIterator[Part]) -> AsyncIterator[Event]:
    latest = Part(0, b"\n")
    is_terminated = True

    async def contents() -> AsyncIterator[bytes]:
        nonlocal latest, is_terminated
        async for latest in parts:
            yield latest.content
        is_terminated = latest.content.endswith((b"\n", b"\r"))
        yield b"\n\n"  # Many servers leave out the last blank line.

    response = httpx2.Response(
        200,
        headers={"content-type": "text/event-stream; charset=utf-8-sig"},
        content=contents(),
        request=httpx2.Request("GET", "/"),
    )
    async for sent in httpx2.EventSource(response, max_event_size=None):
        label = "" if sent.event == "message" else sent.event
        if sent.data or label:
            yield Event(latest.ms, sent.data, label, is_terminated)


async def _lines(parts: AsyncIterator[Part]) -> AsyncIterator[Event]:
    pending = bytearray()
    ms = 0
    async for ms, content in parts:
        *ended, rest = content.split(b"\n")
        for end in ended:
            pending += end
            if pending.strip():
                yield _line(ms, pending, is_terminated=True)
            pending.clear()
        pending += rest
    if pending.strip():
        yield _line(ms, pending, is_terminated=False)


def _line(ms: int, content: bytearray, *, is_terminated: bool) -> Event:
    text = content.decode("utf-8-sig", errors="replace").strip()
    prefix = _PREFIX.match(text)
    if prefix:
        return Event(ms, text[prefix.end() :], prefix[1], is_terminated)
    return Event(ms, text, "", is_terminated)
