"""Messages in OpenAI's chat format: what the agent said, thought and called in the last turn."""

import json
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Literal, Self

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, field_validator, model_validator

from holodeck.agent.answer import Thought
from holodeck.agent.targets.reported_calls import ReportedCall
from holodeck.config.written_json import AS_WRITTEN
from holodeck.runs.results import ToolInvocation
from holodeck.tracing.messages import TOOL_ERROR
from holodeck.tracing.refusals import is_frameworks_refusal

_LANGCHAIN_ROLES = {"human": "user", "ai": "assistant"}
_ARGUMENT_KEYS = ("arguments", "args", "input", "parameters")
_ARGUMENTS = AliasChoices(*(AliasPath("function", key) for key in _ARGUMENT_KEYS), *_ARGUMENT_KEYS)


class Call(BaseModel):
    """One entry of a message's `tool_calls`."""

    model_config = ConfigDict(from_attributes=True, coerce_numbers_to_str=True)

    id: str | None = None
    name: str = Field(validation_alias=AliasChoices(AliasPath("function", "name"), "name"))
    arguments: Any = Field(None, validation_alias=_ARGUMENTS)

    @cached_property
    def args(self) -> dict[str, Any] | None:
        """Its arguments, or None if they are no JSON object."""
        parsed = _parsed(self.arguments or {})
        return parsed if isinstance(parsed, dict) else None

    def invocation(self, answer: "Message | None") -> ToolInvocation:
        """Arguments that are no JSON object are the model's mistake, and no reason to break the attempt."""
        if self.args is None:
            problem = f"the arguments must be a JSON object, not: {self.arguments}"
            return ReportedCall(name=self.name, result=answer and answer.result, error=problem, ran=False).invocation()
        call = ReportedCall(name=self.name, args=self.args)
        if answer:
            call.result = answer.result
            call.status = answer.status
            call.ran = answer.ran and not is_frameworks_refusal(answer.text)
            call.is_error = bool(answer.is_error or TOOL_ERROR.match(answer.text))
        return call.invocation()


def _parsed(arguments: Any) -> Any:
    if not isinstance(arguments, str):
        return arguments
    try:
        return json.loads(arguments, **AS_WRITTEN)
    except (ValueError, RecursionError):
        return None


class Message(BaseModel):
    """One message, as a map or as an object of OpenAI's SDK or of LangChain."""

    model_config = ConfigDict(from_attributes=True, coerce_numbers_to_str=True)

    role: Literal["system", "developer", "user", "assistant", "tool"] = Field(
        validation_alias=AliasChoices("role", "type")
    )
    content: Any = None
    refusal: str | None = None
    thinking: Any = Field(None, validation_alias=AliasChoices("reasoning_content", "reasoning", "thinking"))
    tool_calls: list[Call] | None = None
    tool_call_id: str | None = None
    id: Any = None
    name: Any = None
    status: Any = None
    is_error: bool | None = None
    ran: bool = True
    finish_reason: str | None = None

    @field_validator("role", mode="before")
    @classmethod
    def _in_openais_words(cls, role: Any) -> Any:
        return _LANGCHAIN_ROLES.get(role, role) if isinstance(role, str) else role

    @model_validator(mode="after")
    def _is_in_this_format(self) -> Self:
        """A tool call that is written in another format must not read as no call."""
        if self.role != "assistant":
            return self
        if self.model_fields_set.isdisjoint({"content", "refusal", "tool_calls"}):
            raise ValueError("it has neither content nor tool_calls")
        if not isinstance(self.content, str | list | None):
            raise ValueError("its content must be text or a list of parts")
        if not self.tool_calls and any("tool" in str(_field(part, "type")) for part in self._parts):
            raise ValueError("its tool calls must be under tool_calls, as in OpenAI's chat format")
        return self

    @property
    def _parts(self) -> list[Any]:
        return self.content if isinstance(self.content, list) else []

    @property
    def text(self) -> str:
        """Its content, or that of its text parts."""
        if self.content and isinstance(self.content, str):
            return self.content
        texts = [part if isinstance(part, str) else _field(part, "text") for part in self._parts]
        return "".join(text for text in texts if isinstance(text, str)) or self.refusal or ""

    @property
    def result(self) -> Any:
        """What a tool gave: its text, or its content as it is if that is more than text."""
        is_only_text = self._parts and all(_field(part, "type") == "text" for part in self._parts)
        return self.text if is_only_text else self.content


def _field(part: Any, name: str) -> Any:
    if isinstance(part, dict):
        return part.get(name)
    return getattr(part, name, None)


def last_turn(messages: Sequence[Message], asked: str) -> Sequence[Message]:
    """Return the messages after the user's question, since a target may return the whole history.

    An agent may add messages in the user's name as it works, so the question is the last of them that has its text.
    """
    users = [position for position, message in enumerate(messages) if message.role == "user"]
    asking = [position for position in users if asked.strip() in messages[position].text]
    question = max(asking or users, default=-1)
    return messages[question + 1 :]


def events_of(turn: Sequence[Message]) -> list[str | Thought | ToolInvocation]:
    """Return what was said, thought and called, in order, with each call's result. Raises StepError."""
    answers = _answers(turn)
    events: list[str | Thought | ToolInvocation] = []
    for message in turn:
        if message.role != "assistant":
            continue
        if message.thinking and isinstance(message.thinking, str):
            events.append(Thought(message.thinking))
        if message.text:
            events.append(message.text)
        events += [call.invocation(answers.get(id(call))) for call in message.tool_calls or ()]
    return events


def _answers(turn: Sequence[Message]) -> dict[int, Message]:
    """By the identity of each call. Ids may be missing or repeated, and calls that share one are answered in order."""
    answers = {}
    waiting: list[Call] = []
    for message in turn:
        waiting += message.tool_calls or ()
        position = _answered_by(message, waiting) if message.role == "tool" else None
        if position is not None:
            answers[id(waiting.pop(position))] = message
    return answers


def _answered_by(result: Message, waiting: Sequence[Call]) -> int | None:
    """Parallel calls may end in any order, so a result without `tool_call_id` goes by its `id` or its tool's name."""
    call_id = result.tool_call_id or result.id
    by_id = (position for position, call in enumerate(waiting) if call_id and call.id == call_id)
    if result.tool_call_id:
        return next(by_id, None)
    by_name = (position for position, call in enumerate(waiting) if call.name == result.name)
    return next(chain(by_id, by_name, range(len(waiting))), None)
