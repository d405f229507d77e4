"""An `input` that is a list of chat messages, as data sets for chat models have it."""

from typing import Any, Literal

from holodeck.config.schema.base import Block

_ROLES = {"developer": "system", "human": "user", "ai": "assistant", "gpt": "assistant"}
_NEEDED = "each message needs a role (system, user or assistant) and text as its content"


class ChatMessage(Block):
    role: Literal["system", "user", "assistant"]
    content: str


def is_chat(value: object) -> bool:
    """Return whether an input is a list of chat messages."""
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def split_chat(case: dict[str, Any]) -> dict[str, Any]:
    """Return the case with its chat messages split into input, earlier messages and ground truth.

    The last user message is the input. What stands before it is given, and a reply after it is the ground truth.
    """
    messages = [_message(written) for written in case["input"]]
    case = dict(case)
    if messages[-1]["role"] == "assistant" and case.get("ground_truth") is None:
        case["ground_truth"] = messages.pop()["content"]
    if not messages or messages[-1]["role"] != "user":
        raise ValueError("the messages must end with the user's, or with one reply to it if there is no ground truth")
    return case | {"input": messages[-1]["content"], "earlier_messages": messages[:-1] or None}


def _message(written: dict[str, Any]) -> dict[str, str]:
    role = str(written.get("role") or written.get("from"))
    content = written.get("content", written.get("value"))
    if isinstance(content, list) and all(isinstance(part, dict) and part.get("text") for part in content):
        content = "\n".join(str(part["text"]) for part in content)
    role = _ROLES.get(role, role)
    if role not in ("system", "user", "assistant") or not isinstance(content, str) or written.get("tool_calls"):
        raise ValueError(f"{_NEEDED}. Tool calls and images cannot be given this way")
    # OpenAI's older form of a few examples names the speaker in a system message.
    role = {"example_user": "user", "example_assistant": "assistant"}.get(str(written.get("name")), role)
    return {"role": role, "content": content}
