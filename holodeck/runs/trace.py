"""Read an attempt's trace, in which each long text and each message of a history is stored once."""

import re
from typing import Any

from holodeck.runs.results import Span, TestResult

SAME_AS = "$same_as"
"""`{"$same_as": "/tool_invocations/3/result"}` stands for the value at that JSON pointer within the attempt."""
REPEATED = "$repeated"
"""`{"$repeated": 12}` stands for that many messages which earlier spans show."""
_PART_OF_A_CALL = re.compile(r"/tool_invocations/\d+/(args|result)")


def trace_of(result: TestResult) -> list[Span]:
    """Return an attempt's spans in order of their start, each after its parent, with their texts filled in.

    A run from before traces gives its conversation and tool calls, with no timings.
    """
    if not result.trace:
        return _from_conversation(result)
    spans: list[Span] = []
    earlier: set[str] = set()
    for span in result.trace:
        changes = {"input": _filled(span.input, result), "output": _filled(span.output, result)}
        if span.parent not in earlier:  # A run file may come from anyone, and a loop of parents has no root.
            changes["parent"] = None
        if span.id not in earlier:
            spans.append(span.model_copy(update=changes))
        earlier.add(span.id)
    return spans


def _filled(value: Any, result: TestResult) -> Any:
    if isinstance(value, list):
        return [_filled(item, result) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {SAME_AS}:
        return _follow(value, result)
    return {key: _filled(item, result) for key, item in value.items()}


def _follow(reference: dict[str, Any], result: TestResult) -> Any:
    """What it leads to is not filled in again, so references cannot multiply."""
    pointer = str(reference[SAME_AS])
    found: Any = result
    try:
        for escaped in pointer.split("/")[1:]:
            step = escaped.replace("~1", "/").replace("~0", "~")
            if isinstance(found, list):
                found = found[int(step)]
            elif isinstance(found, dict):
                found = found[step]
            else:
                found = vars(found)[step]
    except (LookupError, ValueError, TypeError):
        return reference
    if isinstance(found, str) or _PART_OF_A_CALL.fullmatch(pointer):
        return found
    return reference


def _from_conversation(result: TestResult) -> list[Span]:
    spans: list[Span] = []
    turn: Span | None = None
    for message in result.conversation:
        place: dict[str, Any] = {"id": str(len(spans) + 1), "turn": message.turn}
        if turn is None or message.turn != turn.turn:  # A user's closing message begins no turn.
            turn = Span(kind="agent", name=turn_name(message.turn), input=message.content, **place)
            spans.append(turn)
        elif message.role == "assistant":
            turn.output = message.content
        elif call := result.call_at(message.tool_call):
            content = {"input": call.args, "output": call.result, "error": call.error, "tool_call": message.tool_call}
            spans.append(Span(kind="tool", name=call.name, parent=turn.id, **content, **place))
    return spans


def turn_name(index: int) -> str:
    """Return the name of the span that holds all of a turn."""
    return f"Turn {index + 1}"
