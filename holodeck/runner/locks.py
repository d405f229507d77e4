"""File locks that end with this process, whatever children the user's code has forked."""

import os
from typing import BinaryIO
from weakref import WeakSet

import portalocker

_locked: WeakSet[BinaryIO] = WeakSet()


def lock(file: BinaryIO) -> None:
    """Lock a file until it is closed. Raises portalocker.AlreadyLocked rather than wait."""
    _locked.add(file)
    portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)


def _release_in_child() -> None:
    """A forked child shares each open file, and would keep its lock after we were killed.

    Its copy is pointed at nothing, not closed: closing would write out what we had buffered a second time.
    """
    for file in [file for file in _locked if not file.closed]:
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, file.fileno(), inheritable=False)
        os.close(nothing)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_release_in_child)
