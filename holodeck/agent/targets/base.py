"""What all kinds of target share: the request for one turn, and the conversation."""

import uuid
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from holodeck.agent.answer import Answer
from holodeck.agent.attachments import Attachment
from holodeck.agent.targets.returned import Returned, read_returned
from holodeck.config.schema.cases import Case
from holodeck.config.tool_names import KnownTools
from holodeck.models.messages import UsageTracker
from holodeck.models.prices import Pricer
from holodeck.models.retries import RetryPolicy, with_retries


class TargetRequest(NamedTuple):
    """What a target may be given for one turn."""

    input: str
    prompt: str
    history: list[dict[str, str]]
    """Earlier turns, as {role, content}."""
    conversation_id: str
    vars: Mapping[str, Any]
    files: Sequence[Attachment]
    traceparent: str = ""
    """The W3C trace context for a service or program to report its spans under."""


@dataclass(frozen=True)
class TargetResponder:
    """A Python or HTTP target, ready to be asked."""

    send: Callable[[TargetRequest], Awaitable[Any]]
    prompt_for: Callable[[Case], str]
    pricer: Pricer | None
    policy: RetryPolicy
    takes: Collection[str]
    """The names of the values that it uses."""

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
        self._policy = target.policy
        self._id = ""
        if "conversation_id" in target.takes:
            self._id = str(uuid.uuid4())
        self._history: list[dict[str, str]] = [message.model_dump() for message in case.earlier_messages or ()]

    async def ask(self, text: str, files: Sequence[Attachment], answer: Answer) -> None:
        request = TargetRequest(text, self._prompt, self._history, self._id, self._vars, files)
        given = await with_retries("target", partial(self._target.send, request), self._policy, answer.tracker)
        returned = read_returned(given)
        if returned.tool_calls:  # A retry runs the target from its start, and could refund an order a second time.
            self._policy = self._policy._replace(retries=0, waits_out_limits=False)
            answer.events += [call.invocation() for call in returned.tool_calls]
        answer.reports_calls = "tool_calls" in returned.model_fields_set
        answer.say(returned.text)
        self._history += [{"role": "user", "content": text}, {"role": "assistant", "content": answer.text or ""}]
        answer.retrieved = list(returned.context or ())
        self._count(returned, answer.tracker)

    def _count(self, returned: Returned, tracker: UsageTracker) -> None:
        usage = returned.usage.counted() if returned.usage else None
        cost = returned.cost
        if cost is None and usage and self._target.pricer:
            cost = self._target.pricer(usage)
        tracker.usages.append(usage)
        tracker.costs.append(cost)
