"""The pieces of a stream, put together into messages in OpenAI's chat format."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class _Call:
    id: str
    name: str
    arguments: Any = None
    """If they came whole."""
    pieces: list[str] = field(default_factory=list)

    def entry(self) -> dict[str, Any]:
        return {"id": self.id, "name": self.name, "arguments": "".join(self.pieces) or self.arguments}


@dataclass
class _Reply:
    text: list[str] = field(default_factory=list)
    thinking: list[str] = field(default_factory=list)
    calls: list[_Call] = field(default_factory=list)
    results: list[dict[str, Any]] = field(default_factory=list)


class Transcript:
    """What an agent said, thought and called in one stream. Text after a tool call begins a new message."""

    def __init__(self) -> None:
        self.usage: dict[str, Any] = {}
        self.earlier_usages: list[dict[str, Any]] = []
        self.finish_reason: str | None = None
        self.is_finished = False
        self.has_text = False
        self.latest_key: object = None
        self._replies = [_Reply()]
        self._reply_id: object = None
        self._calls: dict[object, _Call] = {}
        self._unanswered: set[str] = set()
        self._held: set[str] = set()

    def begin_reply(self, reply_id: object = None) -> None:
        """Note that a model's reply is under way. An agent streams several, each with its own keys and tokens."""
        goes_on = reply_id and reply_id == self._reply_id  # Some servers put a finish reason in every chunk.
        self._reply_id = reply_id
        if self.is_finished and not goes_on:
            self.earlier_usages.append(self.usage)
            self.usage = {}
            self._calls.clear()
        self.is_finished = False

    def say(self, piece: str | None) -> None:
        """Add a piece of the agent's text."""
        if piece:
            self._open_reply().text.append(_text(piece))
            self.has_text = True

    def new_paragraph(self) -> None:
        """Set what follows apart from the text so far."""
        if self._replies[-1].text and not self._replies[-1].calls:
            self.say("\n\n")

    def think(self, piece: str | None) -> None:
        """Add a piece of its thinking."""
        if piece:
            self._open_reply().thinking.append(_text(piece))

    def _open_reply(self) -> _Reply:
        if self._replies[-1].calls:
            self._replies.append(_Reply())
        return self._replies[-1]

    def call(self, key: object, name: str, arguments: Any = None, call_id: str | None = None) -> None:
        """Begin a tool call. `key` is how later events refer to it."""
        self.latest_key = key
        self._calls[key] = _Call(call_id or str(key), name, arguments)
        self._replies[-1].calls.append(self._calls[key])
        self._unanswered.add(self._calls[key].id)

    def id_of(self, key: object) -> str | None:
        """Return the id of the latest call with this key, or None if none has begun."""
        return self._calls[key].id if key in self._calls else None

    def add_arguments(self, key: object, piece: Any) -> None:
        """Add a piece of a call's arguments as JSON text, or give them whole as data."""
        if isinstance(piece, str):
            self._calls[key].pieces.append(piece)
        elif piece is not None:
            self._calls[key].arguments = piece

    def result(self, call_id: str, content: Any, *, is_error: bool = False, ran: bool = True) -> None:
        """Add what a tool gave, or why it did not run."""
        self._replies[-1].results.append(_result(call_id, content, is_error=is_error, ran=ran))
        self._unanswered.discard(call_id)

    def hold(self, call_id: str) -> None:
        """Note that a call waits for approval. It has not run, unless a result follows."""
        self._held.add(call_id)

    def hold_all(self) -> None:
        """Note that the agent has stopped to ask before the calls that have no result."""
        self._held.update(self._unanswered)

    def messages(self) -> list[dict[str, Any]]:
        """Return the messages so far."""
        messages = []
        for reply in self._replies:
            said = {
                "role": "assistant",
                "content": joined(reply.text),
                "thinking": joined(reply.thinking),
                "tool_calls": [call.entry() for call in reply.calls],
                "finish_reason": self.finish_reason,
            }
            messages += [said, *reply.results]
        return messages + [_result(call_id, None, ran=False) for call_id in self._held & self._unanswered]


def _result(call_id: str, content: Any, *, is_error: bool = False, ran: bool) -> dict[str, Any]:
    return {"role": "tool", "tool_call_id": call_id, "content": content, "is_error": is_error, "ran": ran}


def _text(piece: object) -> str:
    if not isinstance(piece, str):
        raise TypeError("a piece of text must be a string")
    return piece


def joined(pieces: list[str]) -> str:
    """Join the pieces of a text. A server in JavaScript may have cut one between the halves of an emoji."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
