"""The Responses format: OpenAI and Azure OpenAI."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from holodeck.models import openai_models
from holodeck.models.client import Client
from holodeck.models.formats.base import Refused, Wire, arguments_text, given, if_readable, schema_format
from holodeck.models.messages import Image, Reply, Request, Stop, ToolCall, ToolResult, UserMessage
from holodeck.runs.results import TokenUsage

_UNFINISHED = ("failed", "cancelled", "in_progress", "queued")


def _body(model: str, request: Request, refused: Refused) -> dict[str, Any]:
    wants_summary = (request.effort or openai_models.reasons(model, None)) and "summary" not in refused
    carries_reasoning = openai_models.may_reason(model) and "encrypted_reasoning" not in refused
    body = given(
        model=model,
        instructions=request.system,
        input=[wire for item in request.history for wire in _items(item, refused)],
        store=False,
        include=["reasoning.encrypted_content"] if carries_reasoning else None,
        temperature=request.temperature,
        top_p=request.top_p,
        max_output_tokens=request.max_tokens,
        reasoning=given(effort=request.effort, summary="auto" if wants_summary else None) or None,
        # Tools are strict by default here, which would refuse a function with an optional argument.
        tools=[{"type": "function", "strict": False, **asdict(tool)} for tool in request.tools] or None,
    )
    if request.schema is not None:
        body["text"] = {"format": {"type": "json_schema", **schema_format(request.schema, refused)}}
    return body


async def _send(client: Client, body: dict[str, Any]) -> Reply:
    return await client.post("/responses", body, _reply)


WIRE = Wire("responses", _body, _send)


def _items(item: UserMessage | Reply | ToolResult, refused: Refused) -> list[dict[str, Any]]:
    if isinstance(item, UserMessage):
        return [{"role": "user", "content": _content(item.text, item.images)}]
    if isinstance(item, ToolResult):
        return [{"type": "function_call_output", "call_id": item.call.id, "output": _content(item.text, item.images)}]
    if item.wire is None:
        calls = [
            {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
            for call in item.calls
        ]
        if calls and not item.text:
            return calls
        return [{"role": "assistant", "content": item.text}, *calls]
    return _replayed(item.wire, refused)


def _content(text: str, images: Sequence[Image]) -> str | list[dict[str, Any]]:
    if not images:
        return text
    parts = [{"type": "input_image", "image_url": image.data_url, "detail": "auto"} for image in images]
    return [*parts, {"type": "input_text", "text": text}]


def _replayed(output: list[dict[str, Any]], refused: Refused) -> list[dict[str, Any]]:
    """Nothing is stored, so reasoning can go back only with its encrypted content, and only with what it led to."""
    items = list(output)
    while items and items[-1]["type"] == "reasoning":
        items.pop()
    reasoning = [item for item in items if item["type"] == "reasoning"]
    is_encrypted = all(item.get("encrypted_content") for item in reasoning)
    if not reasoning or (is_encrypted and "earlier_reasoning" not in refused):
        return items
    # By an item's id, the API knows which reasoning it followed, and would ask for that.
    return [_without_id(item) for item in items if item["type"] != "reasoning"]


def _without_id(item: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in item.items() if key != "id"}


def _reply(data: Any) -> Reply:
    output = data["output"]
    status = data.get("status")
    reason = (data.get("incomplete_details") or {}).get("reason")
    stop: Stop = "done"
    if reason == "content_filter":
        stop = "content filter"
    elif reason or status == "incomplete":
        stop = "cut off"
    if status in _UNFINISHED or (not output and stop == "done" and status != "completed"):
        raise ValueError("no finished output")
    messages = [item for item in output if item["type"] == "message"]
    # A model may comment on its progress before it gives its answer.
    final = [item for item in messages if item.get("phase") != "commentary"] or messages
    parts = [part for item in final for part in item["content"]]
    if any(part["type"] == "refusal" for part in parts):
        stop = "refusal"
    text = "".join(part.get("text") or part.get("refusal") or "" for part in parts)
    calls = [
        ToolCall(item["call_id"], str(item["name"]), arguments_text(item.get("arguments")))
        for item in output
        if item["type"] == "function_call"
    ]
    thoughts = [part["text"] for item in output if item["type"] == "reasoning" for part in item.get("summary") or ()]
    return Reply(text, calls, if_readable(_usage, data.get("usage")), stop, output, "\n\n".join(thoughts))


def _usage(usage: Any) -> TokenUsage:
    details = usage.get("input_tokens_details") or {}
    cached = details.get("cached_tokens"), details.get("cache_write_tokens")
    return TokenUsage.of(
        usage.get("input_tokens"), usage.get("output_tokens"), *cached, total=usage.get("total_tokens")
    )
