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
"""Less than the 2 s after which the MCP SDK kills what it started, which is then the keeper alone."""


if sys.platform == "win32":
    OWN_GROUP, INTERRUPT = subprocess.CREATE_NEW_PROCESS_GROUP, signal.CTRL_BREAK_EVENT
else:
    OWN_GROUP, INTERRUPT = 0, signal.SIGINT
"""A child started with `creationflags=OWN_GROUP` hears `INTERRUPT` as it would hear Ctrl+C."""


def exit_when_parent_is_gone() -> None:
    """For a child that is our own code. Block until standard input closes, then exit. The parent holds that pipe."""
    # On Windows, a read that waits on standard input blocks any library that looks at it while loading.
    pipe = os.dup(0)
    _let_go_of(0)
    while os.read(pipe, 1024):
        pass
    os._exit(0)


def supervised(command: Sequence[str]) -> list[str]:
    """For any other child: the command under a keeper, which ends it and all that it started once we are gone.

    Stop it with SIGTERM. Windows has no process groups; there the MCP SDK uses a job object, to the same effect.
    """
    if sys.platform == "win32":
        return list(command)
    return [sys.executable, "-I", "-S", __file__, str(os.getpid()), *command]


def _keep(parent: int, command: Sequence[str]) -> int:
    stops: list[None] = []
    signal.signal(signal.SIGTERM, lambda *_: stops.append(None))
    try:
        child = subprocess.Popen(command, process_group=0)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")
    _let_go_of(0)  # Each end must see the pipes close when the other does.
    _let_go_of(1)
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
    return child.wait()


def _let_go_of(descriptor: int) -> None:
    os.dup2(nothing := os.open(os.devnull, os.O_RDWR), descriptor)
    os.close(nothing)


if __name__ == "__main__":
    sys.exit(_keep(int(sys.argv[1]), sys.argv[2:]))
