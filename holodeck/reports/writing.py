"""Write a report to the path that the user named."""

import errno
import os
from pathlib import Path

from holodeck.runs.store import replace_file

_CANNOT_REPLACE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)


def write_file(path: Path, content: bytes) -> None:
    """Replace the file atomically, or write into it where it cannot be replaced."""
    if _can_be_replaced(path):
        try:
            replace_file(Path(os.path.realpath(path)), content)
            return
        except OSError as error:  # The file alone may be writable, or be mounted into a container.
            if error.errno not in _CANNOT_REPLACE or not path.exists():
                raise
    path.write_bytes(content)


def _can_be_replaced(path: Path) -> bool:
    """Not a pipe, a device or a file that is protected. `/dev/stdout` may lead to a file that the shell holds open."""
    if not path.exists():
        return True
    is_stream = path.parent in (Path("/dev"), Path("/dev/fd"))
    return path.is_file() and not is_stream and os.access(path, os.W_OK)
