"""What people thought of attempts. One file for each person and attempt, so that saves and git merges never collide."""

import logging
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from holodeck.runs.entry import RunEntry
from holodeck.runs.identity import digest
from holodeck.runs.metadata import Timestamp, moment, now
from holodeck.runs.results import Record
from holodeck.runs.store import replace_file, stamps_in

log = logging.getLogger(__name__)

AttemptKey = tuple[str, int]
"""A case's id and the repeat."""


class Review(Record):
    schema_version: int = Field(1, le=1)
    run: str
    case: str
    repeat: int = 1
    reviewer: str
    answers: dict[str, bool | int | str]
    note: str = ""
    saved_at: Timestamp = Field(default_factory=now)


class Reviews:
    """All of an agent's reviews at one moment."""

    def __init__(self, reviews: Sequence[Review] = ()) -> None:
        self._by_run: dict[str, list[Review]] = {}
        for review in reviews:
            self._by_run.setdefault(review.run, []).append(review)
        self._found: dict[str, dict[AttemptKey, list[Review]]] = {}

    def of(self, run: RunEntry) -> dict[AttemptKey, list[Review]]:
        """Each person's latest. A run that replaces another holds the same answers, and so has its reviews too."""
        if run.id not in self._found:
            own = [review for run_id in (*run.supersedes, run.id) for review in self._by_run.get(run_id, ())]
            own.sort(key=lambda review: moment(review.saved_at))
            latest = {(review.case, review.repeat, review.reviewer.casefold()): review for review in own}
            found: dict[AttemptKey, list[Review]] = {}
            for review in latest.values():
                found.setdefault((review.case, review.repeat), []).append(review)
            self._found[run.id] = found
        return self._found[run.id]


class ReviewStore:
    def __init__(self, agent_folder: Path) -> None:
        self._folder = agent_folder / "reviews"
        self._lock = threading.Lock()
        self._read: dict[tuple[str, str], Review | None] = {}
        self._reviews = Reviews()

    def save(self, review: Review) -> None:
        name = digest([review.run, review.case, review.repeat, review.reviewer.casefold()])
        replace_file(self._folder / f"{name}.json", review.model_dump_json(indent=2).encode() + b"\n")

    def load(self) -> Reviews:
        """While nothing changes, this is the same object."""
        with self._lock:
            files = list(stamps_in(self._folder).items())
            if self._read.keys() != set(files):
                self._read = {file: self._read[file] if file in self._read else self._open(file[0]) for file in files}
                self._reviews = Reviews([review for review in self._read.values() if review])
            return self._reviews

    def _open(self, name: str) -> Review | None:
        with suppress(OSError, ValidationError):
            return Review.model_validate_json((self._folder / name).read_bytes())
        log.warning("Skipped the review %s: it cannot be read.", os.fspath(self._folder / name))
        return None
