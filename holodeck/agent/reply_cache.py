"""`--cache`: reuse a reply to the very same request."""

import json
from collections.abc import Callable
from typing import Any

from pydantic_core import to_jsonable_python

from holodeck.agent.cache import Cache, key_of
from holodeck.messages import Ledger


class ReplyCache:
    def __init__(self, scrub: Callable[[str], str]) -> None:
        self._cache, self._scrub = Cache("replies"), scrub

    def key(self, request: object, ledger: Ledger) -> bytes:
        """The repeat is part of it, or every repeat of a case would get one answer."""
        return key_of(json.dumps([ledger.repeat, request], sort_keys=True, default=vars))

    def get(self, key: bytes, ledger: Ledger) -> Any:
        """The reply as plain data, or None. The ledger gets the time that it took then, for `max_ms`."""
        if (stored := self._cache.load([key]).get(key)) is None:
            return None
        took_ms, reply = json.loads(stored)
        ledger.time_ms += took_ms
        ledger.reused.append(len(ledger.costs))
        ledger.is_cached = True
        return reply

    def put(self, key: bytes, reply: object, took_ms: int) -> None:
        try:
            text = json.dumps([took_ms, to_jsonable_python(reply, fallback=str)])
        except ValueError:  # Half a surrogate pair.
            return
        if self._scrub(text) == text:  # A scrubbed reply would score differently, and a secret must not be kept.
            self._cache.store({key: text.encode()})
