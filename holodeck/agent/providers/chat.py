"""The Chat Completions format: Ollama, llama.cpp and most other servers."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from holodeck.agent.messages import Reply, Request, Stop, ToolCall, ToolResult, UserMessage
from holodeck.agent.providers.openai_client import Client
from holodeck.agent.providers.shared import effort_name, schema_format, set_by_user
from holodeck.config.schema.model import Model
from holodeck.runs.results import TokenUsage

_STOPS: dict[str, Stop] = {"length": "cut off", "content_filter": "content filter"}


@dataclass(frozen=True)
class ChatProvider:
    client: Client
    model: Model

    async def complete(self, request: Request) -> Reply:
        messages = [{"role": "system", "content": request.system}, *map(_message, request.history)]
        # max_tokens, not its successor max_completion_tokens, which Ollama ignores without a word.
        body = {"model": self.model.name, "messages": messages, **set_by_user(self.model, "max_tokens")}
        if request.tools:
            body["tools"] = [{"type": "function", "function": asdict(tool)} for tool in request.tools]
        if request.schema is not None:
            body["response_format"] = {"type": "json_schema", "json_schema": schema_format(request.schema)}
        if request.effort:
            body["reasoning_effort"] = effort_name(request.effort)
        return await self.client.post("/chat/completions", body, _reply)


def _message(item: UserMessage | Reply | ToolResult) -> dict[str, Any]:
    if isinstance(item, UserMessage):
        return {"role": "user", "content": item.text}
    if isinstance(item, ToolResult):
        return {"role": "tool", "tool_call_id": item.call.id, "content": item.text}
    return item.wire[0]


def _reply(data: Any) -> Reply:
    choice = data["choices"][0]
    message = choice["message"]
    content = message.get("content") or message.get("refusal") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    calls, wire_calls = [], []
    for index, call in enumerate(message.get("tool_calls") or ()):
        arguments = call["function"].get("arguments") or "{}"
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        calls.append(ToolCall(call.get("id") or f"call_{index}", str(call["function"]["name"]), arguments))
        # Other keys go back as they came: some servers sign their calls.
        function = {"name": calls[-1].name, "arguments": arguments}
        wire_calls.append({**call, "id": calls[-1].id, "type": "function", "function": function})
        wire_calls[-1].pop("index", None)
    wire = {"role": "assistant", "content": text} | ({"tool_calls": wire_calls} if calls else {})
    stop = "refusal" if message.get("refusal") else _STOPS.get(choice.get("finish_reason"), "done")
    return Reply(text, calls, _usage(data.get("usage")), stop, [wire])


def _usage(usage: Any) -> TokenUsage | None:
    if not usage:
        return None
    prompt, completion = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
    return TokenUsage(
        prompt_tokens=prompt,
        completion_tokens=completion,
        total_tokens=prompt + completion,
        cache_read_tokens=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
    )
