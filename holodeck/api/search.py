"""The Explorer's search, over many runs."""

import functools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from holodeck.api.project import Project
from holodeck.reports.search import RunMatch, Search
from holodeck.runs.entry import RunEntry
from holodeck.runs.reviews import Reviews
from holodeck.runs.store import UnreadableRunError, read_run

_MOST_COUNTED = 2000
"""How many attempts are searched past a page of results, only for the total, unless all are asked for."""
_FOLD_TO_ASCII = "ßẞ\ufb00\ufb01\ufb02\ufb03\ufb04\ufb05\ufb06"
"""A search ignores case, and so finds ß by ss, and the ligatures that PDFs are full of by their letters."""


@dataclass(frozen=True)
class Matches:
    """What a search found in many runs."""

    runs: list[RunMatch]
    """The newest first."""
    not_searched: int
    """The number of older runs that were left out, to answer quickly."""

    @property
    def attempts(self) -> int:
        """The number of attempts that match."""
        return sum(match.attempts for match in self.runs)


@dataclass(frozen=True)
class PageOfMatches:
    """One page of a search through many runs."""

    matches: Matches
    """All that was found so far, on this page or not."""
    runs: list[RunMatch]
    next_start: int | None
    """Where the next page starts, if there is one."""


def search_page(
    agent: Project, runs: Sequence[RunEntry], outcome: str | None, text: str, start: int, size: int, *, counts_all: bool
) -> PageOfMatches:
    """Return the first `size` matching runs from the one at `start`, where the newest run is 1."""
    places = {run: place for place, run in enumerate(reversed(runs), 1)}
    matches = search_runs(agent, runs, outcome, text, None if counts_all else start + size)
    found = [match for match in matches.runs if places[match.run] >= start]
    next_start = places[found[size].run] if len(found) > size else None
    return PageOfMatches(matches, found[:size], next_start)


def search_runs(
    agent: Project, runs: Sequence[RunEntry], outcome: str | None, text: str, enough: int | None = None
) -> Matches:
    """Search the runs, the newest first. With `enough`, stop a little after that many have had a match."""
    reviews = agent.reviews.load(agent.history().runs)
    found: list[RunMatch] = []
    counted = 0
    for searched, run in enumerate(reversed(runs)):
        if counted >= _MOST_COUNTED:
            return Matches(found, len(runs) - searched)
        if outcome and not getattr(run.tally, outcome):
            continue
        with suppress(OSError, UnreadableRunError):  # It has just changed, and the page is about to follow.
            match = _search_run(run, agent.path(run), reviews if reviews.of(run) else None, outcome, text)
            if enough is not None and len(found) >= enough and match:
                counted += run.tally.total
            if match:
                found.append(match)
    return Matches(found, 0)


@functools.lru_cache(maxsize=4096)
def _search_run(run: RunEntry, path: Path, reviews: Reviews | None, outcome: str | None, text: str) -> RunMatch | None:
    """The index makes a new entry when a file changes, so a cached answer is never stale."""
    search = Search(text)
    given = reviews.of(run) if reviews else {}
    if not given and not _may_match(search, path.read_bytes() + run.roster_json):
        return None
    results = search.find(read_run(path).report.results, outcome, given)
    if not results:
        return None
    first = results[0]
    snippet = search.snippet(first, given.get((first.case_id, first.repeat), ()))
    return RunMatch(run, len(results), first.case_id, first.repeat, snippet)


def _may_match(search: Search, content: bytes) -> bool:
    """Parsing is slow, so a file's bytes are first searched for single words."""
    content = content.lower()
    for sign in _FOLD_TO_ASCII:
        letters = sign.casefold()
        if letters in search.text.casefold():
            for written in (sign, f"\\u{ord(sign):04x}"):
                content = content.replace(written.encode(), letters.encode())
    return all(word.encode() in content for word in search.words)
