"""From the bytes of a reply to its events: server-sent events, or a line of JSON each."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from holodeck.config.written_json import AS_WRITTEN
from holodeck.errors import StepError
from holodeck.models.http_replies import read_json, truncate_message

Framing = Literal["events", "lines"]

_JSON_LINES_TYPE = re.compile(r"ndjson|jsonl|json-seq|stream\+json")
_FIELDS = ("data", "event", "id", "retry", "")
"""A comment's name is empty."""
_A_FIELD = re.compile(rf"[\r\n](?:{'|'.join(_FIELDS)}):".encode())
_LONGEST_FIELD = len("\nevent:")
_EVENT_FIELDS = re.compile(
    rb"\s*+(?:(?:event|id|retry|):[^\n]*+\s++)*+data:(?: ?\{|[^\n]*+\n(?:\r?\n|data:|event:|id:))"
)
_PREFIXED_LINES = re.compile(rb'f:\{"messageId"|[03]:".*"\n|[289]:[\[{]["{]')
"""The data stream of Vercel's AI SDK before version 5."""
_PREFIX = re.compile(r"([0-9a-z]):(?=[\"\[{])")
_TWO_OBJECTS = re.compile(rb"\}\s*+\{")
_QUOTED_LINES = re.compile(rb'(?:"(?:[^"\\\n]|\\.)*+"\r?\n){2,}+')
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

    def is_marked(self, name: str) -> bool:
        """Return whether it has this name, or a key of this name that is true."""
        return name in self.names or self.data.get(name) is True


def declared_framing(content_type: str) -> Framing | None:
    """Return the kind of stream that a content type stands for."""
    if content_type == "text/event-stream":
        return "events"
    if _JSON_LINES_TYPE.search(content_type):
        return "lines"
    return None


def apparent_framing(content: bytes, *, came_in_pieces: bool = False) -> Framing | None:
    """Return the kind of stream that a reply is by its looks. Many are sent as plain text or as JSON.

    Lines that are each a JSON string could be a list of quotations, so they count only if the reply `came_in_pieces`.
    """
    content = content.removeprefix(BOM_UTF8)
    if _EVENT_FIELDS.match(content):
        return "events"
    if _PREFIXED_LINES.match(content) or (came_in_pieces and _QUOTED_LINES.fullmatch(content)):
        return "lines"
    if content.lstrip().startswith(b"{") and _TWO_OBJECTS.search(content):
        text = content.decode(errors="replace").lstrip()
        with suppress(ValueError, RecursionError):
            _, end = _DECODER.raw_decode(text)
            if text[end:].lstrip().startswith("{"):
                return "lines"
    return None


async def framing_of_events(parts: AsyncIterator[Part], seen: list[Part]) -> Framing | None:
    """Return what a reply is that calls itself server-sent events. Many are JSON lines or plain text.

    The parts that it takes to tell are added to `seen`.
    """
    tail = b"\n"
    has_begun = False
    async for part in parts:
        seen.append(part)
        tail = (tail[-_LONGEST_FIELD:] + part.content).replace(BOM_UTF8, b"")
        if not has_begun and tail.lstrip().startswith(b"{"):
            return "lines"
        if _A_FIELD.search(tail):
            return "events"
        has_begun = has_begun or bool(tail.strip())
    return None if has_begun else "events"


def events_in(parts: AsyncIterator[Part], framing: Framing) -> AsyncIterator[Event]:
    """Yield each event as soon as it is whole. Raises StepError."""
    if framing == "events":
        return _server_sent_events(parts)
    return (_json_line(line) async for line in _lines(parts) if line.text.strip())


class _Line(NamedTuple):
    ms: int
    text: str
    is_terminated: bool


async def _server_sent_events(parts: AsyncIterator[Part]) -> AsyncIterator[Event]:
    """A browser skips a line that is no field. Here it is refused, since it may be an error or part of the answer."""
    data: list[str] = []
    label = ""
    line = _Line(0, "", is_terminated=True)
    async for line in _lines(parts):
        name, _, value = line.text.partition(":")
        value = value.removeprefix(" ")
        if not line.text:
            if label or data not in ([], [""]):
                yield Event(line.ms, "\n".join(data), label, is_terminated=True)
            data, label = [], ""
        elif name == "data":
            data.append(value)
        elif name == "event":
            label = "" if value == "message" else value
        elif name.strip() not in _FIELDS:
            raise _stray(line)
    if label or any(data):  # Many servers leave out the last blank line.
        yield Event(line.ms, "\n".join(data), label, line.is_terminated)


def _stray(line: _Line) -> StepError:
    if not line.is_terminated and any(field.startswith(line.text) for field in _FIELDS):
        return cut_off("in the middle of an event")
    return StepError(
        f"a line of the target's stream is in no event: {truncate_message(line.text)}. "
        'Each line of a chunk\'s text must begin with "data: "'
    )


def cut_off(where: str) -> StepError:
    """Return the error for a stream that did not come to its end."""
    return StepError(f"the target's stream was cut off {where}", transient=True)


async def _lines(parts: AsyncIterator[Part]) -> AsyncIterator[_Line]:
    pending = bytearray()
    ms = 0
    follows_a_return = False
    async for ms, content in parts:
        rest = content.removeprefix(b"\n") if follows_a_return else content
        follows_a_return = content.endswith(b"\r")
        for piece in rest.splitlines(keepends=True):
            pending += piece
            if piece.endswith((b"\n", b"\r")):
                yield _Line(ms, pending.decode("utf-8-sig", "replace").rstrip("\r\n"), is_terminated=True)
                pending.clear()
    if pending:
        yield _Line(ms, pending.decode("utf-8-sig", "replace"), is_terminated=False)


def _json_line(line: _Line) -> Event:
    text = line.text.strip()
    prefix = _PREFIX.match(text)
    if prefix:
        return Event(line.ms, text[prefix.end() :], prefix[1], line.is_terminated)
    return Event(line.ms, text, "", line.is_terminated)
