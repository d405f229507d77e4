"""Tell `strays` which turns put jobs on a queue, and which code takes them off."""

import asyncio
import queue
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from typing import Any

from holodeck.tracing import strays
from holodeck.tracing.patches import replaced


@contextmanager
def watching_queues() -> Iterator[None]:
    """Within this, the queues of the standard library are watched, and work as before."""
    with (
        _noting(queue.Queue, "put", strays.note_put),
        _noting(queue.Queue, "get", strays.note_get),
        _noting(asyncio.Queue, "put_nowait", strays.note_put),
        _noting(asyncio.Queue, "get_nowait", strays.note_get),
        _noting(asyncio.Queue, "get", strays.note_get),  # `wait_for` would run it in a task of its own.
    ):
        yield


def _noting(owner: type, name: str, note: Callable[[object], None]) -> AbstractContextManager[None]:
    method = getattr(owner, name)

    @wraps(method)
    def note_and_call(self: Any, *args: Any, **named: Any) -> Any:
        is_a_pool = isinstance(self, queue.LifoQueue)  # Such as urllib3's, of connections.
        if isinstance(self, Hashable) and not is_a_pool:
            note(self)
        return method(self, *args, **named)

    return replaced(owner, name, note_and_call)
