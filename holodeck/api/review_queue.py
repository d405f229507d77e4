"""What the Review page shows: the attempts that wait for a score, and how far judges agree with people."""

from collections.abc import Sequence, Set

from holodeck.analysis.reviewing import Agreement, agreement, unreviewed_attempts
from holodeck.api.project import Project, State
from holodeck.runs.entry import AttemptEntry, RunEntry
from holodeck.runs.results import TestResult
from holodeck.runs.reviews import AttemptKey
from holodeck.runs.store import UnreadableRunError
from holodeck.tiles.board import View, scopes
from holodeck.tiles.scope import MOST_RUNS, Row, Scope

Queued = tuple[RunEntry, AttemptEntry]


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

    def waiting(self, scope: Scope | None, reviewer: str | None) -> list[Queued]:
        """Return the attempts that lack a score, newest run first. With a reviewer, only their scores count."""
        return list(
            unreviewed_attempts(self._rows(scope), self._state.reviews, self._state.definition.criteria, reviewer)
        )

    def _rows(self, scope: Scope | None) -> Sequence[Row]:
        if scope:
            return scope.rows()
        return [(run, run.attempts) for run in self._sources.runs[-MOST_RUNS:]]

    def result(self, run: RunEntry, key: AttemptKey) -> TestResult:
        """Return the whole of one attempt. Raises UnreadableRunError."""
        for result in self._agent.cached_run(run).report.results:
            if (result.case_id, result.repeat) == key:
                return result
        raise UnreadableRunError("its file has just changed")

    def agreements(self) -> list[tuple[str, str, Agreement]]:
        """Return each criterion that checks a judge, with that evaluation's name and how far they agree."""
        return [
            (name, criterion.checks, agreement(self._sources.runs, self._state.reviews, name, criterion))
            for name, criterion in self._state.definition.criteria.items()
            if criterion.checks
        ]


def first_not_skipped(queue: Sequence[Queued], skipped: Set[tuple[str, AttemptKey]]) -> Queued | None:
    """Return the first attempt whose run id and key are not among the skipped."""
    return next(((run, attempt) for run, attempt in queue if (run.id, attempt.key) not in skipped), None)
