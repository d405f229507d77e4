"""What all kinds of target share: the request for one turn, and the conversation."""

import time
import uuid
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

from holodeck.agent.answer import Answer
from holodeck.agent.attachments import Attachment
from holodeck.agent.targets.mocked_calls import add_mocked_calls, stop_unmockable
from holodeck.agent.targets.open_calls import OpenCalls
from holodeck.agent.targets.returned import Returned, read_returned
from holodeck.agent.targets.session import TargetSession
from holodeck.agent.targets.traced_turn import SpanPricer, add_trace
from holodeck.config.schema.cases import Case
from holodeck.config.schema.history import as_openai_messages
from holodeck.config.tool_names import KnownTools
from holodeck.errors import StepError
from holodeck.models.messages import SetupError, UsageTracker
from holodeck.models.prices import Pricer
from holodeck.models.retries import RetryPolicy, with_retries
from holodeck.raw_spans import SpanLog
from holodeck.recording import Recording, current_recording, current_scope
from holodeck.tracing.capture import Capture, TraceContext
from holodeck.tracing.turn_trace import read_trace


class TargetRequest(NamedTuple):
    """What a target may be given for one turn."""

    input: str
    prompt: str
    history: list[dict[str, Any]]
    """The case's history and the earlier turns, in OpenAI's chat format."""
    conversation_id: str
    vars: Mapping[str, Any]
    files: Sequence[Attachment]
    session: TargetSession
    trace: TraceContext = TraceContext()


class Connectable(Protocol):
    """A target of any kind, before it is connected."""

    @property
    def source(self) -> str:
        """A digest of the user's code behind it."""
        ...

    @property
    def takes(self) -> Collection[str]:
        """The names of the values that it uses."""
        ...

    def connected(self) -> AbstractAsyncContextManager[Callable[[TargetRequest], Awaitable[Any]]]:
        """Yield the function that asks it for one turn."""
        ...


@dataclass(frozen=True)
class TargetResponder:
    """A target, ready to be asked."""

    send: Callable[[TargetRequest], Awaitable[Any]]
    prompt_for: Callable[[Case], str]
    pricer: Pricer | None
    policy: RetryPolicy
    takes: Collection[str]
    """The names of the values that it uses."""
    capture: Capture
    span_pricer: SpanPricer

    @property
    def known_tools(self) -> KnownTools:
        return {}

    def start(self, case: Case) -> "_TargetConversation":
        return _TargetConversation(self, case)


class _TargetConversation:
    def __init__(self, target: TargetResponder, case: Case) -> None:
        self._target = target
        self._vars = case.vars
        self._prompt = target.prompt_for(case)
        self._session = TargetSession((current_recording() or Recording()).secrets)
        self._scope = current_scope()
        self._has_reported_calls = False
        self._log = SpanLog()
        self._open_calls = OpenCalls()
        self._id = ""
        if "conversation_id" in target.takes:
            self._id = str(uuid.uuid4())
        self._history = as_openai_messages(case.history or ())

    async def _has_called_tools(self) -> bool:
        """A retry runs the target from its start, and could refund an order a second time."""
        if self._has_reported_calls or self._session.broke_after_a_call or self._scope.mocked_calls:
            return True
        await self._target.capture.collect(self._log)
        return bool(read_trace(self._log, self._open_calls.spans).calls)

    async def ask(self, text: str, files: Sequence[Attachment], answer: Answer) -> None:
        request = TargetRequest(text, self._prompt, self._history, self._id, self._vars, files, self._session)
        self._log = SpanLog(
            room=self._log.room - len(self._log.readers),
            question=text,
            earlier_questions=(*self._log.earlier_questions, self._log.question),
            offered_tools=self._log.offered_tools,
            before_tool=partial(stop_unmockable, self._scope),
        )
        self._try_ended = 0.0
        returned = None
        mocked_before = len(self._scope.mocked_calls)
        try:
            send = partial(self._send, request)
            given = await with_retries("target", send, self._target.policy, answer.tracker, self._has_called_tools)
            returned = read_returned(given, text)
            self._session.has_begun = True
            _fill_in(answer, returned)
            self._history += [{"role": "user", "content": text}, {"role": "assistant", "content": answer.text or ""}]
            self._count(returned, answer.tracker)
        finally:
            if not returned:
                answer.events += self._session.unfinished_calls
                answer.reports_calls = False
            await self._add_trace(answer, returned)
            if self._scope.mocks:
                add_mocked_calls(answer, self._scope.mocked_calls[mocked_before:], self._scope)
        self._has_reported_calls |= bool(answer.calls)

    async def _send(self, request: TargetRequest) -> Any:
        capture = self._target.capture
        was_taken_up = True
        try:
            return await self._target.send(request._replace(trace=capture.begin_try(self._log)))
        except StepError as error:
            was_taken_up = not (error.is_rate_limit or isinstance(error, SetupError))
            raise
        finally:
            capture.end_try(self._log, was_taken_up=was_taken_up)
            self._try_ended = time.time()

    async def _add_trace(self, answer: Answer, returned: Returned | None) -> None:
        capture = self._target.capture
        try:
            await capture.end_turn(self._log)
        finally:
            if self._log.readers or self._log.gaps or (self._log.function_calls and self._open_calls.spans):
                trace = read_trace(self._log, self._open_calls.spans)
                add_trace(answer, trace, returned, self._target.span_pricer)
                self._open_calls.update(trace, answer)
            answer.entered = list(self._log.entered)
            if self._try_ended:
                answer.seconds_after_reply = time.time() - self._try_ended
        unseen = returned and not (answer.reports_calls or answer.gaps) and capture.why_unseen(self._log)
        if unseen:
            answer.gaps = [unseen]
            answer.has_unknown_calls = True

    def _count(self, returned: Returned, tracker: UsageTracker) -> None:
        cost = returned.cost
        if cost is None and returned.usage and self._target.pricer:
            cost = self._target.pricer(returned.usage)
        tracker.usages.append(returned.usage)
        tracker.costs.append(cost)


def _fill_in(answer: Answer, returned: Returned) -> None:
    answer.add([*returned.events, returned.text])
    answer.note_stop(returned.stop)
    answer.reports_calls = returned.reports_calls
    answer.retrieved = returned.context
    answer.first_token_ms = returned.first_token_ms
