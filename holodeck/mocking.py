"""`@holodeck.mockable`, which lets a case's `mocks` replace a function of the user's own agent.

A call finds its mock through the attempt that it runs for. A call that belongs to no attempt, on a shared thread or
in another process, cannot. So a run names its mocked tools in an environment variable, which all of those can read,
and such a call is refused: the real function never stands in for a mock.
"""

import functools
import inspect
import json
import os
import sys
import tempfile
import time
import weakref
from collections.abc import AsyncIterator, Callable, Collection, Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast, overload

from holodeck.attempt_scope import OTHER_TOOLS, AttemptScope, MockedCall, MockError
from holodeck.errors import describe
from holodeck.manual_spans import arguments_of, snapshot
from holodeck.raw_spans import Entry
from holodeck.recording import current_attempt, current_span_log

F = TypeVar("F", bound=Callable[..., Any])

_GUARD = "HOLODECK_MOCKED_TOOLS"
_STRAY = (
    "{name} is mocked, but was called by a thread or process that belongs to no running attempt, so the call was "
    "refused. Call it in the target's own process, before the target returns, and have a shared worker run each job "
    "with contextvars.copy_context().run"
)
_names: "weakref.WeakKeyDictionary[Callable[..., Any], str]" = weakref.WeakKeyDictionary()
"""Each mockable function, with the name that its mock goes by."""


@overload
def mockable(function: F, /) -> F: ...


@overload
def mockable(*, name: str) -> Callable[[F], F]: ...


def mockable(function: Any = None, /, *, name: str | None = None) -> Any:
    """Let a case's `mocks` replace this function. Outside a test, it is called as it is.

    Put it directly above the `def`, below a framework's own decorator. `name` is the tool's, if that is not the
    function's.
    """
    if function is None:
        return functools.partial(mockable, name=name)
    if not inspect.isroutine(function):  # A framework's tool object. A run refuses to mock it, and says why.
        return function
    name = name or function.__name__
    wrapper = functools.wraps(function)(_wrapper_of(function, name))
    _names[wrapper] = name
    return wrapper


def _wrapper_of(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """It is of the function's own kind, since frameworks look at that to decide how to call a tool."""
    was_imported_by_a_test = _is_guarded(name)

    def find_scope() -> AttemptScope | None:
        scope = _mocking_scope(name, function, was_imported_by_a_test=was_imported_by_a_test)
        log = current_span_log()
        if log and not scope:
            log.entered.append(Entry(name, time.time()))
        return scope

    def plain(*args: Any, **named: Any) -> Any:
        scope = find_scope()
        if not scope:
            return function(*args, **named)
        with _recorded(scope, name, arguments_of(function, args, named)) as call:
            call.result = _answer(scope, name, arguments_of(function, args, named, with_defaults=True))
            if inspect.iscoroutine(call.result):
                call.result.close()
                raise scope.mock_error(f"{name} is not async, so its mock cannot be. Remove `async` from the mock")
            return call.result

    async def awaited(*args: Any, **named: Any) -> Any:
        scope = find_scope()
        if not scope:
            return await function(*args, **named)
        with _recorded(scope, name, arguments_of(function, args, named)) as call:
            call.result = _answer(scope, name, arguments_of(function, args, named, with_defaults=True))
            if inspect.isawaitable(call.result):
                call.result = await call.result
            return call.result

    def generator(*args: Any, **named: Any) -> Generator[Any, Any, Any]:
        if not find_scope():
            return (yield from function(*args, **named))
        yield plain(*args, **named)
        return None

    async def async_generator(*args: Any, **named: Any) -> AsyncIterator[Any]:
        if find_scope():
            yield await awaited(*args, **named)
            return
        async for item in function(*args, **named):
            yield item

    if inspect.iscoroutinefunction(function):
        return awaited
    if inspect.isgeneratorfunction(function):
        return generator
    if inspect.isasyncgenfunction(function):
        return async_generator
    return plain


def _mocking_scope(name: str, function: Callable[..., Any], *, was_imported_by_a_test: bool) -> AttemptScope | None:
    """Return the scope whose mock answers this call, or None if the function itself may. Raises MockError."""
    attempt = current_attempt()
    scope = attempt and attempt.scope
    if attempt and scope and scope.process == os.getpid():
        if scope.mock_of(name):
            if attempt.has_ended:
                raise _refusal(name)
            return scope
        if not attempt.has_ended:
            return None
    is_left_over = was_imported_by_a_test and not is_imported(function)
    if is_left_over or _is_guarded(name):
        raise _refusal(name)
    return None


def _answer(scope: AttemptScope, name: str, args: dict[str, Any]) -> Any:
    mock = scope.mock_of(name)
    assert mock
    return mock(args)


@contextmanager
def _recorded(scope: AttemptScope, name: str, args: dict[str, Any]) -> Iterator[MockedCall]:
    call = MockedCall(name, snapshot(args), time.time(), time.time())
    scope.mocked_calls.append(call)
    log = current_span_log()
    if log:
        log.note_function_call(name, args)
    try:
        yield call
    except Exception as error:
        call.error = describe(error)
        raise
    finally:
        call.result = snapshot(call.result)
        call.end = time.time()


def mockable_functions() -> list[tuple[str, Callable[..., Any]]]:
    """Return the mockable functions of the modules that are imported now, each after its name."""
    return [(name, wrapper) for wrapper, name in list(_names.items()) if is_imported(wrapper)]


def is_mockable(name: str) -> bool:
    """Return whether a mock of this name would replace a function."""
    return any(name == each for each, _ in mockable_functions())


def is_imported(function: Callable[..., Any]) -> bool:
    """A run forgets the modules that it imported, but their functions and threads may live on."""
    namespace = getattr(inspect.unwrap(function), "__globals__", None)
    if namespace is None:
        return True
    return getattr(sys.modules.get(namespace.get("__name__")), "__dict__", None) is namespace


def guard_variables(names: Collection[str]) -> dict[str, str]:
    """Return the environment variables under which a stray call to any of these functions is refused."""
    if not names:
        return {}
    return {_GUARD: json.dumps({"tools": sorted(names), "log": str(Path(_log_folder().name, "refused"))})}


def inherited_guard() -> dict[str, str]:
    """Return those of the run that is under way."""
    if _GUARD not in os.environ:
        return {}
    return {_GUARD: os.environ[_GUARD]}


@functools.cache
def _log_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="holodeck-mocks-", ignore_cleanup_errors=True)


def _guard() -> dict[str, Any] | None:
    written = os.environ.get(_GUARD)
    return cast(dict[str, Any], json.loads(written)) if written else None


def _is_guarded(name: str) -> bool:
    guard = _guard()
    return guard is not None and (name in guard["tools"] or OTHER_TOOLS in guard["tools"])


def _refusal(name: str) -> MockError:
    guard = _guard()
    if guard:
        with suppress(OSError), Path(guard["log"]).open("a", encoding="utf-8") as log:
            log.write(f"{name}\n")
    return MockError(_STRAY.format(name=name))


class StrayCalls:
    """The calls that any thread or process refuses from now on. Nothing says which attempt they were for."""

    def __init__(self) -> None:
        guard = _guard()
        self._log = Path(guard["log"]) if guard else None
        self._start = self._log.stat().st_size if self._log and self._log.exists() else 0

    def problem(self) -> str | None:
        """Return what is wrong, if a call was refused."""
        if not (self._log and self._log.exists()):
            return None
        with self._log.open("rb") as log:
            log.seek(self._start)
            name = log.readline().decode(errors="replace").strip()
        return _STRAY.format(name=name) if name else None
