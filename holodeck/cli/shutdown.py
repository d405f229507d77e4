"""End the process with the command's own exit code, whatever the user's code has left running."""

import atexit
import gc
import io
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from holodeck.cli import exit_codes
from holodeck.errors import ConfigError

THREADS_WAIT_S = 3
EXIT_HANDLERS_WAIT_S = 30


@contextmanager
def leaving() -> Iterator[None]:
    """Around a whole command that runs the user's code. The process must end after it."""
    code = exit_codes.FAILED
    watchdog = threading.Thread(target=lambda: _watch(code, are_joined), daemon=True)
    are_joined = threading.Event()

    def last_of_all() -> None:
        from holodeck.usercode.calls import idle_threads

        # Python aborts in its teardown if another thread is reading or writing a standard stream.
        if {*threading.enumerate()} - {threading.main_thread(), watchdog, *idle_threads()}:
            _exit(code)

    atexit.register(last_of_all)  # Exit handlers run in reverse, so the user's come before this one.
    try:
        yield
    except (SystemExit, ConfigError, KeyboardInterrupt) as ending:
        is_mistake = isinstance(ending, ConfigError)
        code = getattr(ending, "code", exit_codes.CONFIGURATION if is_mistake else exit_codes.INTERRUPTED)
        raise
    finally:
        atexit.register(are_joined.set)
        watchdog.start()


def _watch(code: int, are_joined: threading.Event) -> None:
    """Before its exit handlers, Python waits for every pool's job and for each thread that is no daemon."""
    if are_joined.wait(THREADS_WAIT_S):
        time.sleep(EXIT_HANDLERS_WAIT_S)
    _exit(code)


def _exit(code: int) -> None:
    from holodeck.usercode.calls import exit_now

    try:
        gc.unfreeze()
        for file in gc.get_objects():  # The teardown that is skipped would have flushed them.
            if issubclass(type(file), io.TextIOWrapper | io.BufferedWriter | io.BufferedRandom):
                with suppress(OSError, ValueError):
                    file.flush()
    finally:
        exit_now(code)
