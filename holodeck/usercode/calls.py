"""Call the user's own Python, with a time limit, so that what it raises breaks only its own attempt."""

import asyncio
import copy
import inspect
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from types import FunctionType, MethodType
from typing import Any, TypeVar

from holodeck.errors import StepError, describe
from holodeck.usercode.parameters import unwrap_partial
from holodeck.usercode.threads import BackgroundLoop, LentThread, WorkerThreads

T = TypeVar("T")


class UserCodeError(Exception):
    """The user's function raised or exited. The message names what it raised."""

    def __init__(self, raised: BaseException) -> None:
        try:
            message = describe(raised)
        except Exception:  # Its `__str__` is the user's code too.
            message = type(raised).__name__
        super().__init__(message)
        self.raised = raised


class CodeRunner:
    """Runs plain functions on worker threads, and async ones on the current event loop or on a loop of their own."""

    def __init__(self, *, has_own_loop: bool) -> None:
        """With `has_own_loop`, an async function that blocks cannot stall the run. That loop lasts for the process."""
        self.threads = WorkerThreads()
        self.on_keyboard_interrupt: Callable[[], None] | None = None
        """If it is set, a KeyboardInterrupt in the user's code calls it, and is no error of that code."""
        self._loop = BackgroundLoop() if has_own_loop else None

    async def call(self, function: Callable[[], Any], then: Callable[[Any], T]) -> T:
        """Call the function, await its result if need be, and return what `then` makes of it."""
        try:
            if _is_async(function):
                return await self._await(function, then)
            returned: T = await self.threads.run(partial(_call_and_read, function, then))
            if inspect.isawaitable(returned):
                return await self._await(lambda: returned, then)
        except UserCodeError as error:
            if self.on_keyboard_interrupt and isinstance(error.raised, KeyboardInterrupt):
                self.on_keyboard_interrupt()
                raise asyncio.CancelledError from None
            raise
        return returned

    async def _await(self, function: Callable[[], Awaitable[Any]], then: Callable[[Any], T]) -> T:
        if self._loop:
            return await self._loop.run(_await_and_read(function, then))
        # A task of its own, so that a context variable that it sets does not reach the next case.
        return await asyncio.create_task(_await_and_read(function, then))


def _is_async(function: Callable[..., Any]) -> bool:
    """Any other callable runs on a thread, and what it returns is awaited. `inspect` misjudges a mock with a spec."""
    inner = unwrap_partial(function)
    return type(inner) in (FunctionType, MethodType) and inspect.iscoroutinefunction(inner)


def _call_and_read(function: Callable[[], Any], then: Callable[[Any], Any]) -> Any:
    returned = guarded(function)
    if inspect.isawaitable(returned):
        return returned
    return _read(returned, then)


async def _await_and_read(function: Callable[[], Awaitable[Any]], then: Callable[[Any], T]) -> T:
    try:
        returned = await function()
    except BaseException as error:
        task = asyncio.current_task()
        if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
            raise
        raise UserCodeError(error) from None
    return _read(returned, then)


def _read(returned: Any, then: Callable[[Any], T]) -> T:
    try:
        return then(returned)
    except StepError:
        raise
    except BaseException as error:
        raise UserCodeError(error) from None


def guarded(function: Callable[[], T]) -> T:
    """Call the function here, and raise whatever it raises as a UserCodeError, even SystemExit."""
    try:
        return function()
    except BaseException as error:
        raise UserCodeError(error) from None


_current: ContextVar[CodeRunner] = ContextVar("code_runner")


@contextmanager
def running_code(runner: CodeRunner) -> Iterator[None]:
    """Make `call` and `in_thread` use this runner, and end its threads afterwards."""
    token = _current.set(runner)
    try:
        yield
    finally:
        _current.reset(token)
        runner.threads.close()


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Within this, every plain function runs on the same thread, as an SQLite connection needs."""
    runner = copy.copy(_current.get())
    with runner.threads.lending_one() as runner.threads:
        token = _current.set(runner)
        try:
            yield
        finally:
            _current.reset(token)


async def wait_for_stopped_call() -> None:
    """Within `on_one_thread`, let a call that timed out or was interrupted leave that thread."""
    threads = _current.get().threads
    if isinstance(threads, LentThread):
        await threads.wait_until_idle()


async def call(
    function: Callable[[], Any], *, then: Callable[[Any], T], timeout: float | None = None, what: str = ""
) -> T:
    """Call a plain or async function of the user's. Raises UserCodeError, or StepError when `timeout` has passed.

    `then` reads what it returns, and may raise StepError. It runs where the function did, since `__str__` is the
    user's code too.
    """
    runner = _current.get()
    if timeout is None:
        return await runner.call(function, then)
    try:
        async with asyncio.timeout(timeout):
            return await runner.call(function, then)
    except TimeoutError:
        raise StepError(f"{what} did not return within {timeout:g} s (execution.tool_timeout)") from None


def in_thread(function: Callable[[], T]) -> Future[T]:
    """Start blocking work on a thread that ends with the run, and that nothing waits for if it hangs."""
    return _current.get().threads.submit(function)
