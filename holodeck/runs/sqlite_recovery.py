"""Recovery for caches that are kept in SQLite files."""

import logging
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

log = logging.getLogger(__name__)


def discard_if_damaged(path: Path, error: Exception, close: Callable[[], None] | None = None) -> None:
    """Log why a cache could not be used and, if its file is damaged, delete it so that the next use starts afresh.

    `close` is called first, since Windows removes no file that is open.
    """
    log.debug("The cache at %s is not usable: %s", path, error)
    # The subclasses of DatabaseError stand for locks, full disks and misuse, after which the file is still good.
    if type(error) is not sqlite3.DatabaseError and not isinstance(error, ValidationError):
        return
    if close:
        close()
    with suppress(OSError):
        path.unlink()
