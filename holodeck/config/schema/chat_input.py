"""An `input` that is a list of chat messages, as data sets for chat models have it."""

from typing import Any

from holodeck.config.schema.history import read_messages


def split_chat(case: dict[str, Any]) -> dict[str, Any]:
    """Return the case with its chat messages split into input, history and ground truth.

    The last user message is the input. What stands before it is given, and a reply after it is the ground truth.
    """
    if case.get("history"):
        raise ValueError("give the earlier messages once: in 'history', or in an 'input' that is a list")
    messages = read_messages(case["input"])
    case = dict(case)
    is_a_reply = messages[-1]["role"] == "assistant" and "tool_calls" not in messages[-1]
    if is_a_reply and case.get("ground_truth") is None:
        case["ground_truth"] = messages.pop()["content"]
    if not messages or messages[-1]["role"] != "user":
        raise ValueError("the messages must end with the user's, or with one reply to it if there is no ground truth")
    return case | {"input": messages[-1]["content"], "history": messages[:-1] or None}
