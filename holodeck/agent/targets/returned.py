"""What a target returns, read into plain data."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from holodeck.agent.answer import Thought
from holodeck.agent.targets.chat_messages import Message, events_of, last_turn
from holodeck.agent.targets.reported_calls import ReportedCall, plain_data
from holodeck.agent.targets.reported_usage import TargetUsage
from holodeck.config.written_json import written_text
from holodeck.errors import StepError
from holodeck.models.formats.chat import STOPS
from holodeck.models.http_replies import check_size
from holodeck.models.messages import Stop
from holodeck.runs.results import TokenUsage, ToolInvocation


@dataclass(slots=True)
class Returned:
    """What a target gave for one turn."""

    text: str
    events: list[str | Thought | ToolInvocation] = field(default_factory=list)
    """What it said, thought and called before its answer, in order."""
    reports_calls: bool = False
    """Whether no calls among the events means that it made none."""
    has_own_list: bool = False
    """Whether it gave `tool_calls`. Messages, in contrast, lack the calls of sub-agents."""
    context: list[str] = field(default_factory=list)
    usage: TokenUsage | None = None
    cost: float | None = None
    first_token_ms: int | None = None
    stop: Stop = "done"

    @property
    def tool_calls(self) -> list[ToolInvocation]:
        """The tool calls among the events."""
        return [event for event in self.events if isinstance(event, ToolInvocation)]


class _Given(BaseModel):
    model_config = ConfigDict(extra="forbid", from_attributes=True, allow_inf_nan=False)

    text: str | None = None
    messages: list[Message] | None = None
    tool_calls: list[ReportedCall] | None = None
    context: list[Any] | str | None = None
    usage: TargetUsage | None = None
    cost: float | None = Field(None, ge=0)
    first_token_ms: float | None = Field(None, ge=0, lt=2**63)


def read_returned(returned: Any, asked: str) -> Returned:
    """Return what a target gave to the message `asked`, with none of the user's objects in it. Raises StepError."""
    if isinstance(returned, Returned):
        return returned
    if isinstance(returned, str):
        check_size(len(returned))
        return Returned(str.__str__(returned))  # Not the user's own subclass.
    given = _validated(returned)
    read = Returned(given.text or "", context=_chunks(given.context), cost=given.cost)
    if given.messages is not None:
        _read_messages(read, last_turn(given.messages, asked), has_text=given.text is not None)
    if given.tool_calls:
        said = [event for event in read.events if not isinstance(event, ToolInvocation)]
        read.events = [*said, *(call.invocation() for call in given.tool_calls)]
    read.has_own_list = "tool_calls" in given.model_fields_set
    read.reports_calls = given.messages is not None or read.has_own_list
    if given.usage:
        read.usage = given.usage.counted()
    if given.first_token_ms is not None:
        read.first_token_ms = round(given.first_token_ms)
    check_size(len(read.text) + sum(map(_size, [*read.events, *read.context])))
    return read


def _read_messages(read: Returned, turn: Sequence[Message], *, has_text: bool) -> None:
    """The answer is the agent's last message, unless the target gave its text too."""
    replies = [message for message in turn if message.role == "assistant"]
    if not replies and not has_text:
        raise StepError("the target's messages have no assistant message after the user's")
    read.events = events_of(turn)
    if not replies:
        return
    last = replies[-1]
    read.stop = "refusal" if last.refusal else STOPS.get(last.finish_reason or "", "done")
    if not has_text:
        read.text = last.text
    if last.text and last.text == read.text:
        del read.events[-1 - len(last.tool_calls or ())]


def _size(event: str | Thought | ToolInvocation) -> int:
    if isinstance(event, ToolInvocation):
        return event.bytes + len(json.dumps(event.args))
    if isinstance(event, Thought):
        return len(event.text)
    return len(event)


def _chunks(context: list[Any] | str | None) -> list[str]:
    if isinstance(context, str):
        return [context]
    return [_chunk_text(chunk) for chunk in context or ()]


def _chunk_text(chunk: Any) -> str:
    if isinstance(chunk, str):
        return chunk
    plain = plain_data(chunk)
    return written_text(chunk) or json.dumps(plain, ensure_ascii=False)


def _validated(returned: Any) -> _Given:
    problem = type(returned).__name__
    if isinstance(returned, list):
        returned = {"messages": returned}
    try:
        given = _Given.model_validate(returned)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"][:1] == ("messages",) and not isinstance(returned, Mapping) and hasattr(returned, "text"):
            return _validated(_without_messages(returned))
        if first["loc"]:
            problem = f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}"
    else:
        if given.text is not None or given.messages is not None:
            return given
        problem += " with no text"
    raise StepError(
        f"the target must give text, or a map of text or messages and any of tool_calls, context, usage and cost "
        f"({problem})"
    )


def _without_messages(result: object) -> dict[str, Any]:
    """A framework's result may have its text, and `messages` in a format of its own."""
    names = _Given.model_fields.keys() - {"messages"}
    return {name: getattr(result, name) for name in names if hasattr(result, name)}
