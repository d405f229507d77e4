"""Work that an interruption ends early, without costing what it has done so far."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from holodeck.errors import StepError
from holodeck.runner.user_threads import following_threads
from holodeck.usercode.isolation import keeping_working_folder
from holodeck.usercode.shared_context import SharedContext

_following_threads = SharedContext(following_threads)


class Stoppable:
    """Runs attempts until they are done, or until `stop` is called or the caller is cancelled."""

    def __init__(self) -> None:
        self.interrupted = False
        self._task: asyncio.Task[None] | None = None

    async def run(self, work: Coroutine[Any, Any, None]) -> None:
        """Do the work. An interruption is not raised, and shows in `interrupted`."""
        if self.interrupted:
            work.close()
            return
        with _following_threads, keeping_working_folder():
            self._task = asyncio.create_task(work)
            try:
                await asyncio.shield(self._task)
            except asyncio.CancelledError:
                self.stop()
                await _until_done(self._task)

    def stop(self) -> None:
        """Interrupt the work, from any thread or a signal handler. Asking twice changes nothing."""
        if self.interrupted:
            return
        self.interrupted = True
        if self._task and not self._task.done():
            self._task.get_loop().call_soon_threadsafe(self._task.cancel)


async def _until_done(task: asyncio.Task[None]) -> None:
    """A second cancellation must not cost the work either."""
    while not task.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([task])
    if not task.cancelled():
        task.result()


async def despite_cancellation(work: Coroutine[Any, Any, None]) -> None:
    """Do the work to its end, and only then pass on a cancellation that came meanwhile."""
    task = asyncio.create_task(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        with suppress(StepError):
            await _until_done(task)
        raise
