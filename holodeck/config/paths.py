"""Paths and web addresses as they are written in an agent file."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from holodeck.config.document import display_path
from holodeck.config.problems import Problem, Source, nearest
from holodeck.config.schema.agent import Loc


def resolve(source: Source, written: str) -> Path:
    """Return the path that a text in the agent file names, taken from that file's folder."""
    return source.file.parent / os.path.expanduser(written.replace("\\", "/"))  # noqa: PTH111 (never raises)


def existing_file(source: Source, loc: Loc, written: str) -> Path:
    """Resolve a path, and raise a ConfigError that points at `loc` if no file is there."""
    path = resolve(source, written)
    if not is_file(path):
        raise source.error(Problem(loc, no_such_file(path)))
    return path


def is_file(path: Path) -> bool:
    """Return whether a file is there, without ever raising.

    `Path.is_file` raises for a name that is too long, or a folder that may not be read.
    """
    return os.path.isfile(path)  # noqa: PTH113


def is_folder(path: Path) -> bool:
    """Return whether a folder is there, without ever raising, as `is_file` does."""
    return os.path.isdir(path)  # noqa: PTH112


def no_such_file(path: Path) -> str:
    """Return a message that says why this file cannot be opened, with the nearest name beside it."""
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()
    except (OSError, ValueError) as error:
        return f"{display_path(path)[:100]} cannot be opened: {getattr(error, 'strerror', error)}."
    beside = None
    with suppress(OSError):
        beside = nearest(path.name, (other.name for other in path.parent.iterdir()))
    if beside == path.name:
        return f"{display_path(path)} is not a file."
    if beside:
        return f"{display_path(path)} does not exist. Did you mean {beside!r}?"
    return f"{display_path(path)} does not exist."


def is_web_address(text: str) -> bool:
    """Return whether a text is an http or https URL with a host and a usable port."""
    try:
        address = urlsplit(text)
        return address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        return False
