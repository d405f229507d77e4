"""`history`: what was said and done before a case begins."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from holodeck.config.document import Unquoted
from holodeck.config.schema.base import Block, FreeMap, FreeValue, Text

_ROLES = {"developer": "system", "human": "user", "ai": "assistant", "gpt": "assistant"}
_NEEDED = "each message needs a role (system, user, assistant or tool) and text as its content"


class PastCall(Block):
    """A tool call in a case's history. It is not made again, and no check counts it."""

    name: Text
    args: FreeMap = Field(default_factory=dict)
    result: FreeValue = None

    @property
    def result_text(self) -> str:
        """The result as a model is given it."""
        if isinstance(self.result, str):
            return self.result
        return json.dumps(self.result, ensure_ascii=False)


class ChatMessage(Block):
    role: Literal["system", "user", "assistant"]
    content: str = ""
    tool_calls: list[PastCall] | None = Field(None, exclude_if=lambda calls: not calls)

    @model_validator(mode="after")
    def _only_the_assistant_calls_tools(self) -> Self:
        if self.tool_calls and self.role != "assistant":
            raise ValueError("only an assistant's message can have 'tool_calls'")
        return self

    @property
    def shown_text(self) -> str:
        """Its content and its calls, for people to read."""
        calls = [
            f"{call.name}({json.dumps(call.args, ensure_ascii=False)}) → {call.result_text}"
            for call in self.tool_calls or ()
        ]
        return "\n".join(filter(None, [self.content, *calls]))


def is_chat(value: object) -> bool:
    """Return whether a value is a list of chat messages."""
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def read_messages(written: Any) -> Any:
    """Convert chat messages, which may be in OpenAI's format, to ours, in which a call holds its result."""
    if not is_chat(written):
        return written
    messages = []
    waiting: list[tuple[Any, dict[str, Any]]] = []  # The calls that have no result yet, each with its id.
    for each in written:
        if each.get("role") == "tool":
            _answered_call(waiting, each.get("tool_call_id"))["result"] = _content(each)
            continue
        _refuse_unanswered(waiting)
        message = _message(each)
        given = each.get("tool_calls")
        if is_chat(given):
            message["tool_calls"] = [_call(call) for call in given]
            pairs = zip(given, message["tool_calls"], strict=True)
            waiting = [(source.get("id"), call) for source, call in pairs if "result" not in call]
        elif given:
            raise ValueError("'tool_calls' must be a list of calls, each with a name, args and result")
        messages.append(message)
    _refuse_unanswered(waiting)
    return messages


History = Annotated[list[ChatMessage], BeforeValidator(read_messages)]


def _answered_call(waiting: list[tuple[Any, dict[str, Any]]], call_id: Any) -> dict[str, Any]:
    for position, (own_id, _) in enumerate(waiting):
        if own_id is None or call_id is None or own_id == call_id:
            return waiting.pop(position)[1]
    raise ValueError("a tool's message must answer one of the 'tool_calls' in the assistant's message before it")


def _refuse_unanswered(waiting: list[tuple[Any, dict[str, Any]]]) -> None:
    if waiting:
        name = waiting[0][1].get("name")
        raise ValueError(f"the call to {name!r} has no result. Give it a 'result', or put the tool's message after it")


def _message(written: dict[str, Any]) -> dict[str, Any]:
    role = str(written.get("role") or written.get("from"))
    role = _ROLES.get(role, role)
    if role not in ("system", "user", "assistant"):
        raise ValueError(_NEEDED)
    # OpenAI's older form of a few examples names the speaker in a system message.
    role = {"example_user": "user", "example_assistant": "assistant"}.get(str(written.get("name")), role)
    return {"role": role, "content": _content(written)}


def _content(written: dict[str, Any]) -> str:
    content = written.get("content", written.get("value"))
    if content is None and written.get("tool_calls"):
        return ""
    if isinstance(content, list) and all(isinstance(part, dict) and part.get("text") for part in content):
        return "\n".join(str(part["text"]) for part in content)
    if not isinstance(content, str):
        raise ValueError(f"{_NEEDED}. Images cannot be given this way")
    return str(content) if isinstance(content, Unquoted) else content


def _call(written: dict[str, Any]) -> dict[str, Any]:
    function = written.get("function")
    if not isinstance(function, dict):
        return {key: value for key, value in written.items() if key not in ("id", "type")}
    args = function.get("arguments") or {}
    if isinstance(args, str):
        try:
            args = json.loads(args)
        except (ValueError, RecursionError):
            raise ValueError(f"the arguments of the call to {function.get('name')!r} are not valid JSON") from None
    return {"name": function.get("name"), "args": args}


def call_id(message: int, call: int) -> str:
    """Return an id for a call, from its place in the history. Mistral takes only nine letters and digits."""
    return f"h{message:05}{call:03}"


def as_openai_messages(history: Sequence[ChatMessage]) -> list[dict[str, Any]]:
    """Return a history in OpenAI's chat format, as targets are given it."""
    messages: list[dict[str, Any]] = []
    for position, said in enumerate(history):
        message: dict[str, Any] = {"role": said.role, "content": said.content}
        messages.append(message)
        for number, call in enumerate(said.tool_calls or ()):
            own_id = call_id(position, number)
            function = {"name": call.name, "arguments": json.dumps(call.args, ensure_ascii=False)}
            message.setdefault("tool_calls", []).append({"id": own_id, "type": "function", "function": function})
            messages.append({"role": "tool", "tool_call_id": own_id, "content": call.result_text})
    return messages
