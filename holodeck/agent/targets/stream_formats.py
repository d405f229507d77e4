"""The streams that are read with no path: OpenAI's two, Anthropic's, Ollama's, the AI SDK's two and AG-UI's."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from holodeck.agent.targets.stream_events import Event
from holodeck.agent.targets.transcript import Transcript
from holodeck.errors import StepError
from holodeck.models.formats.chat import UNFINISHED

_FINISH_REASONS = {"max_tokens": "length", "max_output_tokens": "length", "content-filter": "content_filter"}


class StreamFormat(NamedTuple):
    """How to tell a kind of stream, and how to read it."""

    name: str
    has: Callable[[Event], bool]
    """Whether an event shows that the stream is of this kind."""
    read: Callable[[Event, Transcript], None]
    reports_every_call: bool = False
    """An agent behind a model's protocol may call tools of its own unseen."""


def checked_finish_reason(reason: Any) -> str | None:
    """Return the reason in the words of OpenAI's chat format. Raises StepError if it marks half an answer."""
    if not isinstance(reason, str):
        return None
    if reason in UNFINISHED:
        raise StepError(f"the target failed in mid-answer (its finish reason is {reason})")
    return _FINISH_REASONS.get(reason, reason)


def _finish(transcript: Transcript, reason: Any = None) -> None:
    transcript.is_finished = True
    transcript.finish_reason = checked_finish_reason(reason) or transcript.finish_reason


def _is_chat_chunk(event: Event) -> bool:
    choices = event.data.get("choices")
    return isinstance(choices, list) and any(isinstance(choice, dict) and "delta" in choice for choice in choices)


def _chat(event: Event, transcript: Transcript) -> None:
    for choice in event.data.get("choices") or ():
        if choice.get("index"):
            continue
        delta = choice.get("delta") or {}
        if delta.get("role") == "tool":
            transcript.result(delta.get("tool_call_id") or "", delta.get("content"))
            continue
        if delta.get("content") or delta.get("tool_calls"):
            transcript.begin_reply(event.data.get("id"))
        transcript.think(delta.get("reasoning_content") or delta.get("reasoning"))
        transcript.say(delta.get("content") or delta.get("refusal"))
        for call in delta.get("tool_calls") or ():
            _chat_call(call, transcript)
        if choice.get("finish_reason"):
            _finish(transcript, choice["finish_reason"])
    transcript.usage = event.data.get("usage") or transcript.usage


def _chat_call(call: dict[str, Any], transcript: Transcript) -> None:
    """Some servers give every call the same index, and some repeat its id and name in each piece."""
    index = call.get("index")
    function = call.get("function") or {}
    is_the_same = call.get("id") and call["id"] == transcript.id_of(index)
    if function.get("name") and not is_the_same:
        transcript.call(index, function["name"], call_id=call.get("id"))
    transcript.add_arguments(index, function.get("arguments"))


def _responses(event: Event, transcript: Transcript) -> None:
    data = event.data
    match data.get("type"):
        case "response.created":
            transcript.begin_reply()
        case "response.output_text.delta" | "response.refusal.delta":
            transcript.say(data["delta"])
        case "response.reasoning_text.delta" | "response.reasoning_summary_text.delta":
            transcript.think(data["delta"])
        case "response.output_item.done":
            _responses_item(data["item"], transcript)
        case "response.completed" | "response.incomplete":
            transcript.usage = data["response"].get("usage") or {}
            _finish(transcript, (data["response"].get("incomplete_details") or {}).get("reason"))


def _responses_item(item: dict[str, Any], transcript: Transcript) -> None:
    match item.get("type"):
        case "function_call":
            transcript.call(item["call_id"], item["name"], item.get("arguments"))
        case "function_call_output":
            transcript.result(item["call_id"], item.get("output"))
        case "mcp_call":
            transcript.call(item["id"], item["name"], item.get("arguments"))
            transcript.result(item["id"], item.get("error") or item.get("output"), is_error=bool(item.get("error")))


def _anthropic(event: Event, transcript: Transcript) -> None:
    data = event.data
    match data.get("type"):
        case "message_start":
            transcript.begin_reply()
            _anthropic_usage(data["message"].get("usage"), transcript)
        case "content_block_start":
            _anthropic_block(data["index"], data["content_block"], transcript)
        case "content_block_delta":
            transcript.say(data["delta"].get("text"))
            transcript.think(data["delta"].get("thinking"))
            transcript.add_arguments(data["index"], data["delta"].get("partial_json"))
        case "message_delta":
            transcript.finish_reason = checked_finish_reason(data["delta"].get("stop_reason"))
            _anthropic_usage(data.get("usage"), transcript)
        case "message_stop":
            _finish(transcript)


def _anthropic_block(index: int, block: dict[str, Any], transcript: Transcript) -> None:
    if block["type"].endswith("tool_use"):
        transcript.call(index, block["name"], block.get("input"), block.get("id"))
    elif block["type"].endswith("tool_result"):
        transcript.result(block["tool_use_id"], block.get("content"), is_error=bool(block.get("is_error")))
    else:
        transcript.say(block.get("text"))


def _anthropic_usage(usage: dict[str, Any] | None, transcript: Transcript) -> None:
    """Each count is the total so far."""
    transcript.usage |= {name: count for name, count in (usage or {}).items() if count is not None}


def _is_ollamas(event: Event) -> bool:
    return {"model", "done"} <= event.data.keys() and not event.data.keys().isdisjoint({"message", "response"})


def _ollama(event: Event, transcript: Transcript) -> None:
    data = event.data
    message = data.get("message") or {}
    if _is_ollamas(event):
        transcript.begin_reply()
    transcript.think(message.get("thinking") or data.get("thinking"))
    transcript.say(message.get("content") or data.get("response"))
    for call in message.get("tool_calls") or ():
        transcript.call(call.get("id"), call["function"]["name"], call["function"].get("arguments"))
    if data.get("done"):
        _finish(transcript, data.get("done_reason"))
        if "eval_count" in data:
            transcript.usage = {"input_tokens": data.get("prompt_eval_count", 0), "output_tokens": data["eval_count"]}


def _ai_sdk(event: Event, transcript: Transcript) -> None:
    data = event.data
    match data.get("type"):
        case "start":
            transcript.begin_reply()
        case "text-delta":
            transcript.say(data["delta"])
        case "reasoning-delta":
            transcript.think(data["delta"])
        case "tool-input-available":
            transcript.call(data["toolCallId"], data["toolName"], data.get("input"))
        case "tool-input-error":
            transcript.call(data["toolCallId"], data["toolName"], data.get("input"))
            transcript.result(data["toolCallId"], data.get("errorText"), ran=False)
        case "tool-approval-request":
            transcript.hold(data["toolCallId"])
        case "tool-output-denied":
            transcript.result(data["toolCallId"], "denied", ran=False)
        case "tool-output-available" if not data.get("preliminary"):
            transcript.result(data["toolCallId"], data.get("output"))
        case "tool-output-error":
            transcript.result(data["toolCallId"], data.get("errorText"), is_error=True)
        case "finish":
            _finish(transcript, data.get("finishReason"))


def _ai_sdk_4(event: Event, transcript: Transcript) -> None:
    data = event.data
    match event.label:
        case "0":
            transcript.say(event.value)
        case "g":
            transcript.think(event.value)
        case "3":
            raise StepError(f"the target's stream reported an error: {event.value}")
        case "9":
            transcript.call(data["toolCallId"], data["toolName"], data.get("args"))
        case "a":
            transcript.result(data["toolCallId"], data.get("result"))
        case "d":
            usage = data.get("usage") or {}
            transcript.usage["input_tokens"] = usage.get("promptTokens")
            transcript.usage["output_tokens"] = usage.get("completionTokens")
            _finish(transcript, data.get("finishReason"))


def _ag_ui(event: Event, transcript: Transcript) -> None:
    data = event.data
    match data.get("type"):
        case "RUN_STARTED":
            transcript.begin_reply()
        case "TEXT_MESSAGE_START":
            transcript.new_paragraph()
        case "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK":
            transcript.say(data.get("delta"))
        case "REASONING_MESSAGE_CONTENT" | "REASONING_MESSAGE_CHUNK" | "THINKING_TEXT_MESSAGE_CONTENT":
            transcript.think(data.get("delta"))
        case "TOOL_CALL_START" | "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK":
            _ag_ui_call(data, transcript)
        case "TOOL_CALL_RESULT":
            transcript.result(data["toolCallId"], data.get("content"))
        case "RUN_FINISHED":
            if _is_interrupt(data.get("outcome")):
                transcript.hold_all()
            _finish(transcript)


def _is_interrupt(outcome: Any) -> bool:
    """A draft of the protocol has the bare word."""
    if isinstance(outcome, dict):
        outcome = outcome.get("type")
    return bool(outcome == "interrupt")


def _ag_ui_call(data: dict[str, Any], transcript: Transcript) -> None:
    call_id = data.get("toolCallId") or transcript.latest_key
    if transcript.id_of(call_id) is None:
        transcript.call(call_id, data["toolCallName"])
    transcript.add_arguments(call_id, data.get("delta"))


def _has_type(*types: str) -> Callable[[Event], bool]:
    return lambda event: event.data.get("type") in types


_FORMATS = (
    StreamFormat("OpenAI's chat", _is_chat_chunk, _chat),
    StreamFormat("OpenAI's Responses", _has_type("response.created", "response.output_text.delta"), _responses),
    StreamFormat("Anthropic's", _has_type("content_block_start", "content_block_delta"), _anthropic),
    StreamFormat("Ollama's", _is_ollamas, _ollama),
    StreamFormat("the AI SDK's", _has_type("start-step", "text-start", "tool-input-available"), _ai_sdk, True),
    StreamFormat("the AI SDK's", lambda event: event.label in ("0", "3", "9", "f"), _ai_sdk_4, True),
    StreamFormat("AG-UI's", _has_type("RUN_STARTED", "TEXT_MESSAGE_CONTENT"), _ag_ui, True),
)


def format_of(events: Sequence[Event]) -> StreamFormat | None:
    """Return the well-known format that these events are in, if any."""
    return next((known for event in events for known in _FORMATS if known.has(event)), None)
