"""`holodeck.push` and `holodeck.pull`, and the commands of those names."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from holodeck.api import discovery
from holodeck.api.project import Project
from holodeck.api.shared_history import open_store, store_of
from holodeck.config.extras import require_extra
from holodeck.errors import ConfigError, StoreError
from holodeck.remote.address import VARIABLE, Address

if TYPE_CHECKING:
    from holodeck.remote.team_store import Transfer

_MOST_PROBLEMS = 5


def push(agent: str | os.PathLike[str] = ".", *, name: str | None = None) -> Transfer:
    """Upload the runs, reviews and blame results that the agent's store lacks, and return what was copied.

    `agent` and `name` are those of `load_runs`. Raises StoreError unless everything is then in the store.
    """
    return require_whole(push_project(Project.open(Path(agent).expanduser(), name)))


def pull(agent: str | os.PathLike[str] = ".", *, name: str | None = None) -> Transfer:
    """Download what the agent's store has and this machine lacks, and return what was copied.

    `agent` and `name` are those of `load_runs`. A damaged file raises StoreError, once all the others are copied.
    """
    return require_whole(pull_project(open_for_transfer(Path(agent).expanduser(), name)))


def open_for_transfer(path: Path, name: str | None) -> Project:
    """Open an agent. One that is defined in Python or imported has no file, and on a new machine no run either."""
    if name and discovery.is_folder_without_agent(path) and not discovery.find_run_folders(path):
        return Project.named(name, path.absolute())
    return Project.open(path, name)


def required_store(project: Project) -> Address:
    """Return the project's store. Raises ConfigError if it has none, or if the library for it is not installed."""
    address = store_of(project)
    if address is None:
        raise ConfigError(
            f"this agent has no store. Add a line such as `store: s3://bucket/holodeck` to its file, or set {VARIABLE}."
        )
    require_extra("cloud", "Cloud storage support")
    return address


def push_project(project: Project, address: Address | None = None) -> Transfer:
    """Push all that the project's store lacks. `address` is that store, if it has been looked up already."""
    try:
        return open_store(project, address or required_store(project), may_create=True).push()
    except StoreError as error:
        raise StoreError(f"{error} Your runs are saved locally. Run `holodeck test push` to try again.") from None


def pull_project(project: Project) -> Transfer:
    """Pull all that this machine lacks."""
    return open_store(project, required_store(project)).pull()


def require_whole(transfer: Transfer) -> Transfer:
    """Return a transfer, or raise StoreError if it left files behind."""
    if not transfer.problems:
        return transfer
    lines = transfer.problems[:_MOST_PROBLEMS]
    if len(transfer.problems) > _MOST_PROBLEMS:
        lines.append(f"There are {len(transfer.problems) - _MOST_PROBLEMS:,} more such files.")
    raise StoreError("\n".join(lines))
