"""Save a dashboard for everyone, or drop the saved one. Only an admin changes what the public pages show."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from holodeck.api.definition import Definition
from holodeck.api.errors import UnavailableError
from holodeck.api.project import Project
from holodeck.reports import formatting
from holodeck.runs.metadata import parse_timestamp
from holodeck.server.auth.roles import Visitor
from holodeck.server.errors import ConflictError, PublicTilesError
from holodeck.tiles.block import Dashboard
from holodeck.tiles.layout import tiles_of
from holodeck.tiles.merging import Side, merge
from holodeck.tiles.saved import write_saved

_lock = threading.Lock()


class Choice(NamedTuple):
    """Whose version holds where two edits clash."""

    side: Side
    revision: str
    """Of the dashboard that the person chose against. A later change is put to them again."""


class ClashError(ConflictError):
    """An edit changes something that has been changed in another way since it began."""

    def __init__(self, clashes: Sequence[str], definition: Definition) -> None:
        super().__init__(
            f"Since you began, someone else has also changed {' and '.join(clashes)}. {_origin(definition)}"
        )
        self.revision = definition.revision


def _origin(definition: Definition) -> str:
    saved = definition.saved
    if not saved:
        return "The dashboard was reset to the one in the agent file."
    return f"{saved.by} saved last, at {formatting.when(parse_timestamp(saved.at))} UTC."


def save_dashboard(agent: Project, visitor: Visitor, block: Any, revision: str | None) -> None:
    """Save a `dashboard` block for everyone.

    With a `revision`, the save is refused if another has been made since that one.
    """
    with _changing(agent, visitor, revision) as definition:
        _write(agent, visitor, definition, block)


def save_edit(agent: Project, visitor: Visitor, base: Any, block: Any, choice: Choice | None = None) -> bool:
    """Save an edit of the block `base`, together with whatever has changed since. Returns whether anything had.

    Raises ClashError if both changed the same thing, unless `choice` settles that.
    """
    with _changing(agent, visitor, None) as definition:
        theirs = (definition.dashboard or Dashboard()).written()
        if theirs != base:
            mine = definition.check(block, with_presets=False).written()
            block, clashes = merge(base, mine, theirs, choice.side if choice else "mine")
            if clashes and not (choice and choice.revision == definition.revision):
                raise ClashError(clashes, definition)
        _write(agent, visitor, definition, block)
        return bool(theirs != base)


def _write(agent: Project, visitor: Visitor, definition: Definition, block: Any) -> None:
    dashboard = definition.check(block)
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
            raise ConflictError(f"{message} {_origin(definition)}")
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
    tiles = zip(dashboard.placed(), tiles_of(dashboard.written()), strict=True)
    return [(group, {"width": tile.WIDTH} | written) for (_, group, tile), written in tiles if tile.public]
