"""A case's fixture in one attempt: set-up, the state that it yields, and teardown."""

import asyncio
import contextvars
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from holodeck.errors import StepError
from holodeck.runner.stoppable import despite_cancellation
from holodeck.usercode import calls, file_tracking
from holodeck.usercode.tracebacks import crash_of

_NOTHING = object()
_IMMUTABLE = (type(None), str, bytes, int, float, tuple, frozenset, PurePath)
_SHARED = (
    "it yielded the same object as for another attempt that is still running. Make a new one each time, or run one "
    "attempt at a time with --concurrency 1"
)
_states_in_use: dict[int, "Fixture"] = {}


class Fixture:
    """One run of a fixture. Whatever becomes of `set_up`, call `tear_down`."""

    def __init__(self, function: Callable[[], Any], timeout: float, project: Path) -> None:
        self._function = function
        self._timeout = timeout
        self._project = project
        self._state: Any = None
        self._generator: Generator[Any, Any, Any] | None = None
        self._context: contextvars.Context | None = None
        self._host: asyncio.Task[Any] | None = None
        """Runs an async generator from end to end, since it may hold a task group open across its `yield`."""
        self._yielded: Future[Any] = Future()
        self._may_end: Future[None] = Future()

    async def set_up(self) -> Any:
        """Return the state. Raises StepError."""
        self._state = await self._step("set-up", self._begin)
        if not isinstance(self._state, _IMMUTABLE) and _states_in_use.setdefault(id(self._state), self) is not self:
            raise StepError(_SHARED)
        return self._state

    async def tear_down(self) -> None:
        """Run the rest of the fixture if it has yielded, even when the run is interrupted. Raises StepError."""
        try:
            await despite_cancellation(self._step("teardown", self._end))
        finally:
            if _states_in_use.get(id(self._state)) is self:
                del _states_in_use[id(self._state)]

    async def _step(self, name: str, work: Callable[[], Any]) -> Any:
        try:
            with file_tracking.watched("graders"):
                async with asyncio.timeout(self._timeout):
                    return await work()
        except TimeoutError:
            raise StepError(f"its {name} did not end within {self._timeout:g} s (execution.tool_timeout)") from None
        except calls.UserCodeError as error:
            crash = crash_of(error.raised, self._project)
            raise StepError(f"its {name} raised {error}{crash.place}", detail=crash.traceback) from None

    async def _begin(self) -> Any:
        made = await calls.call(self._function, then=_as_it_is)
        if inspect.isgenerator(made):
            self._generator = made
            self._context = contextvars.copy_context()  # One for both halves, so that it can reset what it has set.
            state = await self._advance()
        elif inspect.isasyncgen(made):
            state = await self._begin_async(made)
        elif hasattr(made, "gen") and (hasattr(made, "__enter__") or hasattr(made, "__aenter__")):
            raise StepError("it is a context manager. Remove its @contextmanager, and leave it a generator")
        else:
            state = made
        if state is _NOTHING:
            raise StepError("it ended without yielding")
        return state

    async def _advance(self) -> Any:
        assert self._context
        assert self._generator
        # In a list, since a state that can be awaited must not be.
        advance = partial(self._context.run, lambda generator: [next(generator, _NOTHING)], self._generator)
        return (await calls.call(advance, then=_as_it_is))[0]

    async def _begin_async(self, generator: AsyncGenerator[Any, Any]) -> Any:
        self._host = asyncio.create_task(calls.call(partial(self._run_async, generator), then=_as_it_is))
        await asyncio.wait([self._host, asyncio.wrap_future(self._yielded)], return_when=asyncio.FIRST_COMPLETED)
        if self._yielded.done():
            return self._yielded.result()
        return self._host.result()

    async def _run_async(self, generator: AsyncGenerator[Any, Any]) -> Any:
        state = await anext(generator, _NOTHING)
        if state is _NOTHING:
            return state
        self._yielded.set_result(state)
        await asyncio.wrap_future(self._may_end)
        return await anext(generator, _NOTHING)

    async def _end(self) -> None:
        await calls.wait_for_stopped_call()
        more = _NOTHING
        if self._generator and inspect.getgeneratorstate(self._generator) == inspect.GEN_SUSPENDED:
            more = await self._advance()
        elif self._host and self._yielded.done():
            self._may_end.set_result(None)
            more = await self._host
        elif self._host:
            self._host.cancel()
            with suppress(asyncio.CancelledError, calls.UserCodeError):  # `set_up` has said what went wrong.
                await self._host
        if more is not _NOTHING:
            raise StepError("it yielded a second time, so the rest of its teardown did not run. Yield only once")


def _as_it_is(value: Any) -> Any:
    return value
