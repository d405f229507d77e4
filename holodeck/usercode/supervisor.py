"""Let a child process end with its parent, even when the parent is killed outright.

This file also runs as a script without site-packages, so it imports only the standard library.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

_POLL_S = 0.02
_GRACE_S = 1
"""Less than the 2 s after which the MCP SDK kills what it started, which is then the supervisor alone."""


if sys.platform == "win32":
    OWN_GROUP, INTERRUPT = subprocess.CREATE_NEW_PROCESS_GROUP, signal.CTRL_BREAK_EVENT
else:
    OWN_GROUP, INTERRUPT = 0, signal.SIGINT
"""A child started with `creationflags=OWN_GROUP` hears `INTERRUPT` as it would hear Ctrl+C."""


def exit_when_parent_is_gone() -> None:
    """In a child that is our own code, block until the parent closes its standard input, and then exit."""
    # On Windows, a read that waits on standard input blocks any library that looks at it while loading.
    pipe = os.dup(0)
    _point_at_devnull(0)
    while os.read(pipe, 1024):
        pass
    os._exit(0)


def supervised(command: Sequence[str]) -> list[str]:
    """Return the command under a supervisor, which ends it and all that it started once we are gone.

    Stop it with SIGTERM. Windows has no process groups; there the MCP SDK uses a job object, to the same effect.
    """
    if sys.platform == "win32":
        return list(command)
    return [sys.executable, "-I", "-S", __file__, str(os.getpid()), *command]


def _supervise(parent: int, command: Sequence[str]) -> int:
    stops: list[None] = []
    signal.signal(signal.SIGTERM, lambda *_: stops.append(None))
    try:
        child = subprocess.Popen(command, process_group=0)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")
    _point_at_devnull(0)  # Each end must see the pipes close when the other does.
    _point_at_devnull(1)
    while child.poll() is None and os.getppid() == parent and not stops:
        time.sleep(_POLL_S)
    with suppress(ProcessLookupError, PermissionError):  # The group is empty. macOS says so with the second.
        os.killpg(child.pid, signal.SIGTERM)
        deadline = time.monotonic() + _GRACE_S
        while time.monotonic() < deadline:
            time.sleep(_POLL_S)
            child.poll()
            os.killpg(child.pid, 0)
        os.killpg(child.pid, signal.SIGKILL)
    code = child.wait()
    return 128 - code if code < 0 else code  # As a shell reports a signal.


def _point_at_devnull(descriptor: int) -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, descriptor)
    os.close(nothing)


if __name__ == "__main__":
    sys.exit(_supervise(int(sys.argv[1]), sys.argv[2:]))
