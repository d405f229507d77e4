"""Embedding models: behind a server, or in this process."""

import asyncio
import base64
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from holodeck.errors import StepError
from holodeck.models.callers import Server, track_usage
from holodeck.models.formats.base import given
from holodeck.models.messages import UsageTracker, Vectors
from holodeck.models.prices import Pricer
from holodeck.models.retries import with_retries
from holodeck.runs.results import TokenUsage
from holodeck.usercode.calls import in_thread

_BATCH_TEXTS = 128
_BATCH_CHARACTERS = 200_000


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
        return _unit_rows(rows)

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
            track_usage(tracker, usage, self.pricer)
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
        return _unit_rows(await asyncio.wrap_future(in_thread(lambda: self.vectors(texts))))


def _unit_rows(rows: Any) -> Vectors:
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
