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

import portalocker
from pydantic import AwareDatetime, Field, ValidationError

from holodeck.api.errors import NotFoundError, RefusalError, UnavailableError
from holodeck.config.user_dirs import folder_id, state_folder, user_name
from holodeck.runs.results import Record
from holodeck.runs.store import open_private, replace_file, stamp_of
from holodeck.server.auth.roles import Role, Visitor
from holodeck.server.errors import ConflictError

LONGEST_NAME = 80
USUAL_DAYS, MOST_DAYS = 7, 3650


def new_key() -> str:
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
    name: str
    role: Role
    key_sha256: str
    viewer_key: str = Field(default_factory=new_key, min_length=16)
    """What their address bar shows, and so what the links that they send on carry."""
    created_at: AwareDatetime = Field(default_factory=_now)


class Share(Record):
    id: str = Field(default_factory=lambda: f"share-{secrets.token_hex(4)}")
    key: str = Field(default_factory=new_key, min_length=16)
    agent: str
    run: str
    created_by: str
    created_at: AwareDatetime = Field(default_factory=_now)
    expires_at: AwareDatetime | None = None

    @property
    def is_live(self) -> bool:
        return self.expires_at is None or datetime.now(UTC) < self.expires_at

    def link(self, team_url: str) -> str:
        return f"{team_url}/share/{self.key}"


class KeyFile(Record):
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


class Keys:
    """The file is read again whenever it changes, so that a revocation holds at once in a running server."""

    def __init__(self, project: Path, login: str | None = None, one_time_login: str | None = None) -> None:
        """`login` signs in the owner as admin, for one launch."""
        self._one_time_login = one_time_login
        self.project, self.project_id, self._login = project, folder_id(project), login
        self._path = state_folder(project) / "keys.json"
        self._lock = threading.Lock()
        self._last: tuple[str, KeyFile] | None = None

    @property
    def is_used(self) -> bool:
        return self._path.exists()

    def read(self) -> KeyFile:
        if not self._path.exists():
            with self._changing():
                pass
        with self._faults():
            stamp = stamp_of(self._path.stat())
            if not (last := self._last) or last[0] != stamp:
                last = self._last = stamp, KeyFile.model_validate_json(self._path.read_bytes())
            return last[1]

    def redeemed(self, key: str) -> str:
        """The launch's login in exchange for the one-time key, the first time. Any other key stays as it is.

        The browser is started with that key on its command line, which every account on the machine can read.
        """
        if not (self._login and self._one_time_login and _is_same(key, self._one_time_login)):
            return key
        self._one_time_login = None
        return self._login

    def visitor(self, key: str) -> Visitor | None:
        file = self.read()
        if any(known and _is_same(key, known) for known in (self._login, file.owner_key)):
            return Visitor("admin", user_name(), is_owner=True, viewer_key=file.viewer_key)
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
        """Returns the key, which is kept nowhere."""
        if not (name := name.strip()) or len(name) > LONGEST_NAME or not name.isprintable():
            raise RefusalError(f"a name is 1 to {LONGEST_NAME} printable characters.")
        with self._changing() as file:
            if any(person.name.casefold() == name.casefold() for person in file.people):
                raise ConflictError(f"{name!r} has a key already. Revoke it first, or choose another name.")
            file.people.append(Person(name=name, role=role, key_sha256=_sha256(key := new_key())))
        return key

    def revoke(self, name: str) -> None:
        """A person's name, or a share link's id."""
        with self._changing() as file:
            people = [person for person in file.people if person.name.casefold() != name.strip().casefold()]
            shares = [share for share in file.shares if share.id != name]
            if (people, shares) == (file.people, file.shares):
                raise NotFoundError(f"no key or share link is named {name!r}. `holodeck keys list` shows them.")
            file.people, file.shares = people, shares

    def rotate(self) -> None:
        with self._changing() as file:
            file.viewer_key, file.owner_key = new_key(), new_key()

    def remember_launch(self, team_url: str, folders: Sequence[Path]) -> None:
        served = sorted({*self.read().served, *map(folder_id, folders)})
        if (self.read().team_url, self.read().served) != (team_url, served) or not self.read().owner_key:
            with self._changing() as file:
                file.team_url, file.served = team_url, served
                file.owner_key = file.owner_key or new_key()

    def has_served(self, folder: Path) -> bool:
        return self._path.exists() and folder_id(folder) in self.read().served

    def share(self, visitor: Visitor, agent: str, run: str, days: float | None) -> Share:
        visitor.require("admin", "share a run")
        if days is not None and not 0 < days <= MOST_DAYS:
            raise RefusalError(f"a link lasts more than 0 and at most {MOST_DAYS:,} days, or for good.")
        expires_at = datetime.now(UTC) + timedelta(days=days) if days else None
        with self._changing() as file:
            file.shares.append(share := Share(agent=agent, run=run, created_by=visitor.name, expires_at=expires_at))
        return share

    def shares(self, visitor: Visitor, agent: str) -> list[Share]:
        visitor.require("admin", "see share links")
        return [share for share in self.read().shares if share.agent == agent and share.is_live]

    def unshare(self, visitor: Visitor, agent: str, share_id: str) -> None:
        if all(share.id != share_id for share in self.shares(visitor, agent)):
            raise NotFoundError(f"this agent has no share link {share_id!r}.")
        self.revoke(share_id)

    def shared(self, key: str) -> Share | None:
        return next((share for share in self.read().shares if _is_same(key, share.key) and share.is_live), None)

    @contextmanager
    def _changing(self) -> Iterator[KeyFile]:
        """The command line and the server both write here."""
        with self._lock, self._faults():
            self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with portalocker.Lock(self._path.with_suffix(".lock"), timeout=10, opener=open_private):
                exists = self._path.exists()
                file = KeyFile.model_validate_json(self._path.read_bytes()) if exists else KeyFile(viewer_key=new_key())
                yield file
                file.shares = [share for share in file.shares if share.is_live]
                replace_file(self._path, file.model_dump_json(indent=2).encode(), private=True)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except ValidationError:
            raise UnavailableError(
                f"{self._path} is damaged, or a newer HoloDeck wrote it. Deleting it ends every link and key."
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
