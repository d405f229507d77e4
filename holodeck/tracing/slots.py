"""How many attempts are at work at once. One that only waits for its spans can let another go meanwhile."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

MAX_WAITING = 256
"""How many attempts may be without their slots at once."""


class Slots:
    """The room that `--concurrency` gives."""

    def __init__(self, count: int) -> None:
        self.free = asyncio.Semaphore(count)
        self.entrance = asyncio.Lock()
        """Only one new attempt is in line for a slot, so those that come back are not kept behind all the others."""
        self.waiting = 0


class Slot:
    """An attempt's place among them, for `async with`."""

    def __init__(self, slots: Slots, *, may_be_lent: bool) -> None:
        self._slots = slots
        self._may_be_lent = may_be_lent
        self._is_held = False

    async def __aenter__(self) -> None:
        async with self._slots.entrance:
            await self._take()
        self._token = _current.set(self)

    async def __aexit__(self, *_: object) -> None:
        _current.reset(self._token)
        self._give_back()

    async def _take(self) -> None:
        await self._slots.free.acquire()
        self._is_held = True

    def _give_back(self) -> None:
        if self._is_held:
            self._is_held = False
            self._slots.free.release()


_current: ContextVar[Slot | None] = ContextVar("slot", default=None)


@asynccontextmanager
async def lending_the_slot() -> AsyncIterator[None]:
    """Within this, another attempt may have the calling one's slot. If it is cancelled, it does not wait for it."""
    slot = _current.get()
    if not slot or not slot._may_be_lent or slot._slots.waiting >= MAX_WAITING:
        yield
        return
    slot._give_back()
    slot._slots.waiting += 1
    try:
        yield
        await slot._take()
    finally:
        slot._slots.waiting -= 1
