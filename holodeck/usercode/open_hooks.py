"""Hear of the files that the user's code opens.

An audit hook hears of all, but cannot be removed. So a call from Python wraps `open` instead, for as long as it lasts.
"""

import builtins
import functools
import io
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

Opened = deque[tuple[str, bool]]
"""Each absolute path, and whether it was opened for writing."""

_opened: ContextVar[Opened | None] = ContextVar("opened_files", default=None)


class _Hooks:
    lock = threading.Lock()
    wrapping_calls = 0
    wants_audit = False


class Recording:
    """Notes what is opened within it, and within the threads and tasks that get its context."""

    def __init__(self, opened: Opened) -> None:
        self._opened = opened

    def __enter__(self) -> None:
        if _Hooks.wants_audit:  # The hook costs a little, so it waits for the first of the user's code.
            _Hooks.wants_audit = False
            sys.addaudithook(_audit)
        self._token = _opened.set(self._opened)

    def __exit__(self, *_: object) -> None:
        _opened.reset(self._token)


class _NotingOpen:
    """Not a function, which would become a method where a class keeps `open` as an attribute."""

    def __init__(self, wrapped: Callable[..., Any]) -> None:
        functools.update_wrapper(self, wrapped, updated=())
        self.wrapped = wrapped

    def __call__(self, file: Any, *args: Any, **keywords: Any) -> Any:
        mode = args[0] if args else keywords.get("mode", "r")
        _note(file, writes=not set("wax+").isdisjoint(str(mode)))
        return self.wrapped(file, *args, **keywords)


@contextmanager
def listening(*, for_good: bool) -> Iterator[None]:
    """Make `Recording` work within this."""
    if for_good:
        _Hooks.wants_audit = True
        yield
        return
    with _Hooks.lock:
        _Hooks.wrapping_calls += 1
        for module in (builtins, io):
            if not isinstance(module.open, _NotingOpen):
                vars(module)["open"] = _NotingOpen(module.open)
    try:
        yield
    finally:
        with _Hooks.lock:
            _Hooks.wrapping_calls -= 1
            for module in (builtins, io):
                if not _Hooks.wrapping_calls and isinstance(module.open, _NotingOpen):
                    vars(module)["open"] = module.open.wrapped


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event == "open":
        _note(args[0], writes=bool(args[2] & (os.O_WRONLY | os.O_RDWR)))


def _note(file: Any, *, writes: bool) -> None:
    opened = _opened.get()
    if opened is not None:
        with suppress(Exception):  # As for a descriptor. It would be raised in the user's code.
            opened.append((os.path.abspath(os.fsdecode(file)), writes))  # noqa: PTH100
