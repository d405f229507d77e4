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
        self.finish_reason: str | None = None
        self.is_finished = False
        self.has_text = False
        self.latest_key: object = None
        self._replies = [_Reply()]
        self._calls: dict[object, _Call] = {}

    def say(self, piece: str | None) -> None:
        """Add a piece of the agent's text."""
        if piece:
            self._open_reply().text.append(piece)
            self.has_text = True

    def new_paragraph(self) -> None:
        """Set what follows apart from the text so far."""
        if self._replies[-1].text and not self._replies[-1].calls:
            self.say("\n\n")

    def think(self, piece: str | None) -> None:
        """Add a piece of its thinking."""
        if piece:
            self._open_reply().thinking.append(piece)

    def _open_reply(self) -> _Reply:
        if self._replies[-1].calls:
            self._replies.append(_Reply())
        return self._replies[-1]

    def call(self, key: object, name: str, arguments: Any = None, call_id: str | None = None) -> None:
        """Begin a tool call. `key` is how later events refer to it."""
        self.latest_key = key
        self._calls[key] = _Call(call_id or str(key), name, arguments)
        self._replies[-1].calls.append(self._calls[key])

    def id_of(self, key: object) -> str | None:
        """Return the id of the latest call with this key, or None if none has begun."""
        return self._calls[key].id if key in self._calls else None

    def add_arguments(self, key: object, piece: Any) -> None:
        """Add a piece of a call's arguments as JSON text, or give them whole as data."""
        if isinstance(piece, str):
            self._calls[key].pieces.append(piece)
        elif piece is not None:
            self._calls[key].arguments = piece

    def result(self, call_id: str, content: Any, *, is_error: bool = False) -> None:
        """Add what a tool gave."""
        message = {"role": "tool", "tool_call_id": call_id, "content": content, "is_error": is_error}
        self._replies[-1].results.append(message)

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
        return messages


def joined(pieces: list[str]) -> str:
    """Join the pieces of a text. A server in JavaScript may have cut one between the halves of an emoji."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
