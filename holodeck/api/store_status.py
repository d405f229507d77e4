"""Whether the results folder is behind its store. `holodeck test view` writes it, and its server's pages read it."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from holodeck.api.project import Project
from holodeck.config.user_dirs import state_folder
from holodeck.runs.store import replace_file

StoreStatus = Literal["loading", "down", "damaged"]


def write_status(project: Project, status: StoreStatus | None) -> None:
    """Record why runs may be missing, or with None that none is."""
    with suppress(OSError):
        if status is None:
            _path(project).unlink()
        elif status != read_status(project):
            replace_file(_path(project), status.encode())


def read_status(project: Project) -> StoreStatus | None:
    """Return why runs may be missing, if they may."""
    with suppress(OSError, ValueError):
        written = _path(project).read_text(encoding="utf-8")
        return next((status for status in get_args(StoreStatus) if status == written), None)
    return None


def _path(project: Project) -> Path:
    return state_folder(project.folder) / f"{project.id}.store"
