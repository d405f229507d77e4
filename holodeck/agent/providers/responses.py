"""The Responses format: OpenAI and Azure OpenAI."""

from dataclasses import asdict
from typing import Any

from holodeck.agent.providers.client import Client
from holodeck.agent.providers.refusals import Refusals
from holodeck.agent.providers.shared import arguments_text, effort_name, given, if_readable, schema_format
from holodeck.messages import Reply, Request, Stop, ToolCall, ToolResult, UserMessage
from holodeck.runs.results import TokenUsage

_UNFINISHED = ("failed", "cancelled", "in_progress", "queued")


async def complete(client: Client, model: str, request: Request, _: Refusals) -> Reply:
    body = given(
        model=model,
        instructions=request.system,
        input=[wire for item in request.history for wire in _items(item)],
        temperature=request.temperature,
        top_p=request.top_p,
        max_output_tokens=request.max_tokens,
        reasoning={"effort": effort_name(request.effort)} if request.effort else None,
        # Tools are strict by default here, which would refuse a function with an optional argument.
        tools=[{"type": "function", "strict": False, **asdict(tool)} for tool in request.tools] or None,
    )
    if request.schema is not None:
        body["text"] = {"format": {"type": "json_schema", **schema_format(request.schema)}}
    return await client.post("/responses", body, _reply)


def _items(item: UserMessage | Reply | ToolResult) -> list[dict[str, Any]]:
    if isinstance(item, UserMessage):
        images = [{"type": "input_image", "image_url": image.data_url, "detail": "auto"} for image in item.images]
        content = [*images, {"type": "input_text", "text": item.text}] if images else item.text
        return [{"role": "user", "content": content}]
    if isinstance(item, ToolResult):
        return [{"type": "function_call_output", "call_id": item.call.id, "output": item.text}]
    return [{"role": "assistant", "content": item.text}] if item.wire is None else item.wire


def _reply(data: Any) -> Reply:
    output = data["output"]
    status, reason = data.get("status"), (data.get("incomplete_details") or {}).get("reason")
    is_cut = reason or status == "incomplete"
    stop: Stop = "content filter" if reason == "content_filter" else "cut off" if is_cut else "done"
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
    return TokenUsage.of(usage.get("input_tokens"), usage.get("output_tokens"), *cached)
