"""`h.span`, which traces code that no framework does."""

import dataclasses
import functools
import inspect
import time
import uuid
from collections import deque
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from contextlib import suppress
from typing import Any, Self, TypeVar, cast

from holodeck.errors import describe
from holodeck.raw_spans import MANUAL, RawSpan, SpanLog, current_parents, manual_parent

F = TypeVar("F", bound=Callable[..., Any])

KINDS = ("agent", "model", "tool", "retrieval", "other")
_DEEPEST = 30
_MOST_BITS = 10_000
"""Python refuses to write a much longer number."""


class ManualSpan:
    """A context manager or a decorator. Within `with`, set `output`, and for a model call its name and tokens."""

    def __init__(self, find_log: Callable[[], SpanLog | None], name: str | None, kind: str, given: Any) -> None:
        self.output: Any = None
        self.model: str | None = None
        self.input_tokens: int | None = None
        self.output_tokens: int | None = None
        self._find_log = find_log
        self._name = name
        self._kind = kind
        self._input = given
        self._raw: RawSpan | None = None
        self._attributes: dict[str, Any] = {}
        self._outer: str | None = None

    def __enter__(self) -> Self:
        self._begin()
        if self._raw:
            self._outer = manual_parent.get()
            manual_parent.set(self._raw.id)
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if self._raw:
            manual_parent.set(self._outer)  # Not `reset`: a generator may be closed in another context.
        self._end(error)

    def _begin(self) -> None:
        """Outside an attempt nothing is read or checked, so nothing can be raised."""
        log = self._find_log()
        if not log:
            return
        if self._kind not in KINDS:
            raise ValueError(f"h.span's kind is one of {', '.join(KINDS)}, not {self._kind!r}")
        self._attributes = {"holodeck.kind": self._kind, "input.value": snapshot(self._input)}
        name = str(self._name or self._kind)
        if self._kind == "tool":
            log.before_tool(name)
        raw = RawSpan(uuid.uuid4().hex, current_parents(), name, MANUAL, time.time(), None, self._attributes)
        self._raw = raw
        log.add(lambda: raw)

    def _end(self, error: BaseException | None) -> None:
        if not self._raw:
            return
        self._raw.end = time.time()
        if error and not isinstance(error, GeneratorExit):
            self._raw.error = describe(error)
        self._attributes |= {
            "output.value": snapshot(self.output),
            "llm.model_name": snapshot(self.model),
            "llm.token_count.prompt": self.input_tokens,
            "llm.token_count.completion": self.output_tokens,
        }

    def __call__(self, function: F) -> F:
        """Trace each call of the function, with its arguments and what it returns."""
        inner = function.func if isinstance(function, functools.partial) else function
        name = self._name or getattr(inner, "__name__", type(inner).__name__)

        def span_for(args: tuple[Any, ...], named: dict[str, Any]) -> ManualSpan:
            given = arguments_of(function, args, named) if self._find_log() else None
            return ManualSpan(self._find_log, name, self._kind, given)

        def plain(*args: Any, **named: Any) -> Any:
            with span_for(args, named) as span:
                span.output = function(*args, **named)
            return span.output

        async def awaited(*args: Any, **named: Any) -> Any:
            with span_for(args, named) as span:
                span.output = await function(*args, **named)
            return span.output

        def generator(*args: Any, **named: Any) -> Generator[Any, Any, Any]:
            with span_for(args, named):
                return (yield from function(*args, **named))

        async def async_generator(*args: Any, **named: Any) -> AsyncIterator[Any]:
            with span_for(args, named):
                async for item in function(*args, **named):
                    yield item

        wrapper: Callable[..., Any] = plain
        if inspect.iscoroutinefunction(function):
            wrapper = awaited
        elif inspect.isgeneratorfunction(function):
            wrapper = generator
        elif inspect.isasyncgenfunction(function):
            wrapper = async_generator
        return cast(F, functools.wraps(function)(wrapper))


def arguments_of(
    function: Callable[..., Any], args: tuple[Any, ...], named: dict[str, Any], *, with_defaults: bool = False
) -> dict[str, Any]:
    """Return a call's arguments by name, without a method's `self`."""
    try:
        signature = inspect.signature(function)
        bound = signature.bind(*args, **named)
    except (TypeError, ValueError):  # The call itself will say what is wrong.
        return named
    if with_defaults:
        bound.apply_defaults()
    arguments: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            arguments |= value
        elif name not in ("self", "cls"):
            arguments[name] = value
    return arguments


def snapshot(value: Any) -> Any:
    """Return a copy as plain data, since a history grows. No iterator is used up, and an object is only named."""
    with suppress(Exception):  # Tracing must not break the code that it traces.
        return _plain(value, ())
    return _named(value)


def _plain(value: Any, within: tuple[int, ...]) -> Any:
    """Pydantic is given only single values, since it would use up an iterator that it found in any other."""
    from pydantic import BaseModel
    from pydantic_core import to_jsonable_python

    if isinstance(value, Iterator | bytes | bytearray) or id(value) in within or len(within) > _DEEPEST:
        return _named(value)
    if isinstance(value, int) and value.bit_length() > _MOST_BITS:
        return _named(value)
    within = (*within, id(value))
    if isinstance(value, BaseModel):
        return _plain(value.model_dump(warnings=False), within)
    if dataclasses.is_dataclass(type(value)):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    if isinstance(value, dict):
        return {str(_plain(key, within)): _plain(item, within) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset | deque):
        return [_plain(item, within) for item in value]
    if type(value) is str:
        return value
    return to_jsonable_python(value, fallback=_named, inf_nan_mode="strings")


def _named(value: object) -> str:
    return f"<{type(value).__name__}>"
