"""From chat messages, in OpenAI's or Anthropic's form, to the turns of a conversation."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from holodeck.agent.answer import Answer
from holodeck.agent.targets.chat_messages import Call, Message, events_of
from holodeck.config.schema.history import ChatMessage
from holodeck.importers import responses_items
from holodeck.importers.fields import error_text, note_keys
from holodeck.importers.source import Exchange, Transcript
from holodeck.runs.as_history import as_history

_ERROR = re.compile(r"\s*(Error(?![\w-])|ERROR\b|[\w.]*([Ee]rror|Exception):|Traceback \(most|<tool_use_error>)")
_ABOUT_ERRORS = re.compile(r"\s*error (rate|count|budget)( is| was|:) \d", re.IGNORECASE)
_MAY_BE_AN_ERROR = re.compile(r'[Ee]rror|"(success|ok)"')
_NO_CALL = "the log has a tool's result without its call"
_NO_ARGUMENTS = "a call that has a result was logged with arguments that are no JSON object"
_ROLES = {"function": "tool", "developer": "system", "human": "user", "ai": "assistant"}
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_CALL_PARTS = ("tool_use", "server_tool_use", "mcp_tool_use")
_THINKING_PARTS = ("thinking", "reasoning")
_INVALID = "invalid_tool_calls"
_MESSAGE_KEYS = {
    *("role", "type", "id", "content", "refusal", "reasoning", "reasoning_content", "thinking", "status", "is_error"),
    *("tool_calls", "tool_call_id", "function_call", _INVALID),
}
_IN_PLACE_OF_CONTENT = ("data", "kwargs", "message", "output", "result", "text", "value")
_ABOUT_CALLS = re.compile(r"(?i)tool.?(call|use|invocation)s?$|^function.?calls?$|^parts$")


def transcript_of(written: Sequence[Any], left_out: Counter[str]) -> Transcript:
    """Return the turns of a list of messages. Raises ValueError or StepError for one that cannot be read."""
    transcript = Transcript()
    systems: list[str] = []
    turns: list[tuple[list[str], list[Message]]] = []
    open_calls = _OpenCalls()
    for message in _messages(written, left_out):
        if message.role == "system" and not turns:
            systems.append(message.text)
        elif message.role == "system":
            left_out["system messages within a conversation"] += 1
        elif message.role == "user":
            if not turns or turns[-1][1]:  # Messages that follow each other are answered together.
                turns.append(([], []))
            turns[-1][0].append(message.text)
            if message.tool_calls:
                open_calls.add(message, [])
                left_out["the user's own tool calls"] += len(message.tool_calls)
        elif message.role == "tool":
            if not open_calls.answer(message):
                left_out["tool results that answer no call"] += 1
        else:
            if not turns:
                turns.append(([], []))
            turns[-1][1].append(message)
            open_calls.add(message, turns[-1][1])
    if not turns:
        raise ValueError("it has no message of the user's or the assistant's")
    transcript.system = "\n\n".join(systems)
    asked, replies = turns[0]
    if len(turns) > 1 and not asked and not any(reply.tool_calls for reply in replies):
        transcript.opening = [ChatMessage(role="assistant", content=reply.text) for reply in turns.pop(0)[1]]
    closing_message = None
    if len(turns) > 1 and not turns[-1][1]:
        closing_message = "\n\n".join(turns.pop()[0])
    transcript.exchanges = [Exchange("\n\n".join(asked), _answer(replies)) for asked, replies in turns]
    last = transcript.exchanges[-1].answer
    last.closing_message = closing_message
    if open_calls.gap:
        last.gaps, last.has_unknown_calls = [open_calls.gap], True
    return transcript


class _OpenCalls:
    """Takes each result to the turn of its call, since the user may have written again before it came."""

    def __init__(self) -> None:
        self._turns: dict[str | None, list[list[Message]]] = {}
        """By id, the replies of the turn that each unanswered call is in."""
        self._calls: dict[str | None, Call] = {}
        self.gap: str | None = None
        """Why the log does not show all that was called."""

    def add(self, message: Message, replies: list[Message]) -> None:
        for call in message.tool_calls or ():
            self._turns.setdefault(call.id, []).append(replies)
            self._calls[call.id] = call

    def answer(self, result: Message) -> bool:
        """Return False if no call waits for this result. Without an id, it answers one of the latest turn."""
        call_id = result.tool_call_id or next(reversed(self._turns), None)
        if call_id not in self._turns:
            if not (call_id and call_id in self._calls):
                self.gap = _NO_CALL
            return False
        if not result.is_error and self._calls[call_id].args is None:
            self.gap = _NO_ARGUMENTS
        self._turns[call_id].pop().append(result)
        if not self._turns[call_id]:
            del self._turns[call_id]
        return True


def freeze_turns(transcript: Transcript, count: int) -> None:
    """Make up to this many of the first turns given history, which no check reads. The last one stays a turn."""
    count = min(count, len(transcript.exchanges) - 1)
    for exchange in transcript.exchanges[:count]:
        transcript.opening += as_history(exchange.question, exchange.answer.events)
    del transcript.exchanges[:count]


def _answer(replies: Sequence[Message]) -> Answer:
    answer = Answer()
    answer.add(events_of(replies))
    return answer


def _messages(written: Sequence[Any], left_out: Counter[str]) -> Iterator[Message]:
    for number, entry in enumerate(written, 1):
        if not isinstance(entry, dict):
            raise ValueError(f"message {number} must be an object with a role and content")
        try:
            for fields in _in_openais_form(entry, left_out):
                message = Message.model_validate(fields)
                if message.role == "tool" and message.is_error is None and _is_an_error(message.result):
                    message.is_error = True
                yield message
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            where = ".".join(map(str, first["loc"]))
            raise ValueError(f"message {number} cannot be read: {where} {first['msg']}".replace(":  ", ": ")) from None


def _is_an_error(result: Any) -> bool:
    """OpenAI's form has no mark for one, so loops write `Error: ...` or `{"error": ...}`."""
    if isinstance(result, str) and result.lstrip().startswith("{") and _MAY_BE_AN_ERROR.search(result):
        with suppress(ValueError, RecursionError):
            result = json.loads(result)
    if isinstance(result, dict):
        has_error = any(result.get(key) for key in ("error", "is_error", "isError"))
        has_no_success = any(result.get(key) is False for key in ("success", "ok"))
        is_anthropics = str(result.get("type")).endswith("_tool_result_error")
        return has_error or has_no_success or is_anthropics or result.get("status") == "error"
    return isinstance(result, str) and bool(_ERROR.match(result)) and not _ABOUT_ERRORS.match(result)


def _in_openais_form(entry: dict[str, Any], left_out: Counter[str]) -> Iterator[dict[str, Any]]:
    """Also takes the items of OpenAI's Responses API, and its older `function_call`."""
    kind = str(entry.get("type"))
    if responses_items.is_call(kind):
        call = responses_items.call_of(entry)
        yield {"role": "assistant", "tool_calls": [call]}
        result = responses_items.own_result(entry)
        if result:
            yield _tool_result(call["id"], *result, left_out)
    elif kind == "mcp_list_tools":
        left_out["lists of an MCP server's tools"] += 1
    elif responses_items.is_result(kind):
        yield _tool_result(entry.get("call_id"), entry.get("output"), None, left_out)
    elif kind == "reasoning":
        yield {"role": "assistant", "content": None, "thinking": text_of(entry.get("summary"), Counter())}
    else:
        role = str(entry.get("role") or kind).lower()
        fields = entry | {"role": _ROLES.get(role, role)}
        calls = _calls_of(entry)
        if calls:
            fields["tool_calls"] = calls
        _note_unread_keys(fields, left_out)
        yield from _split(fields, left_out)
        yield from _results_within(calls, left_out)


def _calls_of(message: dict[str, Any]) -> list[Any]:
    """LangChain keeps apart the calls whose arguments are no JSON, and a custom tool's input is any text."""
    calls: list[Any] = []
    for written in filter(None, [message.get("tool_calls") or message.get("function_call"), message.get(_INVALID)]):
        calls += written if isinstance(written, list) else [written]
    return list(map(_as_a_function_call, calls))


def _as_a_function_call(call: Any) -> Any:
    custom = call.get("custom") if isinstance(call, dict) else None
    if not isinstance(custom, dict):
        return call
    return {"id": call.get("id"), "name": custom.get("name"), "arguments": {"input": custom.get("input")}}


def _results_within(calls: Sequence[Any], left_out: Counter[str]) -> Iterator[dict[str, Any]]:
    """Some logs write a result into its call, as a target's `tool_calls` do."""
    for call in calls:
        if isinstance(call, dict) and (call.get("error") or not call.keys().isdisjoint({"result", "output"})):
            yield _result_of(call | {"tool_call_id": call.get("id")}, call.get("result", call.get("output")), left_out)


def _result_of(fields: dict[str, Any], content: Any, left_out: Counter[str]) -> dict[str, Any]:
    """An `error` is a mark beside the content, or stands in its place."""
    error = fields.get("error")
    if error and not content:
        content = error_text(error)
    is_error = True if error else fields.get("is_error")
    result = _tool_result(fields.get("tool_call_id"), content, is_error, left_out)
    return {key: fields.get(key) for key in ("id", "name", "status")} | result


def _note_unread_keys(fields: dict[str, Any], left_out: Counter[str]) -> None:
    """A text or a tool call that is written in another form must not read as none. Raises ValueError."""
    unread = [key for key, value in fields.items() if value and key not in _MESSAGE_KEYS]
    if fields["role"] == "tool":
        unread = [key for key in unread if key not in ("name", "error")]
    elif fields["role"] == "assistant" and not fields.get("tool_calls"):
        nested = fields.get("additional_kwargs")  # LangChain's place for what the provider sent.
        keys = [*unread, *(key for key, value in nested.items() if value)] if isinstance(nested, dict) else unread
        for key in filter(_ABOUT_CALLS.search, keys):
            raise ValueError(f"a message has {key!r}, which is not in OpenAI's or Anthropic's form")
    for key in unread:
        if key in _IN_PLACE_OF_CONTENT and "content" not in fields:
            raise ValueError(f"a message has {key!r} and no 'content', which is not OpenAI's or Anthropic's form")
    note_keys(left_out, unread, "messages[].")


def _split(fields: dict[str, Any], left_out: Counter[str]) -> Iterator[dict[str, Any]]:
    """Anthropic writes tool calls and their results as parts of a message's content."""
    content = fields.get("content")
    if fields["role"] == "tool":
        yield fields | _result_of(fields, content, left_out)
        return
    if not isinstance(content, list):
        if content is None and "parts" in fields:
            raise ValueError("messages with 'parts' are not in OpenAI's or Anthropic's form")
        yield fields | {"content": content if content is None else text_of(content, left_out)}
        return
    said: list[Any] = []
    for part in content:
        kind = str(part.get("type")) if isinstance(part, dict) else "text"
        if kind in _THINKING_PARTS:
            yield {"role": "assistant", "content": None, "thinking": part.get(kind)}
        elif kind in _CALL_PARTS:
            if not fields.get("tool_calls"):  # LangChain lists Anthropic's calls in both places.
                args = part.get("input", part.get("arguments"))  # The second is Inspect AI's.
                call = {"id": part.get("id"), "name": part.get("name"), "args": args}
                yield {"role": "assistant", "content": text_of(said, left_out), "tool_calls": [call]}
                said = []
        elif kind.endswith("tool_result"):
            yield _tool_result(part.get("tool_use_id"), part.get("content"), part.get("is_error"), left_out)
        elif "tool" in kind or "function" in kind:
            raise ValueError(f"a part of type {kind!r} is not in OpenAI's or Anthropic's form")
        elif kind == "redacted_thinking":
            left_out["encrypted thinking"] += 1
        else:
            said.append(part)
    if said or fields.get("tool_calls") or not content:
        yield fields | {"content": text_of(said, left_out)}


def _tool_result(call_id: Any, content: Any, is_error: Any, left_out: Counter[str]) -> dict[str, Any]:
    if isinstance(content, list) and any(map(_is_a_part, content)):
        content = text_of(content, left_out)
    return {"role": "tool", "tool_call_id": call_id, "content": content, "is_error": is_error}


def _is_a_part(item: Any) -> bool:
    """A tool's own list may have objects with a `type` too."""
    if not isinstance(item, dict):
        return False
    if item.get("type") in _TEXT_PARTS:
        return "text" in item
    is_media = item.get("type") in ("image", "image_url", "input_image", "document")
    return is_media and not {"source", "image", "image_url", "document"}.isdisjoint(item)


def text_of(content: Any, left_out: Counter[str]) -> str:
    """Return the text of a message's content. A picture or a file leaves only its kind, such as `[image]`."""
    if content is None or isinstance(content, str):
        return content or ""
    texts = []
    parts = content if isinstance(content, list) else [content]
    for part in parts:
        if isinstance(part, dict) and (part.get("type") in _TEXT_PARTS or isinstance(part.get("text"), str)):
            texts.append(str(part.get("text") or part.get("refusal") or ""))
        elif isinstance(part, dict) and "type" in part:
            left_out["pictures, sound and files"] += 1
            texts.append(f"[{part['type']}]")
        elif isinstance(part, dict | list):
            raise ValueError("a message's content must be text, or a list of parts that each have a type")
        else:
            texts.append(str(part))
    is_split_by_citations = any(isinstance(part, dict) and part.get("citations") for part in parts)
    return "".join(texts) if is_split_by_citations else "\n".join(texts)
