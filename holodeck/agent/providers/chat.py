"""The Chat Completions format: Ollama, llama.cpp and most other servers."""

from dataclasses import asdict
from typing import Any

from holodeck.agent.providers.client import Client
from holodeck.agent.providers.refusals import Refusals
from holodeck.agent.providers.shared import arguments_text, effort_name, given, if_readable, schema_format
from holodeck.messages import Reply, Request, Stop, Token, ToolCall, ToolResult, UserMessage
from holodeck.runs.results import TokenUsage

_STOPS: dict[str, Stop] = {"length": "cut off", "content_filter": "content filter"}
_UNFINISHED = ("error", "abort")
"""Not OpenAI's own, but what gateways and vLLM put on half an answer."""


async def complete(client: Client, model: str, request: Request, refusals: Refusals) -> Reply:
    # The older name first: Ollama ignores its successor without a word.
    limit = "max_completion_tokens" if "max_tokens" in refusals.settings else "max_tokens"
    body = given(
        model=model,
        messages=[{"role": "system", "content": request.system}, *map(_message, request.history)],
        temperature=request.temperature,
        top_p=request.top_p,
        reasoning_effort=effort_name(request.effort),
        tools=[{"type": "function", "function": asdict(tool)} for tool in request.tools] or None,
        **{limit: request.max_tokens},
    )
    if request.schema is not None:
        body["response_format"] = {"type": "json_schema", "json_schema": schema_format(request.schema)}
    if request.logprobs:
        body |= {"logprobs": True, "top_logprobs": 5}
    return await client.post("/chat/completions", body, _reply)


def _message(item: UserMessage | Reply | ToolResult) -> dict[str, Any]:
    if isinstance(item, UserMessage):
        images = [{"type": "image_url", "image_url": {"url": image.data_url}} for image in item.images]
        return {"role": "user", "content": [*images, {"type": "text", "text": item.text}] if images else item.text}
    if isinstance(item, ToolResult):
        return {"role": "tool", "tool_call_id": item.call.id, "content": item.text}
    return item.wire[0] if item.wire else {"role": "assistant", "content": item.text}


def _reply(data: Any) -> Reply:
    choice = data["choices"][0]
    if choice.get("error") or choice.get("finish_reason") in _UNFINISHED:
        raise ValueError("the server gave out in mid-answer")
    message = choice["message"]
    content = message.get("content") or message.get("refusal") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    calls, wire_calls = [], []
    for index, call in enumerate(message.get("tool_calls") or ()):
        arguments = arguments_text(call["function"].get("arguments"))
        calls.append(ToolCall(call.get("id") or f"call_{index}", str(call["function"]["name"]), arguments))
        # Other keys go back as they came: some servers sign their calls.
        function = {"name": calls[-1].name, "arguments": arguments}
        wire_calls.append({**call, "id": calls[-1].id, "type": "function", "function": function})
        wire_calls[-1].pop("index", None)
    wire = {"role": "assistant", "content": text} | ({"tool_calls": wire_calls} if calls else {})
    stop = "refusal" if message.get("refusal") else _STOPS.get(choice.get("finish_reason"), "done")
    tokens = [
        Token(token["token"], [(other["token"], other["logprob"]) for other in token.get("top_logprobs") or ()])
        for token in (choice.get("logprobs") or {}).get("content") or ()
    ]
    thinking = message.get("reasoning_content") or message.get("reasoning") or ""
    return Reply(text, calls, if_readable(_usage, data.get("usage")), stop, [wire], str(thinking), tokens)


def _usage(usage: Any) -> TokenUsage:
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    return TokenUsage.of(usage.get("prompt_tokens"), usage.get("completion_tokens"), cached)
