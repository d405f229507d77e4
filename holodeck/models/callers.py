"""Models that can be called: for replies, and for embeddings."""

import asyncio
import base64
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import TypeAdapter

from holodeck.errors import StepError
from holodeck.models.client import Client
from holodeck.models.cut_prompts import CutPromptCheck
from holodeck.models.formats.base import given
from holodeck.models.messages import Reply, Request, UsageTracker, Vectors
from holodeck.models.negotiation import Negotiator
from holodeck.models.prices import Pricer
from holodeck.models.refusals import is_filtered
from holodeck.models.reply_cache import ReplyCache
from holodeck.models.retries import RetryPolicy, with_retries
from holodeck.runs.results import TokenUsage
from holodeck.usercode.calls import in_thread

T = TypeVar("T")

_BATCH_TEXTS = 128
_BATCH_CHARACTERS = 200_000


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
            _track(tracker, reply.usage, self.pricer)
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


def _track(tracker: UsageTracker, usage: TokenUsage | None, pricer: Pricer | None) -> None:
    cost = None
    if pricer and usage:
        cost = pricer(usage)
    tracker.usages.append(usage)
    tracker.costs.append(cost)


@functools.cache
def _stored_reply() -> TypeAdapter[Reply]:
    return TypeAdapter(Reply)


@dataclass(frozen=True)
class RemoteEmbedder:
    """An embedding model behind an OpenAI-compatible server."""

    name: str
    identity: str
    """Vectors of one identity may be compared, and cached."""
    server: Server
    dimensions: int | None
    pricer: Pricer | None

    async def embed(self, texts: Sequence[str], tracker: UsageTracker) -> Vectors:
        """Return a unit vector for each text, asking in batches."""
        tracker.model = self.name
        rows: list[Any] = []
        while len(rows) < len(texts):
            batch = list(texts[len(rows) : len(rows) + _BATCH_TEXTS])
            while len(batch) > 1 and sum(map(len, batch)) > _BATCH_CHARACTERS:
                del batch[len(batch) // 2 :]
            rows += await self._batch(batch, tracker)
        return unit_rows(rows)

    async def _batch(self, texts: list[str], tracker: UsageTracker) -> list[Any]:
        import numpy as np

        def read(data: Any) -> list[Any]:
            rows = [item["embedding"] for item in sorted(data["data"], key=lambda item: item.get("index", 0))]
            if len(rows) != len(texts):
                raise ValueError("not one vector for each text")
            tokens = (data.get("usage") or {}).get("prompt_tokens")
            usage = None
            if tokens is not None:
                usage = TokenUsage.of(tokens, 0)
            _track(tracker, usage, self.pricer)
            return [decoded(row) for row in rows]

        def decoded(row: Any) -> Any:
            if isinstance(row, str):
                return np.frombuffer(base64.b64decode(row), "<f4")
            return row

        body = given(model=self.name, input=texts, dimensions=self.dimensions)
        post = functools.partial(self.server.post, "/embeddings", body, read)
        return await with_retries("embeddings", post, self.server.policy, tracker)


@dataclass(frozen=True)
class LocalEmbedder:
    """An embedding model that runs in this process."""

    name: str
    vectors: Callable[[Sequence[str]], Any]

    @property
    def identity(self) -> str:
        return f"local {self.name}"

    async def embed(self, texts: Sequence[str], tracker: UsageTracker) -> Vectors:
        """Return a unit vector for each text, computed in a thread."""
        tracker.model = self.name
        return unit_rows(await asyncio.wrap_future(in_thread(lambda: self.vectors(texts))))


def unit_rows(rows: Any) -> Vectors:
    """Return the rows as a matrix, each scaled to length 1. Raises StepError if they are not vectors."""
    import numpy as np

    try:
        matrix = np.array(rows, np.float32)
        lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    except (ValueError, TypeError):
        raise StepError("the embeddings are not lists of numbers of one length") from None
    if not np.isfinite(lengths).all():
        raise StepError("the embeddings hold values that are not numbers")
    unit: Vectors = matrix / np.maximum(lengths, np.float32(1e-12))
    return unit
