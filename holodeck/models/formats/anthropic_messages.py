"""The Messages format: Anthropic, directly or through Bedrock, Vertex or Foundry."""

import json
import re
from collections.abc import Sequence
from typing import Any

from holodeck.models.client import Client
from holodeck.models.formats.base import Refused, Wire, given, if_readable
from holodeck.models.messages import Image, Reply, Request, Stop, ToolCall, ToolResult, UserMessage
from holodeck.models.schemas import for_anthropic
from holodeck.runs.results import TokenUsage

DEFAULT_MAX_TOKENS = 16_000
"""The format requires a limit."""

_STOPS: dict[str, Stop] = {"max_tokens": "cut off", "model_context_window_exceeded": "cut off", "refusal": "refusal"}
_ARN_VERSIONED = re.compile(r"^arn:|-v\d+(:\w+)*$|claude-[a-z]+-4-[0-6]$")
"""Bedrock's models that take only its first API version."""


def _body(model: str, request: Request, refused: Refused) -> dict[str, Any]:
    limit = request.max_tokens or DEFAULT_MAX_TOKENS
    thinking: dict[str, Any] | None = None
    if request.thinking_budget:
        budget = max(request.thinking_budget, 1024)  # The least that the API takes.
        thinking = {"type": "enabled", "budget_tokens": budget}
        if "thinking_budget" in refused:
            thinking = {"type": "adaptive"}
        if limit <= budget or not request.max_tokens:  # Thinking counts against the limit, and must leave room.
            limit += budget
    tools = [{"name": t.name, "description": t.description, "input_schema": t.parameters} for t in request.tools]
    output = given(effort=request.effort)
    if request.schema is not None:
        output["format"] = {"type": "json_schema", "schema": for_anthropic(request.schema)}
    return given(
        model=model,
        system=request.system,
        messages=_messages(request.history),
        max_tokens=min(limit, refused.most_tokens or limit),
        temperature=request.temperature,
        top_p=request.top_p,
        thinking=thinking,
        tools=tools or None,
        output_config=output or None,
    )


async def _send(client: Client, body: dict[str, Any]) -> Reply:
    """The SDK's API version refuses temperature and top_p for every model, so they go with the one before it."""
    has_sampling = "temperature" in body or "top_p" in body
    headers = {}
    if client.platform == "bedrock":
        if has_sampling or _ARN_VERSIONED.search(body["model"]):
            body = body | {"anthropic_version": "bedrock-2023-05-31"}
    elif has_sampling and client.platform == "vertex":
        body = body | {"anthropic_version": "vertex-2023-10-16"}
    elif has_sampling:
        headers = {"anthropic-version": "2023-06-01"}
    return await client.post("/v1/messages", body, _reply, headers)


WIRE = Wire("messages", _body, _send, takes_schema=lambda schema: for_anthropic(schema) is not None)


def _messages(history: Sequence[UserMessage | Reply | ToolResult]) -> list[dict[str, Any]]:
    """The results of one reply's calls must share one message."""
    messages: list[dict[str, Any]] = []
    for item in history:
        role = "assistant" if isinstance(item, Reply) else "user"
        blocks = _blocks(item)
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks:  # An empty reply cannot be sent back.
            messages.append({"role": role, "content": blocks})
    return messages


def _blocks(item: UserMessage | Reply | ToolResult) -> list[dict[str, Any]]:
    if isinstance(item, Reply):
        blocks = item.wire
        if blocks is None:
            blocks = [{"type": "text", "text": item.text}]
            for call in item.calls:
                blocks.append(
                    {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
                )
        return [block for block in blocks if block["type"] != "text" or block["text"].strip()]
    if isinstance(item, ToolResult):
        content = _content(item.text, item.images) if item.images else item.text
        return [{"type": "tool_result", "tool_use_id": item.call.id, "content": content, "is_error": item.is_error}]
    return _content(item.text, item.images)


def _content(text: str, images: Sequence[Image]) -> list[dict[str, Any]]:
    sources = [{"type": "base64", "media_type": image.media_type, "data": image.base64} for image in images]
    return [*({"type": "image", "source": source} for source in sources), {"type": "text", "text": text}]


def _reply(data: Any) -> Reply:
    content = data["content"]
    if data.get("stop_reason") == "schema_enforcement_failed":  # The API asks that its tool calls are not run.
        content = [block for block in content if block["type"] != "tool_use"]

    def blocks(kind: str) -> list[Any]:
        return [block for block in content if block["type"] == kind]

    return Reply(
        text="".join(block["text"] for block in blocks("text")),
        calls=[ToolCall(block["id"], block["name"], json.dumps(block["input"])) for block in blocks("tool_use")],
        usage=if_readable(_usage, data.get("usage")),
        stop=_STOPS.get(data.get("stop_reason"), "done"),
        wire=content,
        thinking="\n\n".join(block["thinking"] for block in blocks("thinking")),
    )


def _usage(usage: Any) -> TokenUsage:
    read, written = usage.get("cache_read_input_tokens") or 0, usage.get("cache_creation_input_tokens") or 0
    # Unlike the other formats, this one leaves cached tokens out of its input.
    return TokenUsage.of((usage.get("input_tokens") or 0) + read + written, usage.get("output_tokens"), read, written)
