"""The keys that open one project's dashboard."""

import base64
import hmac
import os
import secrets
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from holodeck.errors import ConfigError
from holodeck.folders import folder_id, state_folder
from holodeck.server.roles import Role

_SECRET_BYTES = 32


def new_login_key() -> str:
    return secrets.token_urlsafe(24)


@dataclass(frozen=True)
class Keys:
    project_id: str
    viewer: str = field(repr=False)
    """Lasts across restarts."""
    login: str = field(repr=False)
    """Signs in the admin, for one launch."""

    @classmethod
    def for_project(cls, project: Path, login: str) -> Self:
        project_id = folder_id(project)
        signature = hmac.digest(_secret(state_folder(project)), f"viewer {project_id}".encode(), "sha256")
        return cls(project_id, base64.b32encode(signature[:15]).decode().lower(), login)

    def role_of(self, key: str | None) -> Role | None:
        if not key:
            return None
        given = key.encode(errors="replace")
        if hmac.compare_digest(given, self.login.encode()):
            return "admin"
        return "viewer" if hmac.compare_digest(given, self.viewer.encode()) else None


def _secret(folder: Path) -> bytes:
    path = folder / "secret"
    try:
        if not path.exists():
            _create(path)
        secret = path.read_bytes()
    except OSError as error:
        raise ConfigError(
            f"cannot keep the dashboard's key in {folder}: {error.strerror}. Set XDG_STATE_HOME to a writable folder."
        ) from None
    if len(secret) < _SECRET_BYTES:
        raise ConfigError(f"{path} is damaged. Delete it to get a new key; links already sent will stop working.")
    return secret


def _create(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    # Written whole under another name, readable by its owner alone, and linked so that the first launch wins.
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(secrets.token_hex(_SECRET_BYTES).encode())
        draft.flush()
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, path)
        except FileExistsError:
            return
