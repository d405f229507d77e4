"""Spare the garbage collector the million objects that libraries make as they load, which all stay.

Searching them for cycles, as they are made and again at exit, takes a quarter of a short run.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

THRESHOLDS = (100_000, 20, 20)
"""For our own processes. They build millions of objects that all stay, and searching those for cycles is wasted."""

_has_users_objects = False


def keep_what_exists() -> None:
    """Exempt all present objects from collection.

    This does nothing once the user's code is loaded: a file that it leaves open is flushed only if it is collected.
    """
    if not _has_users_objects:
        gc.freeze()


def before_users_code() -> None:
    """Exempt our objects for the last time, and let the user's be collected as usual."""
    global _has_users_objects
    keep_what_exists()
    _has_users_objects = True
    gc.enable()


@contextmanager
def loading() -> Iterator[None]:
    """Collect nothing within this, and then exempt what was made."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        keep_what_exists()
        if was_enabled:
            gc.enable()
