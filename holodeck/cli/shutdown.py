"""End the process with the command's own exit code, whatever the user's code has left running."""

import atexit
import gc
import io
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from holodeck.cli import exit_codes
from holodeck.errors import ConfigError

THREADS_WAIT_S = 3
EXIT_HANDLERS_WAIT_S = 30

_BUFFERED_FILES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
_real_exit = os._exit


def guard_os_exit() -> None:
    """From now on, `os._exit` in the user's code raises as `sys.exit` does, and so ends only its own attempt."""
    pid = os.getpid()

    def exit_thread(status: int) -> NoReturn:
        # That is how a forked child must end, and none of the user's code runs on the main thread.
        if os.getpid() != pid or threading.current_thread() is threading.main_thread():
            _real_exit(status)
        raise SystemExit(status)

    os._exit = exit_thread  # For good: a function that timed out may yet wake while the run is saved.


@contextmanager
def bounded_shutdown() -> Iterator[None]:
    """Wrap a whole command that runs the user's code, so that the process ends soon after it."""
    code = exit_codes.FAILED
    watchdog = threading.Thread(target=lambda: _watch(code, are_joined), daemon=True)
    are_joined = threading.Event()

    def last_of_all() -> None:
        # Python aborts in its teardown if another thread is reading or writing a standard stream.
        if {*threading.enumerate()} - {threading.main_thread(), watchdog}:
            _exit(code)
        _flush_open_files()

    atexit.register(last_of_all)  # Exit handlers run in reverse, so the user's come before this one.
    try:
        yield
    except SystemExit as error:
        code = int(error.code or 0)
        raise
    except ConfigError:
        code = exit_codes.CONFIGURATION
        raise
    except KeyboardInterrupt:
        code = exit_codes.INTERRUPTED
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
    try:
        gc.unfreeze()
        _flush_open_files()
    finally:
        _real_exit(code)


def _flush_open_files() -> None:
    """Python's teardown may close a file before the buffer above it, and is skipped by `os._exit`."""
    for file in gc.get_objects():
        if issubclass(type(file), _BUFFERED_FILES):
            with suppress(OSError, ValueError):
                file.flush()
