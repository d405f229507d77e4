"""The threads on which the user's code runs. They are daemons: a pool would wait at exit for a function that hangs."""

import asyncio
import contextvars
import ctypes
import math
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

_BLOCKED_BY_THIS_CALL_S = 0.1
_BLOCKED_BY_ANOTHER_CALL_S = 10
_STOPPED_CALL_S = 2


class _Worker(NamedTuple):
    thread: threading.Thread
    jobs: SimpleQueue[Callable[[], None] | None]


class WorkerThreads:
    """As many threads as there are calls at once.

    The thread that was used last is used next. With one case at a time, a module's import and all its calls so share
    a thread, as an SQLite connection needs.
    """

    def __init__(self) -> None:
        self._idle: list[_Worker] = []
        self._is_closed = False
        self._lock = threading.Lock()

    def submit(self, function: Callable[[], T]) -> Future[T]:
        """Start the function in a copy of the caller's context."""
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        context = contextvars.copy_context()
        worker = self._take_worker()

        def job() -> None:
            try:
                finish = partial(future.set_result, context.run(function))
            except BaseException as error:
                finish = partial(future.set_exception, error)
            self._give_back(worker)
            finish()

        worker.jobs.put(job)
        return future

    async def run(self, function: Callable[[], T]) -> T:
        """Await the function on a thread. If that is cancelled, the function is stopped."""
        running_on: list[int] = []

        def stoppable() -> T:
            running_on.append(threading.get_ident())
            try:
                return function()
            finally:
                with self._lock:
                    running_on.clear()

        try:
            return await asyncio.wrap_future(self.submit(stoppable))
        except asyncio.CancelledError:
            with self._lock:  # So that the thread cannot have moved on to another call.
                for thread_id in running_on:
                    _stop_thread(thread_id)
            raise

    def close(self) -> None:
        """End the idle threads now, and each busy one when its call returns."""
        idle = self.hand_over()
        for worker in idle:
            worker.jobs.put(None)
        for worker in idle:
            worker.thread.join()

    @contextmanager
    def lending_one(self) -> Iterator["LentThread"]:
        """Set a thread aside for some calls that must all run on the same one."""
        lent = LentThread(self._take_worker())
        try:
            yield lent
        finally:
            for worker in lent.hand_over():
                self._give_back(worker)

    def hand_over(self) -> list[_Worker]:
        """Return the idle threads, and end each busy one when its call returns."""
        with self._lock:
            self._is_closed = True
            idle = self._idle.copy()
            self._idle.clear()
        return idle

    def _take_worker(self) -> _Worker:
        with self._lock:
            if self._idle:
                return self._idle.pop()
        jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        thread = threading.Thread(target=_work, args=[jobs], name="holodeck-worker", daemon=True)
        thread.start()
        return _Worker(thread, jobs)

    def _give_back(self, worker: _Worker) -> None:
        with self._lock:
            if self._is_closed:
                worker.jobs.put(None)
            else:
                self._idle.append(worker)


class LentThread(WorkerThreads):
    """Runs calls one after another on one thread. Another is used only while a call that was stopped holds it."""

    def __init__(self, worker: _Worker) -> None:
        super().__init__()
        self._worker = worker
        self._idle.append(worker)
        self._one_at_a_time = asyncio.Lock()

    async def run(self, function: Callable[[], T]) -> T:
        """Await the function on the thread, after the calls that came before it."""
        async with self._one_at_a_time:
            with self._lock:
                self._idle.sort(key=lambda worker: worker is self._worker)
            return await super().run(function)

    async def wait_until_idle(self) -> None:
        """Give a call that was stopped a moment to leave the thread."""
        give_up_at = time.monotonic() + _STOPPED_CALL_S
        while self._worker not in self._idle and time.monotonic() < give_up_at:
            await asyncio.sleep(0.01)


def _work(jobs: SimpleQueue[Callable[[], None] | None]) -> None:
    for job in iter(jobs.get, None):
        job()


def _stop_thread(thread_id: int) -> None:
    """Raise SystemExit in it at its next line of Python. Left to spin or print, it would slow every other attempt."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), ctypes.py_object(SystemExit))


class BackgroundLoop:
    """One event loop for all async user code, so that clients and locks shared between calls keep working.

    It is replaced only when a call that timed out still blocks it, as `time.sleep` in an `async def` does.
    """

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._probe: Future[None] | None = None
        """Done once the loop has shown that it still runs."""
        self._give_up_at = math.inf

    async def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Await the coroutine on that loop. If that is cancelled while the coroutine blocks, it is stopped."""
        loop = await self._working_loop()
        started: list[tuple[asyncio.Task[Any] | None, int]] = []

        async def tracked() -> T:
            started.append((asyncio.current_task(), threading.get_ident()))
            return await coroutine

        try:
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(tracked(), loop))
        except asyncio.CancelledError:
            patience_s: float = _BLOCKED_BY_ANOTHER_CALL_S
            for task, thread_id in started:
                if asyncio.current_task(loop) is task:
                    _stop_thread(thread_id)
                    patience_s = _BLOCKED_BY_THIS_CALL_S
            if loop is self._loop:
                self._probe = asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop)
                self._give_up_at = min(self._give_up_at, time.monotonic() + patience_s)
            raise

    async def _working_loop(self) -> asyncio.AbstractEventLoop:
        while self._probe and not self._probe.done() and time.monotonic() < self._give_up_at:
            await asyncio.sleep(0.02)
        if self._probe and not self._probe.done():
            self._loop = None
        self._probe = None
        self._give_up_at = math.inf
        if not self._loop:
            self._loop = asyncio.new_event_loop()
            threading.Thread(target=_run_forever, args=[self._loop], name="holodeck-loop", daemon=True).start()
        return self._loop


def _run_forever(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        with suppress(BaseException):  # A task that exits, or stops the loop, must not take the others along.
            loop.run_forever()
