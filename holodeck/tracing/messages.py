"""A model's messages, from the GenAI conventions or OpenInference, in the one shape that a trace has."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from holodeck.runs.nesting import nests_too_deeply
from holodeck.tracing.spans import message

Message = dict[str, Any]

TOOL_ERROR = re.compile(r"Error:|An error occurred while running the tool")
"""OpenAI's format has no mark for a tool's error, and this is how LangChain, the Agents SDK and most loops word one."""

_DEEPEST = 40
"""With the run file's own levels around it, deeper data could not be read back. It stays text."""


def parsed(value: Any, **hooks: Any) -> Any:
    """Return the data in a JSON object or list, and anything else as it is."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            data = json.loads(value, parse_constant=str, **hooks)
            if value.count("{") + value.count("[") <= _DEEPEST or not nests_too_deeply(data, _DEEPEST):
                return data
    return value


def messages_of(attributes: Mapping[str, Any], side: str) -> list[Message]:
    """Return a model span's `input` or `output` messages, or none if it recorded no content."""
    written = parsed(attributes.get(f"gen_ai.{side}.messages"))
    if not isinstance(written, list):
        return [_flattened_message(each) for each in unflattened(attributes, f"llm.{side}_messages.")]
    instructions = parsed(attributes.get("gen_ai.system_instructions"))
    if instructions and side == "input":
        written = [{"role": "system", "parts": instructions}, *written]
    return [each for entry in maps_in(written) for each in _genai_messages(entry)]


def mark_errors(messages: list[Message], request: object) -> None:
    """Mark the results that Anthropic's or LangChain's raw request calls errors. OpenInference's messages do not."""
    if not isinstance(request, str) or not ('"is_error": true' in request or '"status": "error"' in request):
        return
    failed = []
    pending = [parsed(request)]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            pending += value.values()
            if value.get("is_error") is True or value.get("status") == "error":
                failed.append(value.get("tool_use_id") or value.get("tool_call_id"))
    for each in messages:
        if "tool_call_id" in each and each["tool_call_id"] in failed:
            each["is_error"] = True


def unflattened(attributes: Mapping[str, Any], prefix: str) -> list[dict[str, Any]]:
    """Return the items of a list that OpenInference wrote as `prefix.N.key`, in order."""
    items: dict[int, dict[str, Any]] = {}
    for name, value in attributes.items():
        if name.startswith(prefix):
            number, _, key = name[len(prefix) :].partition(".")
            if number.isdecimal():
                items.setdefault(int(number[:18]), {})[key] = value
    return [items[number] for number in sorted(items)]


def _flattened_message(fields: dict[str, Any]) -> Message:
    role = str(fields.get("message.role", "assistant"))
    content = fields.get("message.content")
    thinking = []
    calls = []
    if len(fields) > 2 or content is None:
        texts = [] if content is None else [str(content)]
        for part in unflattened(fields, "message.contents."):
            kind = part.get("message_content.type")
            if kind == "reasoning":
                thinking.append(str(part.get("message_content.text", "")))
            elif kind != "tool_use":
                texts.append(str(part.get("message_content.text", f"[{kind}]")))
        content = "\n".join(dict.fromkeys(texts))
        calls = [
            _call(
                call.get("tool_call.id"), call.get("tool_call.function.name"), call.get("tool_call.function.arguments")
            )
            for call in unflattened(fields, "message.tool_calls.")
        ]
    call_id = fields.get("message.tool_call_id")
    return message(role, content, thinking="\n".join(thinking), tool_calls=calls, tool_call_id=call_id and str(call_id))


def _genai_messages(entry: dict[str, Any]) -> Iterator[Message]:
    """Each tool's result becomes a message of its own."""
    texts = []
    thinking = []
    calls = []
    parts = entry.get("parts", entry.get("content"))
    if isinstance(parts, str):
        texts.append(parts)
    for part in maps_in(parts):
        kind = part.get("type")
        if kind == "tool_call_response":
            yield message("tool", part.get("response", part.get("result")), tool_call_id=str(part.get("id") or ""))
        elif kind == "tool_call":
            calls.append(_call(part.get("id"), part.get("name"), part.get("arguments")))
        elif kind in ("reasoning", "thinking"):
            thinking.append(str(part.get("content") or ""))
        elif kind == "text":
            texts.append(str(part.get("content") or ""))
        else:  # A picture or a file, which a run never keeps.
            texts.append(f"[{kind}]")
    if texts or thinking or calls or not parts:
        yield message(str(entry.get("role", "user")), "\n".join(texts), thinking="\n".join(thinking), tool_calls=calls)


def _call(call_id: object, name: object, arguments: object) -> dict[str, Any]:
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments or {}, ensure_ascii=False)
    return {"id": str(call_id or ""), "name": str(name), "arguments": arguments}


def maps_in(value: Any) -> list[dict[str, Any]]:
    """Return the maps in what should be a list of them."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]
