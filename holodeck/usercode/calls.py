"""Call the user's own Python so that it can neither stall nor end the run."""

import asyncio
import contextvars
import ctypes
import functools
import inspect
import math
import os
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NoReturn, TypeVar

from holodeck.errors import StepError, describe

T = TypeVar("T")

exit_now = os._exit
"""The real one, whatever `contained` has put in its place."""


class UserCodeError(Exception):
    """The user's function raised or exited. The message names what it raised."""

    def __init__(self, raised: BaseException) -> None:
        try:
            message = describe(raised)
        except Exception:  # Its `__str__` is the user's code too.
            message = type(raised).__name__
        super().__init__(message)
        self.raised = raised


@contextmanager
def contained() -> Iterator[None]:
    """Within this, `os._exit` raises as `sys.exit` does. After it, the working folder and the output are ours again."""
    pid, folder = os.getpid(), Path.cwd()

    def exit_thread(status: int) -> NoReturn:
        # That is how a forked child must end, and none of the user's code runs on the main thread.
        if os.getpid() != pid or threading.current_thread() is threading.main_thread():
            exit_now(status)
        raise SystemExit(status)

    os._exit = exit_thread  # For good: a function that timed out may yet wake while the run is saved.
    try:
        with redirect_stdout(sys.stdout), redirect_stderr(sys.stderr):
            yield
    finally:
        with suppress(OSError):
            os.chdir(folder)


async def call(
    function: Callable[[], Any], *, then: Callable[[Any], T], timeout: float | None = None, what: str = ""
) -> T:
    """Run a sync or async function off the runner's event loop.

    `then` reads what it returns, and may raise StepError. It runs there too, since `__str__` is the user's code.
    """

    def read(returned: Any) -> Any:
        try:
            return then(returned)
        except StepError as error:
            return error

    def begin() -> Any:
        return returned if inspect.isawaitable(returned := function()) else read(returned)

    try:
        async with asyncio.timeout(timeout):
            result: T = await _stoppable(begin)
            if inspect.isawaitable(result):
                returned = await _user_loop.run(result)
                result = await _stoppable(lambda: read(returned))
    except TimeoutError:
        raise StepError(f"{what} did not return within {timeout:g} s (execution.tool_timeout)") from None
    if isinstance(result, StepError):
        raise result
    return result


async def _stoppable(function: Callable[[], Any]) -> Any:
    running: list[int] = []

    def watched() -> Any:
        running.append(threading.get_ident())
        try:
            return function()
        finally:
            with _stopping:
                running.clear()

    try:
        return await asyncio.wrap_future(in_thread(watched))
    except asyncio.CancelledError:
        with _stopping:
            for thread in running:
                _stop(thread)
        raise


_stopping = threading.Lock()
"""Held while a thread is told to stop, so that it cannot have moved on to another call."""


def _stop(thread: int) -> None:
    """Raise SystemExit in it at its next line of Python. Left to spin or print, it would slow every other attempt."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(SystemExit))


_idle_workers: list[tuple[threading.Thread, SimpleQueue[Callable[[], None]]]] = []


def idle_threads() -> list[threading.Thread]:
    return [thread for thread, _ in _idle_workers]


def in_thread(function: Callable[[], Any], *, wrap_errors: bool = True) -> Future[Any]:
    """Run on a daemon thread: a pool would wait at exit for a function that hangs.

    The thread that was used last is used next. With one case at a time, a module's import and all its calls so
    share a thread, as an SQLite connection needs.
    """
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    context = contextvars.copy_context()
    try:
        thread, jobs = _idle_workers.pop()
    except IndexError:
        thread = threading.Thread(target=_work, args=[jobs := SimpleQueue()], daemon=True)
        thread.start()

    def job() -> None:
        try:
            finish = functools.partial(future.set_result, context.run(function))
        except BaseException as error:
            finish = functools.partial(future.set_exception, UserCodeError(error) if wrap_errors else error)
        _idle_workers.append((thread, jobs))
        finish()

    jobs.put(job)
    return future


def _work(jobs: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        jobs.get()()


class _UserLoop:
    """One loop for all async user code, so that clients and locks shared between calls keep working.

    It is replaced only when a call that timed out still blocks it, as `time.sleep` in an `async def` does.
    """

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._responds: Future[None] | None = None
        self._given_up_at = math.inf

    async def run(self, awaitable: Awaitable[Any]) -> Any:
        loop = await self._working_loop()
        own: list[tuple[asyncio.Task[Any] | None, int]] = []

        async def guarded() -> Any:
            own.append((asyncio.current_task(), threading.get_ident()))
            try:
                return await awaitable
            except BaseException as error:
                raise UserCodeError(error) from None

        try:
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(guarded(), loop))
        except asyncio.CancelledError:
            blocking = [thread for task, thread in own if asyncio.current_task(loop) is task]
            for thread in blocking:
                _stop(thread)
            if loop is self._loop:
                self._responds = asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop)
                # If the loop is not in this call, another may be keeping it for a while, and for a good reason.
                self._given_up_at = min(self._given_up_at, time.monotonic() + (0.1 if blocking else 10))
            raise

    async def _working_loop(self) -> asyncio.AbstractEventLoop:
        while responds := self._responds:
            if not responds.done() and time.monotonic() < self._given_up_at:
                await asyncio.sleep(0.02)
            else:
                self._loop, self._responds, self._given_up_at = self._loop if responds.done() else None, None, math.inf
        if not self._loop:
            self._loop = asyncio.new_event_loop()
            threading.Thread(target=_run_forever, args=[self._loop], daemon=True).start()
        return self._loop


def _run_forever(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        with suppress(BaseException):  # A task that exits, or stops the loop, must not take the others along.
            loop.run_forever()


_user_loop = _UserLoop()
