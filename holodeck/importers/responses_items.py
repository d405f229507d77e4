"""The items of OpenAI's Responses API that are no messages, as messages of its Chat Completions API."""

from typing import Any

_ARGUMENT_KEYS = ("input", "action", "operation", "queries", "code")
_RESULT_KEYS = ("output", "outputs", "results")


def is_call(kind: str) -> bool:
    """Return whether an item of this type is a tool call."""
    return kind.endswith("_call")


def is_result(kind: str) -> bool:
    """Return whether an item of this type is the result of a call that an earlier item made."""
    return kind.endswith("_call_output")


def call_of(item: dict[str, Any]) -> dict[str, Any]:
    """Return an entry of `tool_calls`. A built-in tool goes by its type, as `web_search` does."""
    arguments = item.get("arguments")
    if arguments is None:
        arguments = {key: item[key] for key in _ARGUMENT_KEYS if item.get(key) is not None}
    name = item.get("name") or item["type"].removesuffix("_call")
    return {"id": item.get("call_id") or item.get("id"), "name": name, "arguments": arguments}


def own_result(item: dict[str, Any]) -> tuple[Any, bool] | None:
    """Return the result of a call that OpenAI ran itself, and whether that is an error."""
    if item.get("call_id") or item["type"] == "function_call":
        return None
    result = next((item[key] for key in ("error", *_RESULT_KEYS) if item.get(key)), item.get("status"))
    return result, bool(item.get("error")) or item.get("status") in ("failed", "incomplete")
