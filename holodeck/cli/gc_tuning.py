"""Spare the garbage collector the million objects that libraries make as they load, which all stay.

Searching them for cycles, as they are made and again at exit, takes a quarter of a short run.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_has_users_objects = False


def keep_what_exists() -> None:
    """Does nothing once the user's code is loaded: a file that it leaves open is flushed only if it is collected."""
    if not _has_users_objects:
        gc.freeze()


def before_users_code() -> None:
    global _has_users_objects
    keep_what_exists()
    _has_users_objects = True


@contextmanager
def loading() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        keep_what_exists()
        if was_enabled:
            gc.enable()
