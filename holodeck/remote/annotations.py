"""What is added to runs later and can change: reviews, and what `holodeck test blame` found.

Nothing in the store is overwritten, so each version is an object of its own:

    <agent>/reviews/<name>.<milliseconds>.<checksum>.json
    <agent>/blame/<name>.<milliseconds>.<checksum>.json

A review's name stands for one person and one attempt. So people never meet in a file, and of one person's versions
the latest holds, as it does on one machine. A pull replaces only a review that the store has a copy of.
"""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from holodeck.errors import StoreError
from holodeck.remote.bucket import DamagedError, in_parallel
from holodeck.remote.local_runs import checksum, content_of
from holodeck.remote.stored_runs import StoredRuns
from holodeck.runs import store
from holodeck.runs.blame import MAX_BLAME_BYTES, Blame, read_blame, save_blame
from holodeck.runs.metadata import parse_timestamp
from holodeck.runs.reviews import MAX_REVIEW_BYTES, Review

log = logging.getLogger(__name__)

_VERSION_KEY = re.compile(r"[^/]+/[^/]+/([0-9a-f]{16})\.(\d{13})\.([0-9a-f]{32})\.json")
_CLOCK_SKEW_MS = 60_000


class Version(NamedTuple):
    """One version of a file. They sort oldest first."""

    time_ms: int
    checksum: str
    name: str
    place: str
    """Its key in the store, or its path on this machine."""


def _ms(time: datetime) -> int:
    return int(time.timestamp() * 1000)


class Annotations(ABC):
    """One kind of them, in the store and on this machine."""

    FOLDER: str
    MOST_BYTES: int

    def __init__(self, runs: StoredRuns) -> None:
        self._bucket = runs.bucket
        self._local = runs.local
        self._folder = f"{runs.root}/{self.FOLDER}"
        self._stored: dict[tuple[str, str], Version] = {}
        """The versions of the listing that is being pulled, by name and checksum."""

    @abstractmethod
    def _own(self) -> list[Version]:
        """Return this machine's files that can be read."""

    @abstractmethod
    def _take(self, name: str, content: bytes) -> bool:
        """Save a version from the store, and return whether it was kept. Raises ValueError if it is not one."""

    def listing(self) -> list[Version]:
        """Return the store's versions, oldest first."""
        versions = []
        for listed in self._bucket.objects(self._folder):
            found = _VERSION_KEY.fullmatch(listed.key)
            if found:  # One that is dated ahead of its own upload would undo every later edit.
                time_ms = int(found[2])
                if time_ms > _ms(listed.modified) + _CLOCK_SKEW_MS:
                    time_ms = _ms(listed.modified)
                versions.append(Version(time_ms, found[3], found[1], listed.key))
        return sorted(versions)

    def push(self) -> int:
        """Upload the versions that the store lacks, and return how many."""
        stored = {(version.name, version.checksum) for version in self.listing()}
        return sum(in_parallel(self._upload, [own for own in self._own() if (own.name, own.checksum) not in stored]))

    def _upload(self, own: Version) -> bool:
        content = content_of(Path(own.place))
        return self._bucket.create(f"{self._folder}/{own.name}.{own.time_ms:013}.{checksum(content)}.json", content)

    def pull(self, listing: Sequence[Version]) -> tuple[int, list[str]]:
        """Take the versions that are newer than this machine's. Return how many files changed, and what was damaged."""
        if not listing:
            return 0, []
        self._stored = {(version.name, version.checksum): version for version in listing}
        own = {each.name: self._stored.get((each.name, each.checksum), each) for each in sorted(self._own())}
        newer: dict[str, list[Version]] = {}
        for version in listing:
            if version.name not in own or version > own[version.name]:
                newer.setdefault(version.name, []).append(version)
        damaged: list[str] = []

        def take_all(versions: list[Version]) -> bool:
            has_changed = False
            for version in versions:
                try:
                    has_changed |= self._download(version)
                except DamagedError as error:
                    damaged.append(str(error))
            return has_changed

        return sum(in_parallel(take_all, newer.values())), damaged

    def _download(self, version: Version) -> bool:
        content = self._bucket.read(version.place, self.MOST_BYTES)
        if content is None:
            return False
        if checksum(content) != version.checksum:
            raise self._bucket.damaged(version.place, "its content does not match its checksum")
        try:
            return self._take(version.name, content)
        except (ValidationError, ValueError):
            raise self._bucket.damaged(version.place, "it does not hold what its name says") from None
        except OSError as error:
            raise StoreError(f"cannot save {version.place} in {self._local.project}: {error.strerror}.") from None


class SharedReviews(Annotations):
    """People's reviews."""

    FOLDER = "reviews"
    MOST_BYTES = MAX_REVIEW_BYTES

    def __init__(self, runs: StoredRuns) -> None:
        super().__init__(runs)
        self._kept: set[str] = set()

    def _own(self) -> list[Version]:
        return [
            Version(_ms(parse_timestamp(review.saved_at)), checksum(content_of(path)), review.name, str(path))
            for path, review in self._local.reviews.files().items()
        ]

    def _take(self, name: str, content: bytes) -> bool:
        review = Review.model_validate_json(content)
        if review.name != name:
            raise ValueError("it would take the place of another person's review")
        path = self._local.reviews.path(review)
        if path.exists() and (name, checksum(content_of(path))) not in self._stored:
            self._mention_kept(path)
            return False
        store.replace_file(path, content)
        return True

    def _mention_kept(self, path: Path) -> None:
        if path.name not in self._kept:
            log.warning(
                "Kept the review %s, which has not been pushed. The store has a later one by the same reviewer: "
                "push and then pull to take it.",
                path,
            )
        self._kept.add(path.name)


class SharedBlame(Annotations):
    """The outcomes of `holodeck test blame`."""

    FOLDER = "blame"
    MOST_BYTES = MAX_BLAME_BYTES

    @property
    def _own_folder(self) -> Path:
        return store.blame_folder(self._local.project, self._local.agent_name)

    def _own(self) -> list[Version]:
        versions = []
        for path in self._own_folder.glob(f"{'[0-9a-f]' * 16}.json"):
            with suppress(OSError):
                if read_blame(path):
                    written = datetime.fromtimestamp(path.stat().st_mtime, UTC)
                    versions.append(Version(_ms(written), checksum(content_of(path)), path.stem, str(path)))
        return versions

    def _take(self, name: str, content: bytes) -> bool:
        path = self._own_folder / f"{name}.json"
        before = read_blame(path)
        save_blame(Blame.model_validate_json(content), path)
        return read_blame(path) != before
