"""A streamed reply. It is scored only if it is decoded, came to its end and reported no error."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from holodeck.agent.targets.paths import WHOLE
from holodeck.agent.targets.reported_usage import usage_if_readable
from holodeck.agent.targets.returned import Returned, read_returned
from holodeck.agent.targets.stream_events import Event, Framing, cut_off
from holodeck.agent.targets.stream_formats import StreamFormat, format_of
from holodeck.agent.targets.stream_paths import items_at, last_at, refuse_unreadable, stream_parts, undecoded
from holodeck.agent.targets.transcript import Transcript
from holodeck.config.schema.target import ResponsePaths, StreamOptions
from holodeck.errors import StepError
from holodeck.models.http_errors import as_setup_error, http_error
from holodeck.models.http_replies import error_text
from holodeck.models.messages import SetupError
from holodeck.runs.results import TokenUsage, ToolInvocation

_DONE = "[DONE]"
_CLOSE = "close"
_USUAL_ENDS = frozenset({"done", "end", "finish", "finished", "complete", "completed", "stop", "close", "message_end"})
_ERRORS = frozenset({"error", "failed", "abort", "exception", "run_error", "response.failed", "response.error"})


class Stream:
    """The events of one reply."""

    def __init__(self, framing: Framing, paths: ResponsePaths | None, options: StreamOptions) -> None:
        self.events: list[Event] = []
        self._framing = framing
        self._paths = paths
        self._options = options
        self._has_met_its_end = False

    async def receive(self, events: AsyncIterator[Event]) -> None:
        """Take events up to the last. A server may keep the connection open after it. Raises StepError."""
        end = None if self._options.end == _CLOSE else self._options.end
        is_plain_text = self._paths is not None and self._paths.text == WHOLE
        may_be_in_the_answer = is_plain_text and end is not None and end.isalpha()
        last_data = (_DONE,) if may_be_in_the_answer else (_DONE, end)
        async for event in events:
            _refuse_error(event)
            if event.text.strip() in last_data:
                self._has_met_its_end = end in (None, event.text.strip())
                break
            self.events.append(event)
            if end and event.is_marked(end):
                self._has_met_its_end = True
                return
        if may_be_in_the_answer and self.events and self.events[-1].text == end:
            self.events.pop()
            self._has_met_its_end = True

    def returned(self, asked: str, *, is_framed: bool) -> Returned:
        """Return the answer. `is_framed` says that a lost connection would have been told from the reply's end."""
        known = format_of(self.events)
        if not known and not self._paths:
            unless = " (unless you set stream: false)" if self._framing == "lines" else ""
            raise undecoded(self.events, f"the target's reply is a stream, which is not scored as it is{unless}")
        self._refuse_torn_end()
        if not self._paths or self._paths.text != WHOLE:
            refuse_unreadable(self.events)
        transcript = Transcript()
        first_token_ms = self._read(known, transcript) if known else None
        self._refuse_unfinished(known, transcript, is_framed=is_framed)
        if self._paths:
            return read_returned(stream_parts(self.events, self._paths, self._options), asked)
        assert known
        returned = read_returned({"messages": transcript.messages(), "first_token_ms": first_token_ms}, asked)
        if not returned.text and not returned.events and returned.stop == "done":
            raise undecoded(self.events, f"the target's stream has no text where {known.name} format has it")
        returned.usage = _total_usage(transcript)
        returned.reports_calls = known.reports_every_call or bool(returned.tool_calls)
        return returned

    def calls_so_far(self, asked: str) -> list[ToolInvocation]:
        """Return the tool calls that a stream reported before it broke."""
        given: dict[str, Any] = {"text": ""}
        known = format_of(self.events)
        with suppress(StepError):
            if self._paths and self._paths.tool_calls:
                given["tool_calls"] = items_at(self.events, self._paths.tool_calls, self._options)
            elif self._paths and self._paths.messages:
                given["messages"] = last_at(self.events, self._paths.messages)
            elif known:
                transcript = Transcript()
                with suppress(StepError):
                    self._read(known, transcript)
                given["messages"] = transcript.messages()
            return read_returned(given, asked).tool_calls
        return []

    def _read(self, known: StreamFormat, transcript: Transcript) -> int | None:
        """Returns when the first text came."""
        first_token_ms = None
        for event in self.events:
            try:
                known.read(event, transcript)
            except (LookupError, TypeError, AttributeError):
                if self._paths:  # The service only borrows some of that format's names.
                    continue
                raise undecoded([event], f"an event of the target's stream is not in {known.name} format") from None
            if first_token_ms is None and transcript.has_text:
                first_token_ms = event.ms
        return first_token_ms

    def _refuse_torn_end(self) -> None:
        if self.events and not self._has_met_its_end:
            last = self.events[-1]
            if not last.is_terminated and last.value is None:
                raise cut_off("in the middle of an event")

    def _refuse_unfinished(self, known: StreamFormat | None, transcript: Transcript, *, is_framed: bool) -> None:
        end = self._options.end
        if self._has_met_its_end or end == _CLOSE:
            return
        if end:
            raise cut_off(f"before {end}")
        if known and not transcript.is_finished:
            raise cut_off(f"before the event that ends {known.name} format")
        if known or not self.events:
            return
        last = self.events[-1]
        if last.data.get("done") is False:
            raise cut_off("while its last event said that it was not done")
        if not any(last.is_marked(name) for name in _USUAL_ENDS):
            refuse_unsure_end(self._options, is_framed=is_framed)


def _total_usage(transcript: Transcript) -> TokenUsage | None:
    """A service that counts only once gives the total of all its replies."""
    given = [usage for usage in (*transcript.earlier_usages, transcript.usage) if usage]
    return TokenUsage.total([usage_if_readable(usage) for usage in given])


def refuse_unsure_end(options: StreamOptions, *, is_framed: bool) -> None:
    """Raise StepError for a stream with no last event, if it cannot be told from one that lost its connection."""
    if not is_framed and options.end != _CLOSE:
        raise SetupError(
            "the target's stream ended only as its connection closed, so it may have been cut off. Name its last "
            "event, as in stream: {end: done}, or accept any end with stream: {end: close}"
        )


def is_about_a_tool(event: Event) -> bool:
    """Return whether an event is named like a tool's call or result."""
    return any("tool" in name.lower() for name in event.names)


def _refuse_error(event: Event) -> None:
    """A tool's error is not the stream's: the agent may recover from it."""
    data = event.data
    names = {name.lower() for name in event.names}
    if is_about_a_tool(event):
        return
    if not data.get("error") and _ERRORS.isdisjoint({*names, str(data.get("status")).lower()}):
        return
    body = data.get("errorText") or _nested_error(data) or event.value or event.text
    message = f"the target's stream reported an error: {error_text(body)}"
    status = _status_in(data.get("error")) or _status_in(data)
    if status:
        raise as_setup_error(http_error(status, {}, message, event.text), "the target", is_model=False)
    raise StepError(message)


def _nested_error(data: dict[str, Any]) -> Any:
    response = data.get("response")
    return data.get("error") or (isinstance(response, dict) and response.get("error"))


def _status_in(error: Any) -> int | None:
    """Once a stream has begun, a rate limit or an outage can only be told this way."""
    if not isinstance(error, dict):
        return None
    codes = (error.get(name) for name in ("code", "status", "status_code"))
    return next((code for code in codes if isinstance(code, int) and 400 <= code < 600), None)
