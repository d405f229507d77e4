"""Ctrl+C and its relatives."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from holodeck.cli import exits

_heard: list[int] = []


def was_interrupted() -> bool:
    return bool(_heard)


@contextmanager
def on_interrupt(action: Callable[[], None]) -> Iterator[None]:
    """Call `action` on Ctrl+C, SIGTERM or a closed terminal, in place of what they usually do."""

    def hear(number: int, _frame: object) -> None:
        _heard.append(number)
        action()

    before = _handle_with(hear)
    try:
        yield
    finally:
        for number, handler in before.items():
            # Once interrupted, the command is only winding up, and a further request ends it there and then.
            signal.signal(number, _exit if _heard else handler)


@contextmanager
def interruptible() -> Iterator[None]:
    """Around a whole command: the first interruption raises KeyboardInterrupt, and a second exits at once."""

    def interrupt() -> None:
        _handle_with(_exit)
        raise KeyboardInterrupt

    with on_interrupt(interrupt):
        try:
            yield
        except Exception:
            if _heard:  # A library that is interrupted while it loads reports an error of its own.
                raise KeyboardInterrupt from None
            raise


def _exit(*_: object) -> None:
    os._exit(exits.INTERRUPTED)


def _handle_with(handler: Callable[[int, Any], None]) -> dict[int, Any]:
    """Returns the handlers that were in place. SIGBREAK is Windows' Ctrl+Break."""
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    # Under nohup, the user has asked that a closed terminal stop nothing.
    numbers = [n for n in numbers if n == signal.SIGINT or signal.getsignal(n) is not signal.SIG_IGN]
    return {number: signal.signal(number, handler) for number in numbers}
