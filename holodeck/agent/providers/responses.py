"""The Responses format: OpenAI and Azure OpenAI."""

from dataclasses import asdict, dataclass
from typing import Any

from holodeck.agent.messages import Reply, Request, Stop, ToolCall, ToolResult, UserMessage
from holodeck.agent.providers.openai_client import Client
from holodeck.agent.providers.shared import effort_name, schema_format, set_by_user
from holodeck.config.schema.model import Model
from holodeck.runs.results import TokenUsage

_STOPS: dict[str, Stop] = {"max_output_tokens": "cut off", "content_filter": "content filter"}


@dataclass(frozen=True)
class ResponsesProvider:
    client: Client
    model: Model

    async def complete(self, request: Request) -> Reply:
        body = {
            "model": self.model.name,
            "instructions": request.system,
            "input": [wire for item in request.history for wire in _items(item)],
            **set_by_user(self.model, "max_output_tokens"),
        }
        if request.tools:
            # Tools are strict by default here, which would refuse a function with an optional argument.
            body["tools"] = [{"type": "function", "strict": False, **asdict(tool)} for tool in request.tools]
        if request.schema is not None:
            body["text"] = {"format": {"type": "json_schema", **schema_format(request.schema)}}
        if request.effort:
            body["reasoning"] = {"effort": effort_name(request.effort)}
        return await self.client.post("/responses", body, _reply)


def _items(item: UserMessage | Reply | ToolResult) -> list[dict[str, Any]]:
    if isinstance(item, UserMessage):
        return [{"role": "user", "content": item.text}]
    if isinstance(item, ToolResult):
        return [{"type": "function_call_output", "call_id": item.call.id, "output": item.text}]
    return item.wire


def _reply(data: Any) -> Reply:
    output = data["output"]
    stop = _STOPS.get((data.get("incomplete_details") or {}).get("reason", ""), "done")
    if not output and stop == "done" and data.get("status") != "completed":
        raise ValueError("no output")
    messages = [item for item in output if item["type"] == "message"]
    # A model may comment on its progress before it gives its answer.
    final = [item for item in messages if item.get("phase") != "commentary"] or messages
    parts = [part for item in final for part in item["content"]]
    if any(part["type"] == "refusal" for part in parts):
        stop = "refusal"
    text = "".join(part.get("text") or part.get("refusal") or "" for part in parts)
    calls = [
        ToolCall(item["call_id"], str(item["name"]), str(item.get("arguments") or "{}"))
        for item in output
        if item["type"] == "function_call"
    ]
    return Reply(text, calls, _usage(data.get("usage")), stop, output)


def _usage(usage: Any) -> TokenUsage | None:
    if not usage:
        return None
    prompt, completion = usage.get("input_tokens") or 0, usage.get("output_tokens") or 0
    details = usage.get("input_tokens_details") or {}
    return TokenUsage(
        prompt_tokens=prompt,
        completion_tokens=completion,
        total_tokens=prompt + completion,
        cache_read_tokens=details.get("cached_tokens") or 0,
        cache_creation_tokens=details.get("cache_write_tokens") or 0,
    )
