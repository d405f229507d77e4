"""What the Review page shows: the attempts that wait for a score, and how far judges agree with people."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from holodeck.analysis.reviewing import Agreement, InRun, agreement, answers, unreviewed_attempts
from holodeck.api.project import Project, State
from holodeck.runs.entry import RunEntry
from holodeck.runs.results import TestResult
from holodeck.runs.reviews import AttemptKey
from holodeck.tiles.board import View, scopes
from holodeck.tiles.scope import MOST_RUNS, Row, Scope


@dataclass(frozen=True)
class Waiting:
    """The attempts that lack a score."""

    answers: dict[str, list[InRun]]
    """By the hash of their answer, newest run first. One review settles all that share an answer."""
    total: int
    """All the attempts that have an answer, scored or not."""

    @property
    def count(self) -> int:
        """The number of attempts that wait."""
        return sum(map(len, self.answers.values()))

    @property
    def done(self) -> int:
        """The number of attempts that have every score."""
        return self.total - self.count

    def first(self, skipped: Set[str]) -> InRun | None:
        """Return the first attempt whose answer's hash is not among the skipped."""
        return next((alike[0] for answer, alike in self.answers.items() if answer not in skipped), None)


class ReviewQueue:
    """The attempts to review among the chosen runs."""

    def __init__(self, agent: Project, state: State, chosen: Sequence[RunEntry]) -> None:
        self._agent = agent
        self._state = state
        self._sources = state.sources(agent, chosen)

    def tile_scope(self, number: int | None, part: str, view: View) -> Scope | None:
        """Return what a tile, counted from 1, or one part of its split reads. None if there is no such tile."""
        dashboard = self._state.definition.dashboard
        if not dashboard or not number:
            return None
        tiles = [tile for _, _, tile in dashboard.placed()]
        if number > len(tiles):
            return None
        tile = tiles[number - 1]
        scope = scopes(dashboard, self._sources, view)(tile)
        return scope.split(tile.split).get(part, scope)

    def waiting(self, scope: Scope | None, reviewer: str | None) -> Waiting:
        """Return the attempts that lack a score. With a reviewer, only their scores count."""
        rows = self._rows(scope)
        by_answer: dict[str, list[InRun]] = {}
        for run, attempt in unreviewed_attempts(rows, self._state.reviews, self._state.definition.criteria, reviewer):
            by_answer.setdefault(attempt.answer_hash, []).append((run, attempt))
        return Waiting(by_answer, sum(attempt.has_answer for _, attempts in rows for attempt in attempts))

    def _rows(self, scope: Scope | None) -> Sequence[Row]:
        if scope:
            return scope.rows()
        return [(run, run.attempts) for run in self._sources.runs[-MOST_RUNS:]]

    def result(self, run: RunEntry, key: AttemptKey) -> TestResult:
        """Return the whole of one attempt. Raises UnreadableRunError."""
        return self._agent.excerpts(run).result(key)

    def agreements(
        self, reviewer: str | None, waiting: Waiting, shown: InRun | None
    ) -> list[tuple[str, str, Agreement]]:
        """Return each criterion that checks a judge, with that evaluation's name and how far they agree.

        The verdicts on what waits, or is `shown` for scoring, would sway the reviewer, so each is left out until they
        have given their own. For someone who may not score, `reviewer` is None and nothing is left out.
        """
        to_score = [alike[0] for alike in waiting.answers.values()]
        if shown:
            to_score.append(shown)
        reviews = self._state.reviews
        found = []
        for name, criterion in self._state.definition.criteria.items():
            if not criterion.checks:
                continue
            hidden = set()
            if reviewer is not None:
                hidden = self._not_scored_by(reviewer, to_score, name)
            found.append((name, criterion.checks, agreement(self._sources.runs, reviews, name, criterion, hidden)))
        return found

    def _not_scored_by(self, reviewer: str, attempts: Sequence[InRun], name: str) -> set[str]:
        """Return the hashes of the answers that lack this person's score on a criterion."""
        hashes = set()
        for run, attempt in attempts:
            own = [review for review in self._state.reviews.of(run).get(attempt.key, ()) if review.is_by(reviewer)]
            if not answers(own, name, self._state.definition.criteria[name]):
                hashes.add(attempt.answer_hash)
        return hashes
