"""The tool loop: ask the model, run the tools that it calls, and ask again until it answers."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from holodeck.agent.answer import Answer, Thought
from holodeck.agent.attachments import Attachment, with_files
from holodeck.agent.tools.base import Tool, ToolError, ToolNotRunError, ToolOutput
from holodeck.agent.tools.mocked import mock_of, run_mocked
from holodeck.config.json_schema import parse_json
from holodeck.config.schema.cases import Case
from holodeck.config.schema.history import ChatMessage, call_id
from holodeck.config.tool_names import KnownTools
from holodeck.config.written_json import AS_WRITTEN, written_text
from holodeck.errors import StepError
from holodeck.models.messages import Caller, Reply, Request, ToolCall, ToolResult, UserMessage
from holodeck.models.retries import elapsed_ms
from holodeck.raw_spans import MAX_SPANS, SpanLog
from holodeck.recording import Recording, current_recording
from holodeck.runs.nesting import MAX_DEPTH, nests_too_deeply
from holodeck.runs.results import Flag, SpanKind, TokenUsage, ToolInvocation
from holodeck.runs.tally import total_cost
from holodeck.runs.trace import REPEATED
from holodeck.tracing.spans import TimedSpan, message

DEFAULT_MAX_CALLS = 20
MAX_RESULT_CHARACTERS = 20_000_000
LOOP_LIMIT_FLAG = Flag(name="loop limit", kind="robot", message="The tool loop hit its limit.")

_TOO_LONG = f"the tool gave more than {MAX_RESULT_CHARACTERS:,} characters, the most that is passed on"


@dataclass(frozen=True)
class ToolLoop:
    """An agent made of a model, a prompt and tools."""

    model: Caller
    settings: Request
    """Everything in a request but its prompt and history."""
    prompt_for: Callable[[Case], str]
    tools: Mapping[str, Tool]
    max_calls: int = DEFAULT_MAX_CALLS
    budget: float | None = None
    """US dollars for one conversation."""
    mock_timeout: float | None = None

    @property
    def known_tools(self) -> KnownTools:
        """The other names of each tool, by the name that the model is offered."""
        return {name: [tool.long_name] for name, tool in self.tools.items()}

    def start(self, case: Case) -> "_ToolLoopConversation":
        """Begin a conversation, with the case's prompt and earlier messages."""
        return _ToolLoopConversation(self, self.prompt_for(case), case.history or [])


class _ToolLoopConversation:
    def __init__(self, loop: ToolLoop, prompt: str, earlier: Sequence[ChatMessage]) -> None:
        self._loop = loop
        self._history: list[UserMessage | Reply | ToolResult] = list(_entries_of(earlier))
        prompt = "\n\n".join([prompt, *(said.content for said in earlier if said.role == "system")])
        self._request = replace(loop.settings, system=prompt, history=self._history)
        self._spent = 0.0
        self._room = MAX_SPANS
        self._traced = 0
        """How much of the history earlier spans show."""

    async def ask(self, text: str, files: Sequence[Attachment], answer: Answer) -> None:
        loop = self._loop
        first = [
            ToolCall("", name, json.dumps({"query": text})) for name, tool in loop.tools.items() if tool.runs_first
        ]
        found = [(await self._run_tool(call, answer)).text for call in first]
        self._history.append(with_files("\n\n".join([*found, text]), files))
        for _ in range(loop.max_calls):
            reply = await self._call_model(answer)
            self._history.append(reply)
            answer.note_stop(reply.stop)
            if reply.thinking or reply.thinking_tag:
                answer.events.append(Thought(reply.thinking, reply.thinking_tag))
            if reply.text or not reply.calls:
                answer.events.append(reply.text)
            self._spent += answer.tracker.costs[-1] or 0
            if loop.budget and self._spent > loop.budget:
                problem = f"the conversation has cost ${self._spent:.4g}, over max_budget_usd (${loop.budget:g})"
                raise StepError(problem, limit="max_budget_usd")
            if not reply.calls:
                answer.text = reply.text
                return
            # One after another, in the model's order: a later call may rely on what an earlier one changed.
            for call in reply.calls:
                is_cut = reply.stop == "cut off" and call is reply.calls[-1]
                self._history.append(await self._run_tool(call, answer, is_cut=is_cut))
        answer.text = ""
        answer.fault = f"the model was still calling tools after {loop.max_calls} replies (max_turns)"
        answer.flags.append(LOOP_LIMIT_FLAG)

    async def _call_model(self, answer: Answer) -> Reply:
        model = self._loop.model
        tracker = answer.tracker
        calls_before = len(tracker.usages)
        ms_before = tracker.time_ms
        now = time.time()
        span = TimedSpan("model", model.name, now, now, input=self._new_messages(), model=model.name)
        answer.spans.append(span)
        try:
            reply = await model.call(self._request, tracker, lambda reply: reply)
        except StepError as error:
            span.error = str(error)
            raise
        finally:
            span.end = time.time()
            span.usage = TokenUsage.total(tracker.usages[calls_before:])
            span.cost = total_cost(tracker.paid[calls_before:])
        span.start = max(span.start, span.end - (tracker.time_ms - ms_before) / 1000)  # Without the waits.
        span.output = [_as_message(reply)]
        self._traced += 1
        return reply

    def _new_messages(self) -> list[dict[str, Any]]:
        """The prompt is left out, since the run has it."""
        messages = [_as_message(entry) for entry in self._history[self._traced :]]
        if self._traced:
            messages.insert(0, {REPEATED: self._traced})
        self._traced = len(self._history)
        return messages

    async def _run_tool(self, call: ToolCall, answer: Answer, *, is_cut: bool = False) -> ToolResult:
        """A bad call or a tool's exception goes back to the model, which may recover."""
        started = time.perf_counter()
        args: dict[str, Any] = {}
        output = ToolOutput("")
        result = None
        problem = None
        ran = True
        mock = None
        recording = current_recording() or Recording()
        log = recording.spans = SpanLog(room=self._room)
        try:
            if is_cut:  # Its arguments may be valid JSON and still lack their end.
                raise ToolNotRunError(f"the call was cut off at the token limit, and was not run: {call.arguments}")
            args = _arguments(call)
            if call.name not in self._loop.tools:
                raise ToolNotRunError(f"there is no tool named {call.name!r}; there are: {', '.join(self._loop.tools)}")
            tool = self._loop.tools[call.name]
            mock = mock_of(tool)
            if mock:
                output = await run_mocked(tool, mock, args, self._loop.mock_timeout)
            else:
                output = await tool.run(args)
            if len(output.text) > MAX_RESULT_CHARACTERS:
                raise ToolError(_TOO_LONG)
            result = output.text
            answer.retrieved += output.retrieved
            if output.cost:
                answer.tracker.usages.append(None)
                answer.tracker.costs.append(output.cost)
                self._spent += output.cost
        except (ToolError, StepError) as error:
            problem = str(error)
            if len(problem) > MAX_RESULT_CHARACTERS:
                problem = _TOO_LONG
            ran = not isinstance(error, ToolNotRunError)
            if isinstance(error, StepError):
                raise
        finally:
            took = max(0, elapsed_ms(started) - output.waited_ms)
            answer.tool_time_ms += took
            made = ToolInvocation.of(call.name, args, result, duration_ms=took, error=problem, ran=ran)
            made.mocked = ran and mock is not None
            if args:
                made.written_args = written_text(json.loads(call.arguments, **AS_WRITTEN))
            answer.events.append(made)
            recording.spans = None
            now = time.time()
            kind: SpanKind = "retrieval" if output.retrieved else "tool"
            span = TimedSpan(kind, call.name, now - time.perf_counter() + started, now, error=problem, call=made)
            answer.spans += [span, *_within(span, log)]
            answer.gaps = answer.gaps or log.gaps
            self._room -= len(log.readers)
        if result is None:
            return ToolResult(call, f"Error: {problem}", is_error=True)
        return ToolResult(call, result, images=output.images)


def _entries_of(history: Sequence[ChatMessage]) -> Iterator[UserMessage | Reply | ToolResult]:
    for position, said in enumerate(history):
        if said.role == "user":
            yield UserMessage(said.content)
        elif said.role == "assistant":
            past = said.tool_calls or []
            calls = [ToolCall(call_id(position, n), call.name, json.dumps(call.args)) for n, call in enumerate(past)]
            yield Reply(said.content, calls=calls)
            yield from (ToolResult(call, given.result_text) for call, given in zip(calls, past, strict=True))


def _within(call: TimedSpan, log: SpanLog) -> Sequence[TimedSpan]:
    """The spans that a function tool made with `h.span`."""
    if not log.readers:
        return ()
    from holodeck.tracing.turn_trace import read_trace

    spans = read_trace(log).spans
    for span in spans:
        span.parent = span.parent or call
    return spans


def _as_message(entry: UserMessage | Reply | ToolResult) -> dict[str, Any]:
    if isinstance(entry, UserMessage):
        return message("user", entry.text)
    if isinstance(entry, ToolResult):
        return message("tool", entry.text, tool_call_id=entry.call.id)
    calls = [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in entry.calls]
    return message("assistant", entry.text, thinking=entry.thinking, tool_calls=calls)


def _arguments(call: ToolCall) -> dict[str, Any]:
    try:
        args = parse_json(call.arguments.strip() or "{}")
    except ValueError:
        args = None
    if not isinstance(args, dict):
        raise ToolNotRunError(f"the arguments must be a JSON object, not: {call.arguments}")
    if nests_too_deeply(args):
        raise ToolNotRunError(f"the arguments nest more than {MAX_DEPTH} levels deep")
    return args
