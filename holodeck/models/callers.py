"""Ask a model on a server for replies."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import TypeAdapter

from holodeck.errors import StepError
from holodeck.models.client import Client
from holodeck.models.cut_prompts import CutPromptCheck
from holodeck.models.messages import Reply, Request, UsageTracker
from holodeck.models.negotiation import Negotiator
from holodeck.models.prices import Pricer
from holodeck.models.refusals import is_filtered
from holodeck.models.reply_cache import ReplyCache
from holodeck.models.retries import RetryPolicy, with_retries
from holodeck.runs.results import TokenUsage

T = TypeVar("T")


@dataclass
class Server:
    """An endpoint and account, with the retry policy that all calls to it share."""

    address: str
    policy: RetryPolicy
    """Its throttle is passed before the clock starts, so that waiting behind our own calls is not timed."""
    client: Client | None = None
    """A local server has none until it has started."""

    async def post(self, path: str, body: dict[str, Any], read: Callable[[Any], T]) -> T:
        """Send one request, with no retry, and return what `read` makes of the reply."""
        assert self.client
        return await self.client.post(path, body, read)


@dataclass(frozen=True)
class ModelCaller:
    """Calls one model in one role, with retries, pricing and the reply cache."""

    name: str
    role: str
    server: Server
    negotiator: Negotiator
    cut_prompts: CutPromptCheck | None
    """None for the embedded model, which refuses a prompt that is too long."""
    pricer: Pricer | None
    cache: ReplyCache | None
    identity: object
    """Which model this is, for the cache."""

    async def call(self, request: Request, tracker: UsageTracker, read: Callable[[Reply], T]) -> T:
        """Return what `read` makes of the model's reply, and count the call in `tracker`. Raises StepError."""

        def counted(reply: Reply) -> Reply:
            track_usage(tracker, reply.usage, self.pricer)
            return reply.without_inline_thinking()

        async def once() -> tuple[Reply, T]:
            reply = counted(await self._reply(request))
            return reply, read(reply)

        tracker.model = self.name
        key = b""
        if self.cache:
            key = self.cache.key([self.identity, request], tracker)
            stored = self.cache.get(key, tracker)
            if stored:
                return read(counted(_stored_reply().validate_python(stored)))
        before_ms = tracker.time_ms
        reply, result = await with_retries(self.role, once, self.server.policy, tracker)
        assert self.server.client
        if self.cut_prompts and self.negotiator.may_be_cut(self.server.client):
            await self.cut_prompts.verify(request, reply, functools.partial(self._check_for_a_cut, tracker))
        if self.cache:
            self.cache.put(key, reply, tracker.time_ms - before_ms)
        return result

    async def _check_for_a_cut(self, tracker: UsageTracker, request: Request, *, retries: bool = True) -> Reply:
        """The call is paid for, but its time and tokens are not the answer's."""
        policy = self.server.policy
        if not retries:
            policy = policy._replace(retries=0, waits_out_limits=False)
        reply = await with_retries(self.role, functools.partial(self._reply, request), policy, UsageTracker())
        if self.pricer and reply.usage:
            tracker.cut_check_cost += self.pricer(reply.usage)
        return reply

    async def _reply(self, request: Request) -> Reply:
        assert self.server.client
        try:
            return await self.negotiator.send(self.server.client, request)
        except StepError as error:
            if is_filtered(error):
                return Reply("", usage=TokenUsage(), stop="content filter")
            raise


def track_usage(tracker: UsageTracker, usage: TokenUsage | None, pricer: Pricer | None) -> None:
    """Count one call, with its cost if that is known."""
    cost = None
    if pricer and usage:
        cost = pricer(usage)
    tracker.usages.append(usage)
    tracker.costs.append(cost)


@functools.cache
def _stored_reply() -> TypeAdapter[Reply]:
    return TypeAdapter(Reply)
