"""Ollama's own format. Its /v1 silently cuts a prompt that is longer than a context which a request cannot set."""

import asyncio
import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any, NamedTuple

from holodeck.errors import StepError
from holodeck.models.client import Client
from holodeck.models.formats.base import Refused, Wire, arguments_text, given, if_readable, read_tokens
from holodeck.models.messages import Reply, Request, SetupError, ToolCall, ToolResult, UserMessage
from holodeck.runs.results import TokenUsage

_ANY_MODELS_CONTEXT = 1024
_ROOM_FOR_A_REPLY = 4096
_LONGEST_REPLY = 16_000
"""A reply that fills the context is asked for again in a larger one, unless it had this many tokens."""
_TEMPLATE_TOKENS = 512
_IMAGE_TOKENS = 4096
_USUAL_BYTES_PER_TOKEN = 3
_HEEDS_TRUNCATE_SINCE = [0, 13]
_TOO_LONG = re.compile(r"exceed.{0,30} context|prompt (is )?too long", re.I)


class _Limits(NamedTuple):
    context: float
    """The model's own, to which the server lowers `num_ctx`. Infinite if it does not say."""
    heeds_truncate: bool


class Ollama:
    """One model on one server. Its context only grows, since each change loads the model again."""

    def __init__(self) -> None:
        self.wire = Wire("ollama", _body, self._send)
        self._context = 2 * _ROOM_FOR_A_REPLY
        self._limits: _Limits | None = None
        self._asking = asyncio.Lock()

    async def _send(self, client: Client, body: dict[str, Any]) -> Reply:
        most_tokens = _most_prompt_tokens(body)
        limits = _Limits(math.inf, heeds_truncate=True)
        if most_tokens > _ANY_MODELS_CONTEXT:
            limits = await self._limits_of(client, body["model"])
        # An older server drops whole messages, and then nothing in its reply shows it.
        if not limits.heeds_truncate and most_tokens > limits.context and len(body["messages"]) > 2:
            raise StepError(
                f"the conversation may be longer than the {limits.context:,} tokens that {body['model']} can read, "
                "and this version of Ollama would cut it without saying so. Upgrade Ollama."
            )
        expected = most_tokens
        if limits.heeds_truncate:
            expected //= _USUAL_BYTES_PER_TOKEN
        self._grow(expected + min(body["options"].get("num_predict", _ROOM_FOR_A_REPLY), _ROOM_FOR_A_REPLY))
        while True:
            context = int(min(self._context, limits.context))
            try:
                reply = await _chat(client, body, context)
            except StepError as error:
                if not _TOO_LONG.search(str(error)):
                    raise
                if context >= min(limits.context, most_tokens):
                    raise _too_long(body["model"], limits) from None
                self._grow(context + 1)
                continue
            usage = reply.usage or TokenUsage()
            if usage.total_tokens >= _ANY_MODELS_CONTEXT - 1:
                limits = await self._limits_of(client, body["model"])
                context = int(min(context, limits.context))
            if usage.total_tokens < context - 1:
                return reply
            if context < limits.context and usage.completion_tokens < _LONGEST_REPLY:
                self._grow(context + 1)
            elif reply.stop == "cut off" and usage.total_tokens <= context:  # It had all of the prompt.
                return reply
            else:
                raise _too_long(body["model"], limits)

    def _grow(self, tokens: int) -> None:
        while self._context < tokens:
            self._context *= 2

    async def _limits_of(self, client: Client, model: str) -> _Limits:
        async with self._asking:
            if not self._limits:
                context = await _if_answered(client, "show", {"model": model}, _context_length)
                version = await _if_answered(client, "version", None, _version)
                self._limits = _Limits(context or math.inf, (version or []) >= _HEEDS_TRUNCATE_SINCE)
            return self._limits


def may_be_cut(request: Request) -> bool:
    """Return whether a prompt could be too long for the smallest context that Ollama has had as its default."""
    return len(request.system) + sum(len(message.text) for message in request.history) > 2048


async def is_served_by(client: Client) -> bool:
    """Return whether the client's server is Ollama."""
    return bool(await _if_answered(client, "version", None, _version))


def _too_long(model: str, limits: _Limits) -> StepError:
    size = "the context"
    if math.isfinite(limits.context):
        size = f"the {limits.context:,} tokens"
    return StepError(f"the conversation is longer than {size} that {model} can read. Shorten it, or use another model.")


def _path(name: str) -> str:
    """Ollama's own API stands beside the /v1 that the client points to."""
    return f"../api/{name}"


async def _if_answered(client: Client, name: str, body: dict[str, Any] | None, read: Callable[[Any], Any]) -> Any:
    """A proxy in front of the server may pass on only its chat."""
    with suppress(StepError):
        return await client.post(_path(name), body, read)
    return None


def _context_length(shown: Any) -> int:
    facts = shown["model_info"]
    return int(facts[f"{facts['general.architecture']}.context_length"])


def _version(data: Any) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", data["version"])]


def _most_prompt_tokens(body: dict[str, Any]) -> int:
    """No tokenizer makes more than one token of a byte."""
    images = sum(len(message.get("images", ())) for message in body["messages"])
    texts = [{**message, "images": None} for message in body["messages"]]
    size = len(json.dumps([texts, body.get("tools")], ensure_ascii=False).encode(errors="replace"))
    return size + _TEMPLATE_TOKENS + _IMAGE_TOKENS * images


async def _chat(client: Client, body: dict[str, Any], context: int) -> Reply:
    sized = body | {"options": body["options"] | {"num_ctx": context}}
    try:
        return await client.post(_path("chat"), sized, _reply)
    except SetupError as error:
        if error.status == 404 and body["model"] not in str(error):
            error.advice = (
                "Check the endpoint. A proxy must pass on Ollama's /api/chat, since its /v1 cuts long prompts. "
                "For a server that is not Ollama, use provider openai_compatible."
            )
        raise


def _body(model: str, request: Request, refused: Refused) -> dict[str, Any]:
    messages = [_message(item, refused) for item in request.history]
    body = given(
        model=model,
        messages=[{"role": "system", "content": request.system}, *messages],
        stream=False,
        truncate=False,
        shift=False,  # Or a long reply would push the prompt out.
        options=given(temperature=request.temperature, top_p=request.top_p, num_predict=request.max_tokens),
        think=request.effort,
        format=request.schema,
        tools=[{"type": "function", "function": asdict(tool)} for tool in request.tools] or None,
    )
    if request.logprobs:
        body |= {"logprobs": True, "top_logprobs": 5}
    return body


def _message(item: UserMessage | Reply | ToolResult, refused: Refused) -> dict[str, Any]:
    if isinstance(item, Reply):
        message = given(role="assistant", content=item.text, tool_calls=[*map(_tool_call, item.calls)] or None)
        if item.wire and "type" not in item.wire[0]:  # With that, it came from /v1/responses, before a switch.
            message = item.wire[0]
        if "earlier_reasoning" in refused:
            return given(**message | {"thinking": None})
        return message
    images = [image.base64 for image in item.images] or None
    if isinstance(item, ToolResult):
        return given(role="tool", content=item.text, images=images, tool_name=item.call.name, tool_call_id=item.call.id)
    return given(role="user", content=item.text, images=images)


def _tool_call(call: ToolCall) -> dict[str, Any]:
    return {"id": call.id, "function": {"name": call.name, "arguments": json.loads(call.arguments)}}


def _reply(data: Any) -> Reply:
    message = data["message"]
    if data.get("done") is False:
        raise ValueError("the server stopped in mid-answer")
    calls = [
        ToolCall(
            call.get("id") or f"call_{index}",
            call["function"]["name"],
            arguments_text(call["function"].get("arguments")),
        )
        for index, call in enumerate(message.get("tool_calls") or ())
    ]
    counts = {key: data.get(key) for key in ("prompt_eval_count", "eval_count") if key in data}
    return Reply(
        text=message.get("content") or "",
        calls=calls,
        usage=if_readable(_usage, counts),
        stop="cut off" if data.get("done_reason") == "length" else "done",
        wire=[message],
        thinking=message.get("thinking") or "",
        tokens=read_tokens(data.get("logprobs")),
    )


def _usage(counts: Any) -> TokenUsage:
    return TokenUsage.of(counts.get("prompt_eval_count"), counts.get("eval_count"))
