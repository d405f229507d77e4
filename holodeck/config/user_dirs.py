"""Where HoloDeck keeps things outside the user's project."""

import hashlib
import os
import tempfile
from pathlib import Path
from typing import IO

import platformdirs


def cache_folder() -> Path:
    """Return the folder for indexes and models, which is safe to delete."""
    return platformdirs.user_cache_path("holodeck", appauthor=False)


def state_folder(project: Path) -> Path:
    """Return the folder for what belongs to one project but must stay out of its repository."""
    return platformdirs.user_state_path("holodeck", appauthor=False) / folder_id(project)


def scratch_file() -> IO[bytes]:
    """A file without a name, for a child's output. On a full disk, one that keeps nothing."""
    try:
        return tempfile.TemporaryFile("a+b")
    except OSError:
        return Path(os.devnull).open("a+b")


def folder_id(folder: Path) -> str:
    """Return a short, stable id for a folder's path."""
    return hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]
