"""The Chat Completions format: Gemini, llama.cpp and most other servers."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

from holodeck.errors import StepError
from holodeck.models.client import Client
from holodeck.models.formats.base import (
    Refused,
    Wire,
    arguments_text,
    given,
    if_readable,
    read_tokens,
    schema_format,
)
from holodeck.models.messages import Reply, Request, Stop, ToolCall, ToolResult, UserMessage
from holodeck.runs.results import TokenUsage

STOPS: dict[str, Stop] = {"length": "cut off", "content_filter": "content filter"}
UNFINISHED = ("error", "abort", "insufficient_system_resource", "function_call_filter")
"""Not OpenAI's own, but what gateways, vLLM, DeepSeek and Gemini put on half an answer."""
_REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
"""Servers that give one of these refuse a tool's result unless it comes back."""


class OllamaFoundError(StepError):
    """The server has turned out to be Ollama. Its answer cannot be trusted, so the request goes to its own API."""


def _body(model: str, request: Request, refused: Refused) -> dict[str, Any]:
    # The older name first: some servers ignore its successor without a word.
    limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
    body = given(
        model=model,
        messages=[{"role": "system", "content": request.system}, *_messages(request.history, refused)],
        temperature=request.temperature,
        top_p=request.top_p,
        reasoning_effort=request.effort,
        tools=[{"type": "function", "function": asdict(tool)} for tool in request.tools] or None,
        **{limit: request.max_tokens},
    )
    if request.schema is not None:
        body["response_format"] = {"type": "json_schema", "json_schema": schema_format(request.schema, refused)}
    if request.logprobs:
        body |= {"logprobs": True, "top_logprobs": 5}
    return body


async def _send(client: Client, body: dict[str, Any]) -> Reply:
    return await client.post("/chat/completions", body, _reply)


WIRE = Wire("chat", _body, _send)


def _messages(history: Sequence[UserMessage | Reply | ToolResult], refused: Refused) -> Iterator[dict[str, Any]]:
    """A tool's message holds only text, so the images follow the last result of each reply's calls."""
    for _, group in groupby(history, type):
        items = list(group)
        yield from (_message(item, refused) for item in items)
        images = [image for item in items if isinstance(item, ToolResult) for image in item.images]
        if images:
            yield _message(UserMessage("These are the images that the tools returned.", images), refused)


def user_message(message: UserMessage) -> dict[str, Any]:
    """Return a user's message, with its images, in this format."""
    if not message.images:
        return {"role": "user", "content": message.text}
    images = [{"type": "image_url", "image_url": {"url": image.data_url}} for image in message.images]
    return {"role": "user", "content": [*images, {"type": "text", "text": message.text}]}


def _message(item: UserMessage | Reply | ToolResult, refused: Refused) -> dict[str, Any]:
    if isinstance(item, UserMessage):
        return user_message(item)
    if isinstance(item, ToolResult):
        return {"role": "tool", "tool_call_id": item.call.id, "content": item.text}
    if not item.wire:
        return _given_reply(item)
    if "earlier_reasoning" in refused:
        return {key: value for key, value in item.wire[0].items() if key not in _REASONING_KEYS}
    return item.wire[0]


def _given_reply(reply: Reply) -> dict[str, Any]:
    if not reply.calls:
        return {"role": "assistant", "content": reply.text}
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in reply.calls
    ]
    return {"role": "assistant", "content": reply.text or None, "tool_calls": calls}


def _reply(data: Any) -> Reply:
    choice = data["choices"][0]
    reason = str(choice.get("finish_reason")).partition(":")[0]  # Gemini adds its own, as in "content_filter: SAFETY".
    if choice.get("error") or reason in UNFINISHED:
        raise ValueError("the server failed in mid-answer")
    if data.get("system_fingerprint") == "fp_ollama":
        raise OllamaFoundError("the server is Ollama, whose /v1 may have cut the prompt")
    if reason == "content_filter":
        choice.setdefault("message", {})
    message = choice["message"]
    text = message.get("content") or message.get("refusal") or ""
    if not isinstance(text, str):
        text = "".join(part.get("text", "") for part in text)
    calls, wire_calls = _tool_calls(message)
    wire: dict[str, Any] = {"role": "assistant", "content": text}
    if calls:
        wire["tool_calls"] = wire_calls
    wire |= given(**{key: message.get(key) for key in _REASONING_KEYS})
    stop = STOPS.get(reason, "done")
    if message.get("refusal"):
        stop = "refusal"
    tokens = read_tokens((choice.get("logprobs") or {}).get("content"))
    thinking = message.get("reasoning_content") or message.get("reasoning") or ""
    return Reply(text, calls, if_readable(_usage, data.get("usage")), stop, [wire], str(thinking), tokens)


def _tool_calls(message: Any) -> tuple[list[ToolCall], list[dict[str, Any]]]:
    """Return a message's tool calls in our form, and in the form in which they go back to the server."""
    calls = []
    wire_calls = []
    for index, call in enumerate(message.get("tool_calls") or ()):
        arguments = arguments_text(call["function"].get("arguments"))
        call_id = call.get("id") or f"call_{index}"
        name = str(call["function"]["name"])
        calls.append(ToolCall(call_id, name, arguments))
        # Other keys go back as they came: some servers sign their calls.
        wire_call = {**call, "id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
        wire_call.pop("index", None)
        wire_calls.append(wire_call)
    return calls, wire_calls


def _usage(usage: Any) -> TokenUsage:
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    return TokenUsage.of(
        usage.get("prompt_tokens"), usage.get("completion_tokens"), cached, total=usage.get("total_tokens")
    )
