"""Let a child process end with its parent, even when the parent is killed outright."""

import os


def exit_when_parent_is_gone() -> None:
    """Block until standard input closes, then exit. The parent holds the other end of that pipe."""
    while os.read(0, 1024):
        pass
    os._exit(0)
