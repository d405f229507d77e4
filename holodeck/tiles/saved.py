"""A dashboard that was changed on the page. While its file is there, it stands in for the agent's own block."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holodeck.config.document import Map, Place, parse_yaml, read_text
from holodeck.config.problems import Source
from holodeck.errors import ConfigError
from holodeck.runs.identity import digest
from holodeck.runs.metadata import now, parse_timestamp
from holodeck.runs.store import replace_file
from holodeck.tiles.block import Dashboard, as_yaml, dashboard_in, dashboard_of
from holodeck.tiles.layout import tiles_of

FILE_NAME = "dashboard.yaml"
SCHEMA_VERSION = 1


@dataclass(frozen=True)
class SavedDashboard:
    """A saved dashboard, with who saved it and when."""

    dashboard: Dashboard
    by: str
    at: str
    is_behind: bool
    """Whether the agent's own block has been edited since."""


def read_saved(path: Path, own: Dashboard) -> SavedDashboard:
    """Read a saved dashboard, or raise ConfigError. `own` is the agent's own block.

    A tile that the agent's block has stopped showing to public visitors since the save is private here too.
    """
    root = parse_yaml(read_text(path), path)
    if not isinstance(root, Map) or not root.keys() >= {"schema_version", "dashboard"}:
        raise ConfigError(f"{Place(path, 1)}: this is not a saved dashboard.")
    if root["schema_version"] != str(SCHEMA_VERSION):
        raise ConfigError(f"{Place(path, 1)}: a newer HoloDeck saved this. Upgrade to open it.")
    try:
        at = parse_timestamp(str(root.get("saved_at"))).isoformat()
    except ValueError:
        raise ConfigError(f"{Place(path, 1)}: 'saved_at' must be a time, such as {now()}.") from None
    dashboard = dashboard_in(Source(root, path), own.variables)
    block_at_save, *public_at_save = str(root.get("agent_block") or "unknown").split()
    # An earlier release took its fingerprint from the variables' values, and saved those.
    at_present = {*_fingerprint(own, own.written()), *_fingerprint(own, own.filled())}
    dashboard = _with_private(dashboard, set(public_at_save) - at_present)
    by = str(root.get("saved_by") or "someone")
    return SavedDashboard(dashboard, by, at, is_behind=block_at_save not in at_present)


def _with_private(dashboard: Dashboard, identities: set[str]) -> Dashboard:
    if not identities:
        return dashboard
    block = dashboard.written()
    for tile in tiles_of(block):
        if _identity(tile) in identities:
            tile["public"] = False
    return dashboard_of(block, None, dashboard.variables)


def write_saved(path: Path, dashboard: Dashboard, by: str, own: Dashboard) -> None:
    """Save a dashboard, with a fingerprint of the agent's own block as it is now."""
    about = {"saved_by": by, "saved_at": now(), "agent_block": " ".join(_fingerprint(own, own.written()))}
    replace_file(path, as_yaml({"schema_version": SCHEMA_VERSION, **about, "dashboard": dashboard.written()}).encode())


def _fingerprint(own: Dashboard, block: dict[str, Any]) -> list[str]:
    """A digest of the block, and then one of each public tile."""
    tiles = zip(own.placed(), tiles_of(block), strict=True)
    return [digest(block), *(_identity(written) for (_, _, tile), written in tiles if tile.public)]


def _identity(tile: dict[str, Any]) -> str:
    return digest({name: value for name, value in tile.items() if name not in ("title", "width", "public")})
