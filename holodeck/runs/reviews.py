"""What people thought of attempts. One file for each person and attempt, so that saves and git merges never collide."""

import logging
import os
import threading
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field, ValidationError

from holodeck.config.document import plain_text
from holodeck.config.limits import read_bytes
from holodeck.errors import ConfigError
from holodeck.redaction.scrubber import Scrubber
from holodeck.runs.entry import RunEntry
from holodeck.runs.identity import digest
from holodeck.runs.invalid_files import MERGE_CONFLICT, why_invalid
from holodeck.runs.metadata import Timestamp, now, parse_timestamp
from holodeck.runs.results import Record, Whole
from holodeck.runs.store import replace_file, stamps_in

log = logging.getLogger(__name__)

MAX_REVIEW_BYTES = 1024**2

AttemptKey = tuple[str, int]
"""A case's id and the repeat."""


class Review(Record):
    """One person's answers about one attempt."""

    schema_version: int = Field(1, le=1)
    run: str
    case: str
    repeat: Whole = 1
    reviewer: str
    answers: dict[str, bool | Whole | str]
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
        """Return each person's latest review of each attempt in a run.

        A run that replaces another holds the same answers, and so has its reviews too.
        """
        if run.id not in self._found:
            own = [review for run_id in (*run.supersedes, run.id) for review in self._by_run.get(run_id, ())]
            own.sort(key=lambda review: parse_timestamp(review.saved_at))
            latest = {(review.case, review.repeat, review.reviewer.casefold()): review for review in own}
            found: dict[AttemptKey, list[Review]] = {}
            for review in latest.values():
                found.setdefault((review.case, review.repeat), []).append(review)
            self._found[run.id] = found
        return self._found[run.id]


class ReviewStore:
    """The review files of one agent."""

    def __init__(self, agent_folder: Path) -> None:
        self._folder = agent_folder / "reviews"
        self._lock = threading.Lock()
        self._read: dict[tuple[str, str], Review | None] = {}
        self._reviews = Reviews()

    def save(self, review: Review) -> None:
        """Write a review, in place of the same person's earlier one of that attempt."""
        name = digest([review.run, review.case, review.repeat, review.reviewer.casefold()])
        content = Scrubber().scrub(review).model_dump_json(indent=2).encode() + b"\n"
        if len(content) > MAX_REVIEW_BYTES:
            raise ConfigError("a review may be 1 MB at most. Shorten its note.")
        replace_file(self._folder / f"{name}.json", content)

    def load(self) -> Reviews:
        """Return the reviews as they are on disk now. While nothing changes, this is the same object."""
        with self._lock:
            files = list(stamps_in(self._folder).items())
            if self._read.keys() != set(files):
                self._read = {file: self._read[file] if file in self._read else self._open(file[0]) for file in files}
                self._reviews = Reviews([review for review in self._read.values() if review])
            return self._reviews

    def _open(self, name: str) -> Review | None:
        path = self._folder / name
        try:
            text = plain_text(read_bytes(path, MAX_REVIEW_BYTES))
            return Review.model_validate_json(text)
        except ConfigError as error:
            reason = str(error)
        except ValidationError as error:
            reason = why_invalid(error, text.encode(), "it cannot be read", depth=2)
            if reason == MERGE_CONFLICT:
                reason += "; keep one side"
            reason += "."
        log.warning("Skipped the review %s: %s", os.fspath(path), reason)
        return None
