"""A dashboard that was changed on the page. While its file is there, it stands in for the agent's own block."""

from dataclasses import dataclass
from pathlib import Path

from holodeck.config.document import Map, Place, parse_yaml, read_text
from holodeck.config.problems import Source
from holodeck.errors import ConfigError
from holodeck.runs.metadata import moment, now
from holodeck.runs.store import replace_file
from holodeck.tiles.block import Dashboard, as_yaml, dashboard_in

FILE_NAME = "dashboard.yaml"
SCHEMA_VERSION = 1


@dataclass(frozen=True)
class Saved:
    dashboard: Dashboard
    by: str
    at: str


def read_saved(path: Path) -> Saved:
    root = parse_yaml(read_text(path), path)
    if not isinstance(root, Map) or not root.keys() >= {"schema_version", "dashboard"}:
        raise ConfigError(f"{Place(path, 1)}: this is not a saved dashboard.")
    if root["schema_version"] != str(SCHEMA_VERSION):
        raise ConfigError(f"{Place(path, 1)}: a newer HoloDeck saved this. Upgrade to open it.")
    try:
        at = moment(str(root.get("saved_at"))).isoformat()
    except ValueError:
        raise ConfigError(f"{Place(path, 1)}: 'saved_at' must be a time, such as {now()}.") from None
    return Saved(dashboard_in(Source(root, path)), str(root.get("saved_by") or "someone"), at)


def write_saved(path: Path, dashboard: Dashboard, by: str) -> None:
    document = {"schema_version": SCHEMA_VERSION, "saved_by": by, "saved_at": now(), "dashboard": dashboard.written()}
    replace_file(path, as_yaml(document).encode())
