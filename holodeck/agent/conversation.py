"""The tool loop: ask the model, run the tools that it calls, and ask again until it answers."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from holodeck.agent.messages import Provider, Reply, Request, ToolCall, ToolResult, UserMessage
from holodeck.agent.retries import elapsed_ms, with_tries
from holodeck.agent.tools.base import Tool, ToolError
from holodeck.config.json_schema import parse_json
from holodeck.errors import StepError, describe
from holodeck.runs.results import Flag, TokenUsage, ToolInvocation, Try

DEFAULT_MAX_CALLS = 20

_STOPS = {
    "cut off": "The reply was cut off at the token limit.",
    "refusal": "The model refused to answer.",
    "content filter": "The provider's content filter stopped the reply.",
}


@dataclass
class Answer:
    """What one user message led to. It keeps whatever happened before a step broke."""

    text: str | None = None
    events: list[str | ToolInvocation] = field(default_factory=list)
    """What the model said and called, in order."""
    usages: list[TokenUsage | None] = field(default_factory=list)
    time_ms: int = 0
    model_time_ms: int = 0
    tries: list[Try] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)
    fault: str | None = None
    """The model's own failure, such as never leaving the tool loop."""
    error: str | None = None
    """Why there is no answer, through no fault of the model."""

    @property
    def calls(self) -> list[ToolInvocation]:
        return [event for event in self.events if isinstance(event, ToolInvocation)]


@dataclass(frozen=True)
class ToolLoop:
    provider: Provider
    system: str
    tools: Mapping[str, Tool]
    timeout: float
    max_calls: int = DEFAULT_MAX_CALLS
    schema: dict[str, Any] | None = None
    effort: str | None = None

    def start(self) -> "Conversation":
        return Conversation(self)


class Conversation:
    def __init__(self, loop: ToolLoop) -> None:
        self._loop = loop
        self._history: list[UserMessage | Reply | ToolResult] = []

    async def ask(self, message: UserMessage) -> Answer:
        answer = Answer()
        self._history.append(message)
        try:
            await self._until_answered(answer)
        except Exception as error:  # One attempt's trouble must not end the run.
            answer.error = str(error) if isinstance(error, StepError) else describe(error)
        return answer

    async def _until_answered(self, answer: Answer) -> None:
        loop = self._loop
        request = Request(loop.system, self._history, [t.spec for t in loop.tools.values()], loop.schema, loop.effort)
        for _ in range(loop.max_calls):
            reply, took = await with_tries("model", lambda: loop.provider.complete(request), loop.timeout, answer.tries)
            self._history.append(reply)
            answer.usages.append(reply.usage)
            answer.time_ms += took
            answer.model_time_ms += took
            if reply.stop != "done":
                answer.flags.append(Flag(name=reply.stop, kind="robot", message=_STOPS[reply.stop]))
            if reply.text or not reply.calls:
                answer.events.append(reply.text)
            if not reply.calls:
                answer.text = reply.text
                return
            # One after another, in the model's order: a later call may rely on what an earlier one changed.
            for call in reply.calls:
                self._history.append(await self._run_tool(call, answer))
        answer.text = ""
        answer.fault = f"the model was still calling tools after {loop.max_calls} replies (max_turns)"
        answer.flags.append(Flag(name="loop limit", kind="robot", message="The tool loop hit its limit."))

    async def _run_tool(self, call: ToolCall, answer: Answer) -> ToolResult:
        """A bad call or a tool's exception goes back to the model, which may recover."""
        started, args, result, problem = time.perf_counter(), {}, None, None
        try:
            args = _arguments(call)
            if call.name not in self._loop.tools:
                raise ToolError(f"there is no tool named {call.name!r}; there are: {', '.join(self._loop.tools)}")
            result = await self._loop.tools[call.name].run(args)
        except (ToolError, StepError) as error:
            problem = str(error)
            if isinstance(error, StepError):
                raise
        finally:
            took = elapsed_ms(started)
            answer.time_ms += took
            answer.events.append(ToolInvocation.of(call.name, args, result, duration_ms=took, error=problem))
        return ToolResult(call, f"Error: {problem}" if result is None else result, is_error=result is None)


def _arguments(call: ToolCall) -> dict[str, Any]:
    try:
        args = parse_json(call.arguments.strip() or "{}")
    except ValueError:
        args = None
    if not isinstance(args, dict):
        raise ToolError(f"the arguments must be a JSON object, not: {call.arguments}")
    return args
