"""The Explorer's search, over many runs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from holodeck.analysis.listing import find_attempts
from holodeck.api.project import Project
from holodeck.runs.entry import RunEntry
from holodeck.runs.results import TestResult
from holodeck.runs.store import UnreadableRunError, read_run

_FIELD = re.compile(r"^(section|tag|test):")
# A tool's arguments and result are searched as Python writes them, and JSON writes these otherwise.
_NOT_IN_JSON = "none"
_FOLD_TO_ASCII = "ßẞ\ufb00\ufb01\ufb02\ufb03\ufb04\ufb05\ufb06"
"""A search ignores case, and so finds ß by ss, and the ligatures that PDFs are full of by their letters."""


def search_runs(
    agent: Project, runs: Sequence[RunEntry], outcome: str | None, text: str
) -> Iterator[tuple[RunEntry, list[TestResult]]]:
    """Yield each run that has a match, with its matching attempts, the newest first.

    A file is parsed only if its bytes hold the search's longest words.
    """
    words = _longest_words(text)
    folds = _folds_for(text)
    for run in reversed(runs):
        if outcome and not getattr(run.tally, outcome):
            continue
        with suppress(OSError, UnreadableRunError):  # It has just changed, and the page is about to follow.
            path = agent.path(run)
            content = (path.read_bytes() + run.roster_json).lower()
            for written, letters in folds.items():
                content = content.replace(written, letters)
            if not all(word in content for word in words):
                continue
            found = find_attempts(read_run(path).report.results, outcome, text)
            if found:
                yield run, found


def _longest_words(text: str) -> list[bytes]:
    """Return up to three words of the search that a matching file must hold as they are."""
    words = re.findall("[a-z0-9]+", _FIELD.sub("", text.strip()).casefold())
    encoded = [word.encode() for word in words if word not in _NOT_IN_JSON]
    return sorted(encoded, key=len, reverse=True)[:3]


def _folds_for(text: str) -> dict[bytes, bytes]:
    """Return the signs that this search finds by other letters, as a file may write them, with those letters."""
    return {
        written.encode(): sign.casefold().encode()
        for sign in _FOLD_TO_ASCII
        if sign.casefold() in text.casefold()
        for written in (sign, f"\\u{ord(sign):04x}")
    }
