"""What a service or a program replied, whole or as a stream, read as its target's settings say."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from holodeck.agent.targets.base import TargetRequest
from holodeck.agent.targets.paths import found_at, parts_of
from holodeck.agent.targets.returned import Returned, read_returned
from holodeck.agent.targets.stream_events import (
    Framing,
    Part,
    apparent_framing,
    declared_framing,
    events_in,
    framing_of_events,
)
from holodeck.agent.targets.streams import Stream, is_about_a_tool, refuse_unsure_end
from holodeck.config.schema.target import CommandTarget, HttpTarget, ResponsePaths, StreamOptions
from holodeck.config.written_json import AS_WRITTEN
from holodeck.errors import StepError
from holodeck.models.http_replies import read_json


class Reply(NamedTuple):
    """A reply as it arrives."""

    parts: AsyncIterator[Part]
    content_type: str = ""
    charset: str = "utf-8"
    is_framed: bool = True
    """Whether its end can be told from a lost connection."""
    is_chunked: bool = False


class ReplyReader:
    """Reads the replies of one target."""

    def __init__(self, config: HttpTarget | CommandTarget | None = None) -> None:
        response = config.response if config else None
        self._paths = ResponsePaths(text=response) if isinstance(response, str) else response
        self._advice = "logs go to standard error" if isinstance(config, CommandTarget) else "check the endpoint"
        self._stream = config.stream if config else None
        self._options = self._stream if isinstance(self._stream, StreamOptions) else StreamOptions()
        self._id_path = config.session if config and isinstance(config.session, str) else None

    async def read(self, reply: Reply, request: TargetRequest) -> Returned:
        """Return the answer, and keep any session id that comes with it. Raises StepError."""
        framing = declared_framing(reply.content_type)
        claims_events = framing == "events"
        parts: list[Part] = []
        if claims_events:
            framing = await framing_of_events(reply.parts, parts)
        if framing == "events" or (framing and self._stream is not False):
            return await self._read_stream(reply._replace(parts=replayed(parts, reply.parts)), framing, request)
        try:
            async for part in reply.parts:
                parts.append(part)
        except BaseException:  # A timeout too.
            await self.note_unfinished(parts, request)
            raise
        content = b"".join(part.content for part in parts)
        framing = self._framing_of(content, came_in_pieces=claims_events or reply.is_chunked)
        if framing:
            return await self._read_stream(reply._replace(parts=replayed(parts)), framing, request)
        if claims_events:
            refuse_unsure_end(self._options, is_framed=reply.is_framed)
        returned = self.read_whole(content, reply.charset, request)
        is_text_as_it_comes = claims_events or (reply.is_chunked and reply.content_type == "text/plain")
        if parts and is_text_as_it_comes and not self._paths:
            returned.first_token_ms = parts[0].ms
        return returned

    def _framing_of(self, content: bytes, *, came_in_pieces: bool = False) -> Framing | None:
        if self._stream is False:
            return None
        framing = apparent_framing(content, came_in_pieces=came_in_pieces or bool(self._stream))
        if not framing and self._stream and content.lstrip().startswith(b"{"):  # It may have stopped after one line.
            return "lines"
        return framing

    def read_whole(self, content: bytes, charset: str, request: TargetRequest) -> Returned:
        """Return the answer in a reply that is no stream. Raises StepError."""
        if self._paths:
            data = read_json(content, self._advice, **AS_WRITTEN)
            self._keep_id([data], request)
            return read_returned(parts_of(data, self._paths), request.input)
        if self._id_path:
            with suppress(StepError):
                self._keep_id([read_json(content)], request)
        return read_returned(content.decode(charset, errors="replace"), request.input)

    async def _read_stream(self, reply: Reply, framing: Framing, request: TargetRequest) -> Returned:
        stream = Stream(framing, self._paths, self._options)
        try:
            await stream.receive(events_in(reply.parts, framing))
            returned = stream.returned(request.input, is_framed=reply.is_framed)
        except BaseException:  # A timeout too.
            self._note_broken(stream, request)
            raise
        self._keep_id([event.value for event in stream.events], request)
        return returned

    async def note_unfinished(self, parts: Sequence[Part], request: TargetRequest) -> None:
        """Keep the tool calls in a reply that broke off, if it is a stream."""
        framing = self._framing_of(b"".join(part.content for part in parts))
        if framing:
            stream = Stream(framing, self._paths, self._options)
            with suppress(StepError):
                await stream.receive(events_in(replayed(parts), framing))
            self._note_broken(stream, request)

    def _note_broken(self, stream: Stream, request: TargetRequest) -> None:
        session = request.session
        session.unfinished_calls = stream.calls_so_far(request.input)
        session.broke_after_a_call = bool(session.unfinished_calls) or any(map(is_about_a_tool, stream.events))
        session.keep_secret(self._id_in([event.value for event in stream.events]))

    def _keep_id(self, documents: Sequence[Any], request: TargetRequest) -> None:
        request.session.keep_id(self._id_in(documents))

    def _id_in(self, documents: Sequence[Any]) -> str | int | None:
        if not self._id_path:
            return None
        issued = (found_at(data, self._id_path) for data in reversed(documents))
        return next((value for value in issued if isinstance(value, str | int) and value != ""), None)


async def replayed(parts: Sequence[Part], rest: AsyncIterator[Part] | None = None) -> AsyncIterator[Part]:
    """Yield parts that have already arrived, and then any that are still to come."""
    for part in parts:
        yield part
    if rest:
        async for part in rest:
            yield part
