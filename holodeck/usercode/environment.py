"""The variables that running calls have set for their project."""

import os
import threading
from collections.abc import Mapping

_replaced: dict[str, str | None] = {}
"""What each was before, or None if it was not set."""
_lock = threading.Lock()


def own_environ() -> dict[str, str]:
    """Return the process's variables without those that a running call has set for its project."""
    with _lock:
        variables = {**os.environ, **_replaced}
    return {name: value for name, value in variables.items() if value is not None}


def set_variables(variables: Mapping[str, str]) -> None:
    """Set these until `restore` is called."""
    with _lock:
        _replaced.update({name: os.environ.get(name) for name in variables})
        os.environ.update(variables)


def note_changes(before: Mapping[str, str]) -> None:
    """Have `restore` undo whatever has changed since the environment was as given."""
    with _lock:
        for name, _ in before.items() ^ os.environ.items():
            _replaced.setdefault(name, before.get(name))


def restore() -> None:
    """Give each variable the value that it had before."""
    with _lock:
        for name, value in _replaced.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        _replaced.clear()
