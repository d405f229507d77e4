"""What people thought of attempts. One file for each person and attempt, so that saves and git merges never collide."""

import logging
import os
import threading
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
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
    causes: list[str] | None = Field(None, exclude_if=lambda causes: causes is None)
    """Why the attempt went wrong, in the reviewer's words. They are saved as a review apart, which has no answers."""
    saved_at: Timestamp = Field(default_factory=now)

    @property
    def name(self) -> str:
        """Stands for its reviewer and its attempt, and so is the same for each of their versions."""
        parts = [self.run, self.case, self.repeat, self.reviewer.casefold()]
        if self.causes is not None:
            parts.append("causes")
        return digest(parts)

    def is_by(self, name: str) -> bool:
        """Return whether this person gave it. Names are matched whatever their case."""
        return self.reviewer.casefold() == name.casefold()


ByAttempt = dict[AttemptKey, list[Review]]


class _Lookup:
    """Finds what people said of each attempt."""

    def __init__(self, reviews: Sequence[Review] = (), history: Sequence[RunEntry] = ()) -> None:
        """A review of an attempt in `history` also holds for every attempt with an identical answer."""
        self._by_run: dict[str, list[Review]] = {}
        for review in reviews:
            self._by_run.setdefault(review.run, []).append(review)
        self._history = history
        self._given: dict[str, ByAttempt] = {}
        self._holding: dict[str, ByAttempt] = {}

    def given_on(self, run: RunEntry) -> ByAttempt:
        """Return each person's latest review of each attempt in a run, without those of identical answers.

        A run that replaces another holds the same answers, and so has its reviews too.
        """
        if run.id not in self._given:
            found: ByAttempt = {}
            for run_id in (*run.supersedes, run.id):
                for review in self._by_run.get(run_id, ()):
                    found.setdefault((review.case, review.repeat), []).append(review)
            self._given[run.id] = {key: _latest_of_each(reviews) for key, reviews in found.items()}
        return self._given[run.id]

    def of(self, run: RunEntry) -> ByAttempt:
        """Return the reviews that hold for each attempt in a run.

        From each person, that is their review of the attempt itself, or else their latest of an identical answer.
        """
        if not self._by_answer:
            return self.given_on(run)
        if run.id not in self._holding:
            found = {
                attempt.key: self._by_answer[attempt.answer_hash]
                for attempt in run.attempts
                if attempt.has_answer and attempt.answer_hash in self._by_answer
            }
            for key, own in self.given_on(run).items():
                found[key] = _last_of_each([*found.get(key, ()), *own])
            self._holding[run.id] = found
        return self._holding[run.id]

    @cached_property
    def _by_answer(self) -> dict[str, list[Review]]:
        found: dict[str, list[Review]] = {}
        for run in self._history:
            given = self.given_on(run)
            if not given:  # Its attempts need not be decoded.
                continue
            for attempt in run.attempts:
                if attempt.key in given:
                    found.setdefault(attempt.answer_hash, []).extend(given[attempt.key])
        return {answer: _latest_of_each(reviews) for answer, reviews in found.items()}


class Reviews(_Lookup):
    """All of an agent's reviews at one moment."""

    def __init__(self, reviews: Sequence[Review] = (), history: Sequence[RunEntry] = ()) -> None:
        super().__init__([review for review in reviews if review.causes is None], history)
        self._tags = [review for review in reviews if review.causes is not None]
        self._tagged = _Lookup(self._tags, history)

    def causes_of(self, run: RunEntry, reviewer: str | None = None) -> dict[AttemptKey, list[str]]:
        """Return the causes with which everybody, or one reviewer, tagged each attempt in a run."""
        if not self._tags:
            return {}
        spelling = {cause.casefold(): cause for cause in self.causes_used}
        found = {}
        for key, given in self._tagged.of(run).items():
            tags = [each for each in given if not reviewer or each.is_by(reviewer)]
            causes = {spelling[cause.casefold()]: None for each in tags for cause in each.causes or ()}
            if causes:
                found[key] = list(causes)
        return found

    @cached_property
    def causes_used(self) -> list[str]:
        """The causes given so far, the most used first. Each is spelled as it was first, whatever its case later."""
        in_order = sorted(self._tags, key=lambda tags: parse_timestamp(tags.saved_at))
        causes = [cause for tags in in_order for cause in tags.causes or ()]
        spelling = {cause.casefold(): cause for cause in reversed(causes)}
        return [spelling[folded] for folded, _ in Counter(cause.casefold() for cause in causes).most_common()]


def _latest_of_each(reviews: Sequence[Review]) -> list[Review]:
    return _last_of_each(sorted(reviews, key=lambda review: parse_timestamp(review.saved_at)))


def _last_of_each(reviews: Sequence[Review]) -> list[Review]:
    return list({review.reviewer.casefold(): review for review in reviews}.values())


class ReviewStore:
    """The review files of one agent."""

    def __init__(self, agent_folder: Path) -> None:
        self._folder = agent_folder / "reviews"
        self._lock = threading.Lock()
        self._read: dict[tuple[str, str], Review | None] = {}
        self._history: Sequence[RunEntry] = ()
        self._reviews = Reviews()

    def save(self, review: Review) -> None:
        """Write a review, in place of the same person's earlier one of that attempt."""
        content = Scrubber().scrub(review).model_dump_json(indent=2).encode() + b"\n"
        if len(content) > MAX_REVIEW_BYTES:
            raise ConfigError("a review may be 1 MB at most. Shorten its note.")
        replace_file(self.path(review), content)

    def path(self, review: Review) -> Path:
        """Return the file that a review is saved in."""
        return self._folder / f"{review.name}.json"

    def files(self) -> dict[Path, Review]:
        """Return each review that can be read, by its file."""
        self.load(self._history)
        return {self._folder / name: review for (name, _), review in self._read.items() if review}

    def load(self, history: Sequence[RunEntry] = ()) -> Reviews:
        """Return the reviews of a history as they are on disk now. While nothing changes, this is the same object."""
        with self._lock:
            files = list(stamps_in(self._folder).items())
            if self._read.keys() != set(files) or history is not self._history:
                self._read = {file: self._read[file] if file in self._read else self._open(file[0]) for file in files}
                self._history = history
                self._reviews = Reviews([review for review in self._read.values() if review], history)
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
