"""Ctrl+C and its relatives."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from holodeck.cli import exit_codes

_received: list[int] = []


def was_interrupted() -> bool:
    """Return whether an interrupting signal has arrived."""
    return bool(_received)


@contextmanager
def on_interrupt(action: Callable[[], None]) -> Iterator[None]:
    """Call `action` on Ctrl+C, SIGTERM or a closed terminal, in place of what they usually do."""

    def handle(number: int, _frame: object) -> None:
        _received.append(number)
        action()

    before = _handle_with(handle)
    try:
        yield
    finally:
        for number, handler in before.items():
            # Once interrupted, the command is only winding up, and a further request ends it there and then.
            signal.signal(number, _exit if _received else handler)


@contextmanager
def interruptible() -> Iterator[None]:
    """Around a whole command: the first interruption raises KeyboardInterrupt, and a second exits at once."""

    def interrupt() -> None:
        _handle_with(_exit)
        raise KeyboardInterrupt

    reset_in_forked_children()
    with on_interrupt(interrupt):
        try:
            yield
        except Exception:
            if _received:  # A library that is interrupted while it loads reports an error of its own.
                raise KeyboardInterrupt from None
            raise


def reset_in_forked_children() -> None:
    """Give forked children the default signal handlers.

    A child would inherit our handlers, which stop a run that it does not have, and `terminate()` would not end it.

    The signals wait while the child is made, or one that came before its handlers were reset would be lost.
    """
    if not hasattr(os, "register_at_fork"):
        return
    ours = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    forking = threading.local()

    def block() -> None:
        forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, ours)

    def unblock() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, forking.mask)

    def reset() -> None:
        for number in ours:
            if getattr(signal.getsignal(number), "__module__", None) == __name__:
                default = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
                signal.signal(number, default)
        unblock()

    os.register_at_fork(before=block, after_in_parent=unblock, after_in_child=reset)


def _exit(*_: object) -> None:
    os._exit(exit_codes.INTERRUPTED)


def _handle_with(handler: Callable[[int, Any], None]) -> dict[int, Any]:
    """Install a handler, and return those that were in place. SIGBREAK is Windows' Ctrl+Break."""
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    # Under nohup, the user has asked that a closed terminal stop nothing.
    numbers = [n for n in numbers if n == signal.SIGINT or signal.getsignal(n) is not signal.SIG_IGN]
    return {number: signal.signal(number, handler) for number in numbers}
