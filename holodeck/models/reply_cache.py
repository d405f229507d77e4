"""`--cache`: reuse a reply to the very same request."""

import json
from typing import Any

from pydantic_core import to_jsonable_python

from holodeck.models.disk_cache import Cache, key_of
from holodeck.models.messages import UsageTracker
from holodeck.redaction.scrubber import Scrubber


class ReplyCache:
    """Models' replies on disk, by request."""

    def __init__(self, *scrubbers: Scrubber) -> None:
        self._cache = Cache("replies")
        self._scrubbers = scrubbers

    def key(self, request: object, tracker: UsageTracker) -> bytes:
        """Return the cache key for a request.

        The repeat is part of it, or every repeat of a case would get one answer.
        """
        return key_of(json.dumps([tracker.repeat, request], sort_keys=True, default=vars))

    def get(self, key: bytes, tracker: UsageTracker) -> Any:
        """The reply as plain data, or None. The tracker gets the time that it took then, for `max_ms`."""
        stored = self._cache.load([key]).get(key)
        if stored is None:
            return None
        took_ms, reply = json.loads(stored)
        tracker.time_ms += took_ms
        tracker.reused.append(len(tracker.costs))
        tracker.is_cached = True
        return reply

    def put(self, key: bytes, reply: object, took_ms: int) -> None:
        """Save a reply and the time that it took, unless it holds a secret."""
        try:
            data = to_jsonable_python(reply, fallback=str)
        except ValueError:  # Half a surrogate pair.
            return
        # A redacted reply would score differently, and a secret must not be kept.
        if not any(scrubber.finds_any(data) for scrubber in self._scrubbers):
            self._cache.store({key: json.dumps([took_ms, data]).encode()})
