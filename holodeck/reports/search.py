"""Finding attempts by the text on their pages."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from holodeck.analysis.listing import failures_first
from holodeck.reports import formatting
from holodeck.reports.attempt_texts import OWN_WORDS, Text, attempt_texts, call_texts
from holodeck.runs.entry import RunEntry
from holodeck.runs.results import TestResult
from holodeck.runs.reviews import AttemptKey, Review

_FIELDS = ("section", "tag", "test")
_ESCAPE = re.compile(r"\\(?:x..|u....|.)")
_SHORT_NUMBER = re.compile(r"\d{1,4}")
"""A page may have rounded it, or counted it."""
_BEFORE = 30
_MOST_MATCHED = 120
_AFTER = 60


class Snippet(NamedTuple):
    """Where a search found its text, with what stands around it."""

    place: str
    before: str
    match: str
    after: str


class RunMatch(NamedTuple):
    """How many of a run's attempts match, and the first of them."""

    run: RunEntry
    attempts: int
    case: str
    repeat: int
    snippet: Snippet | None


class Search:
    """`section:`, `tag:` and `test:` ask for that exact name, or for none.

    Any other text may stand anywhere, in upper or lower case, and with any space between its words.
    """

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        field, colon, name = self.text.partition(":")
        self._field = field if colon and field in _FIELDS else None
        self._wanted = name.strip() if self._field else self.text
        self._pattern = re.compile(r"\s+".join(map(re.escape, self.text.casefold().split())))
        words = _words(self._wanted)
        self._words_of_values = [word for word in words if word not in "null"]  # Which Python writes as None.
        self.words = [word for word in words if not _may_be_the_pages_own(word)][:3]
        """Up to three words that the run file of any match must hold, once that is in lower case."""

    @property
    def is_for_text(self) -> bool:
        """Whether it looks for a text, and not for a name or for everything."""
        return bool(self.text) and not self._field

    def find(
        self,
        results: Sequence[TestResult],
        outcome: str | None = None,
        reviews: Mapping[AttemptKey, Sequence[Review]] | None = None,
    ) -> list[TestResult]:
        """Return the attempts with that outcome that match, failures first and otherwise in file order."""
        reviews = reviews or {}
        found = []
        for result in results:
            given = reviews.get((result.case_id, result.repeat), ())
            if outcome in (None, result.status) and self._matches(result, given):
                found.append(result)
        return failures_first(found)

    def _matches(self, result: TestResult, reviews: Sequence[Review]) -> bool:
        if self._field:
            names = {"section": [result.section or ""], "tag": result.tags or [""], "test": [result.case_id]}
            return self._wanted in map(str.strip, names[self._field])
        if not self.text:
            return True
        return self._first_hit(attempt_texts(result, reviews, self._has_words)) is not None

    def snippet(self, result: TestResult, reviews: Sequence[Review] = ()) -> Snippet | None:
        """Return the first place in an attempt that has the text. A search by name has none."""
        if not self.is_for_text:
            return None
        hit = self._first_hit(attempt_texts(result, reviews, self._has_words))
        if not hit:
            return None
        place, text, span = hit
        return _snippet(place, text, *_unfolded(text, span))

    def first_message(self, result: TestResult) -> int | None:
        """Return the position in the conversation of the first message or tool call that has the text."""
        if not self.is_for_text:
            return None
        for position, message in enumerate(result.conversation):
            call = result.call_at(message.tool_call)
            if self._first_hit(call_texts(call, self._has_words) if call else [(message.role, message.content)]):
                return position
        return None

    def _first_hit(self, texts: Iterable[Text]) -> tuple[str, str, tuple[int, int]] | None:
        """Return the place, its text, and where the match is in that text once it is case-folded."""
        has_escapes = "\\" in self.text  # A page spells control characters out, which no other search can tell.
        for place, text in texts:
            if not text:
                continue
            if has_escapes:
                text = formatting.visible(text)
            found = self._pattern.search(text.casefold())
            if found:
                return place, text, found.span()
        return None

    def _has_words(self, text: str) -> bool:
        folded = text.casefold()
        return all(word in folded for word in self._words_of_values)


def _words(text: str) -> list[str]:
    """Return the words that no way of writing JSON changes, the longest first."""
    words = re.findall("[a-z0-9]+", _ESCAPE.sub(" ", text.casefold()))
    return sorted(words, key=len, reverse=True)


def _may_be_the_pages_own(word: str) -> bool:
    return bool(_SHORT_NUMBER.fullmatch(word)) or any(word in own for own in OWN_WORDS)


def _unfolded(text: str, span: tuple[int, int]) -> tuple[int, int]:
    """Turn a place in the case-folded text into one in the text, where ß is one letter and not two."""
    if len(text.casefold()) == len(text):
        return span
    start, end = span
    ends = list(accumulate(len(letter.casefold()) for letter in text))
    return bisect_right(ends, start), bisect_right(ends, end - 1) + 1


def _snippet(place: str, text: str, start: int, end: int) -> Snippet:
    end = min(end, start + _MOST_MATCHED)
    before = _single_spaced(text[max(0, start - _BEFORE) : start])
    after = _single_spaced(text[end : end + _AFTER])
    if start > _BEFORE:
        before = f"…{before}"
    if end + _AFTER < len(text):
        after += "…"
    return Snippet(formatting.one_line(place, 60), before, _single_spaced(text[start:end]), after)


def _single_spaced(text: str) -> str:
    return re.sub(r"\s+", " ", text)
