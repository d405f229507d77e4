"""Wait for a coroutine from plain code, in a way that Ctrl+C can interrupt."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import Any, TypeVar

from holodeck.usercode.isolation import blocked_loop
from holodeck.usercode.threads import WorkerThreads

T = TypeVar("T")

_WAKE_EVERY_S = 0.1


def run_to_end(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine from plain code, even where an event loop is running already, as in Jupyter."""
    callers_loop = _running_loop()
    if not callers_loop:
        # With a factory, the thread's current event loop stays as it is.
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            _keep_waking(runner.get_loop())
            return runner.run(coroutine)
    cancel: Future[Callable[[], object]] = Future()

    async def cancellable() -> T:
        task = asyncio.current_task()
        assert task
        blocked_loop.set(callers_loop)
        cancel.set_result(lambda: task.get_loop().call_soon_threadsafe(task.cancel))
        return await coroutine

    with closing(WorkerThreads()) as threads:
        outcome = threads.submit(lambda: asyncio.run(cancellable()))
        try:
            return _wait_for(outcome)
        except KeyboardInterrupt:
            if not outcome.done():
                cancel.result()()
                with suppress(asyncio.CancelledError):
                    _wait_for(outcome)
            raise


def _running_loop() -> asyncio.AbstractEventLoop | None:
    with suppress(RuntimeError):
        return asyncio.get_running_loop()
    return None


def _keep_waking(loop: asyncio.AbstractEventLoop) -> None:
    """A signal that the system hands to a worker thread is handled only once the main thread wakes."""
    loop.call_later(_WAKE_EVERY_S, _keep_waking, loop)


def _wait_for(future: Future[T]) -> T:
    """In short steps, since not every interruption wakes a thread that waits."""
    is_done = threading.Event()
    future.add_done_callback(lambda _: is_done.set())
    while not is_done.wait(_WAKE_EVERY_S):
        pass
    return future.result()
