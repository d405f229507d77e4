"""The keys to one project folder's dashboard: the team's, named people's, and those of share links."""

import hashlib
import hmac
import os
import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import portalocker
from pydantic import AwareDatetime, Field, ValidationError

from holodeck.api.errors import NotFoundError, RefusalError, UnavailableError
from holodeck.config.user_dirs import folder_id, state_folder
from holodeck.runner.checkout import user_name
from holodeck.runs.results import Record
from holodeck.runs.store import open_private, replace_file, stamp_of
from holodeck.server.auth.roles import Role, Visitor
from holodeck.server.errors import ConflictError

LONGEST_NAME = 80
DEFAULT_DAYS = 7
MOST_DAYS = 3650


def new_key() -> str:
    """Return a new random key."""
    return secrets.token_hex(16)


def common_folder(folders: Sequence[Path]) -> Path:
    """Return the folder whose keys open these agents: the nearest that holds them all."""
    try:
        return Path(os.path.commonpath([folder.resolve() for folder in folders]))
    except ValueError:
        raise RefusalError("agents that are served together must be on one drive.") from None


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Person(Record):
    """Someone with a named key, of which only the hash is kept."""

    name: str
    role: Role
    key_sha256: str
    viewer_key: str = Field(default_factory=new_key, min_length=16)
    """What their address bar shows, and so what the links that they send on carry."""
    created_at: AwareDatetime = Field(default_factory=_now)


class Share(Record):
    """A link that shows one run to whoever has it."""

    id: str = Field(default_factory=lambda: f"share-{secrets.token_hex(4)}")
    key: str = Field(default_factory=new_key, min_length=16)
    agent: str
    run: str
    created_by: str
    created_at: AwareDatetime = Field(default_factory=_now)
    expires_at: AwareDatetime | None = None

    @property
    def is_live(self) -> bool:
        """Whether it has not expired."""
        return self.expires_at is None or datetime.now(UTC) < self.expires_at

    def link(self, team_url: str) -> str:
        """Return the link's address on the dashboard at `team_url`."""
        return f"{team_url}/share/{self.key}"


class KeyFile(Record):
    """What keys.json holds."""

    schema_version: int = Field(1, le=1)
    viewer_key: str = Field(min_length=16)
    owner_key: str | None = Field(None, min_length=16)
    """Keeps the owner's browser signed in from one launch to the next. It is only ever in a cookie."""
    people: list[Person] = Field(default_factory=list)
    shares: list[Share] = Field(default_factory=list)
    team_url: str | None = None
    """Where the dashboard was last served, for the links that `holodeck keys` prints."""
    served: list[str] = Field(default_factory=list)
    """The ids of the agents' folders that these keys have opened."""


class _CachedFile(NamedTuple):
    stamp: str
    file: KeyFile


class Keys:
    """The keys of one project folder.

    The file is read again whenever it changes, so that a revocation holds at once in a running server.
    """

    def __init__(self, project: Path, login: str | None = None, one_time_login: str | None = None) -> None:
        """`login` signs in the owner as admin, for one launch."""
        self._one_time_login = one_time_login
        self._login = login
        self.project = project
        self.project_id = folder_id(project)
        self._path = state_folder(project) / "keys.json"
        self._lock = threading.Lock()
        self._cached: _CachedFile | None = None

    @property
    def is_used(self) -> bool:
        """Whether this folder has keys yet."""
        return self._path.exists()

    def read(self) -> KeyFile:
        """Return the key file as it is now, and make it if there is none."""
        if not self._path.exists():
            with self._changing():
                pass
        with self._reporting_errors():
            stamp = stamp_of(self._path.stat())
            cached = self._cached
            if cached is None or cached.stamp != stamp:
                cached = self._cached = _CachedFile(stamp, self._parse())
            return cached.file

    def _parse(self) -> KeyFile:
        return KeyFile.model_validate_json(self._path.read_bytes())

    def redeem(self, key: str) -> str:
        """Exchange the one-time key for the launch's login, the first time. Any other key is returned as it is.

        The browser is started with that key on its command line, which every account on the machine can read.
        """
        if not (self._login and self._one_time_login and _is_same(key, self._one_time_login)):
            return key
        self._one_time_login = None
        return self._login

    def visitor(self, key: str) -> Visitor | None:
        """Return who holds this key, or None if it is not valid."""
        file = self.read()
        if any(known and _is_same(key, known) for known in (self._login, file.owner_key)):
            return Visitor("admin", user_name(self.project), is_owner=True, viewer_key=file.viewer_key)
        if _is_same(key, file.viewer_key):
            return Visitor(viewer_key=key)
        hashed = _sha256(key)
        for person in file.people:
            if _is_same(hashed, person.key_sha256):
                return Visitor(person.role, person.name, viewer_key=person.viewer_key)
            if _is_same(key, person.viewer_key):
                return Visitor(viewer_key=key)
        return None

    def add(self, name: str, role: Role) -> str:
        """Make a named key and return it. It is kept nowhere."""
        name = name.strip()
        if not name or len(name) > LONGEST_NAME or not name.isprintable():
            raise RefusalError(f"a name must have 1 to {LONGEST_NAME} printable characters.")
        with self._changing() as file:
            if any(person.name.casefold() == name.casefold() for person in file.people):
                raise ConflictError(f"{name!r} has a key already. Revoke it first, or choose another name.")
            key = new_key()
            file.people.append(Person(name=name, role=role, key_sha256=_sha256(key)))
        return key

    def revoke(self, name: str) -> None:
        """End a person's key by their name, or a share link by its id."""
        with self._changing() as file:
            people = [person for person in file.people if person.name.casefold() != name.strip().casefold()]
            shares = [share for share in file.shares if share.id != name]
            if people == file.people and shares == file.shares:
                raise NotFoundError(f"no key or share link is named {name!r}. `holodeck keys list` shows them.")
            file.people = people
            file.shares = shares

    def rotate(self) -> None:
        """Replace the team's key and the owner's."""
        with self._changing() as file:
            file.viewer_key = new_key()
            file.owner_key = new_key()

    def remember_launch(self, team_url: str, folders: Sequence[Path]) -> None:
        """Note where the dashboard is served, and for which agents' folders."""
        known = self.read()
        served = sorted({*known.served, *map(folder_id, folders)})
        if known.team_url == team_url and known.served == served and known.owner_key:
            return
        with self._changing() as file:
            file.team_url = team_url
            file.served = served
            file.owner_key = file.owner_key or new_key()

    def has_served(self, folder: Path) -> bool:
        """Say whether these keys have opened the agent in this folder."""
        return self._path.exists() and folder_id(folder) in self.read().served

    def share(self, visitor: Visitor, agent: str, run: str, days: float | None) -> Share:
        """Make a share link for a run. Without `days`, it never expires."""
        visitor.require("admin", "share a run")
        if days is not None and not 0 < days <= MOST_DAYS:
            raise RefusalError(f"a link must last more than 0 and at most {MOST_DAYS:,} days, or never expire.")
        expires_at = datetime.now(UTC) + timedelta(days=days) if days else None
        share = Share(agent=agent, run=run, created_by=visitor.name, expires_at=expires_at)
        with self._changing() as file:
            file.shares.append(share)
        return share

    def shares(self, visitor: Visitor, agent: str) -> list[Share]:
        """Return the agent's live share links."""
        visitor.require("admin", "see share links")
        return [share for share in self.read().shares if share.agent == agent and share.is_live]

    def unshare(self, visitor: Visitor, agent: str, share_id: str) -> None:
        """Revoke one of the agent's share links."""
        if all(share.id != share_id for share in self.shares(visitor, agent)):
            raise NotFoundError(f"this agent has no share link {share_id!r}.")
        self.revoke(share_id)

    def shared(self, key: str) -> Share | None:
        """Return the live share link that has this key, if there is one."""
        return next((share for share in self.read().shares if _is_same(key, share.key) and share.is_live), None)

    @contextmanager
    def _changing(self) -> Iterator[KeyFile]:
        """Give the file to change, and save it. It is locked, since the command line and the server both write."""
        with self._lock, self._reporting_errors():
            self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with portalocker.Lock(self._path.with_suffix(".lock"), timeout=10, opener=open_private):
                file = self._parse() if self._path.exists() else KeyFile(viewer_key=new_key())
                yield file
                file.shares = [share for share in file.shares if share.is_live]
                replace_file(self._path, file.model_dump_json(indent=2).encode(), private=True)

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except ValidationError:
            raise UnavailableError(
                f"{self._path} is damaged, or a newer HoloDeck wrote it. Deleting it revokes every link and key."
            ) from None
        except (OSError, portalocker.LockException) as error:
            raise UnavailableError(
                f"cannot keep the dashboard's keys in {self._path.parent}: {error.strerror}. "
                "Set XDG_STATE_HOME to a writable folder."
            ) from None


def _sha256(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def _is_same(given: str, known: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), known.encode())
