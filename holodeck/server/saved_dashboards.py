"""Save a dashboard for everyone, or drop the saved one. Only an admin changes what the public pages show."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from holodeck.api.definition import Definition
from holodeck.api.errors import UnavailableError
from holodeck.api.project import Project
from holodeck.reports import formatting
from holodeck.runs.metadata import parse_timestamp
from holodeck.server.auth.roles import Visitor
from holodeck.server.errors import ConflictError, PublicTilesError
from holodeck.tiles.block import Dashboard, dashboard_of
from holodeck.tiles.saved import write_saved

_lock = threading.Lock()


def save_dashboard(agent: Project, visitor: Visitor, block: Any, revision: str | None) -> None:
    """Save a `dashboard` block for everyone.

    With a `revision`, the save is refused if another has been made since that one.
    """
    with _changing(agent, visitor, revision) as definition:
        dashboard = dashboard_of(block, definition.presets)
        _guard_public_tiles(visitor, definition, dashboard)
        write_saved(agent.saved_file, dashboard, visitor.name, definition.own or Dashboard())


def drop_dashboard(agent: Project, visitor: Visitor, revision: str | None) -> None:
    """Delete the saved dashboard, so that the agent's own shows again."""
    with _changing(agent, visitor, revision) as definition:
        _guard_public_tiles(visitor, definition, definition.own)
        agent.saved_file.unlink(missing_ok=True)


@contextmanager
def _changing(agent: Project, visitor: Visitor, revision: str | None) -> Iterator[Definition]:
    """Check the role and the revision, and hold the lock while the saved file is changed."""
    visitor.require("user", "change the dashboard")
    with _lock:
        definition = agent.definition()
        if definition.problem:
            raise UnavailableError(definition.problem)
        if revision not in (None, definition.revision):
            message = "The dashboard or the agent's block was changed after you opened it."
            saved = definition.saved
            if saved:
                message += f" {saved.by} saved last, at {formatting.when(parse_timestamp(saved.at))} UTC."
            raise ConflictError(message)
        try:
            yield definition
        except OSError as error:
            raise UnavailableError(f"The dashboard's file cannot be written: {error.strerror}.") from None


def _guard_public_tiles(visitor: Visitor, definition: Definition, new: Dashboard | None) -> None:
    if visitor.may("admin"):
        return
    old = definition.dashboard
    if definition.saved_problem or not (old and new) or _public_tiles(old) != _public_tiles(new):
        raise PublicTilesError(
            "Only an admin can add, edit, move or remove a public tile, or rename its group, since anyone can see "
            "those. A tile with `public: false` is yours to change."
        )
    if old.range != new.range:
        raise PublicTilesError("Only an admin can change the range, since the public tiles read it.")


def _public_tiles(dashboard: Dashboard) -> list[tuple[str | None, dict[str, Any]]]:
    return [
        (group, tile.written() | {"width": tile.width or tile.WIDTH})
        for _, group, tile in dashboard.placed()
        if tile.public
    ]
