"""An agent as the pages, the API and the MCP tools see it: its runs, reviews and dashboard as they are now."""

import bisect
import functools
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self

from holodeck.analysis.changes import Change, changes
from holodeck.analysis.flakiness import Flaky, flaky_cases
from holodeck.analysis.series import current
from holodeck.api.definition import Definition, DefinitionReader
from holodeck.config.document import shown
from holodeck.config.loader import AgentFile, load_agent
from holodeck.errors import ConfigError
from holodeck.runs.entry import RunEntry
from holodeck.runs.files import files_folder, recorded_file
from holodeck.runs.format import EvalRun
from holodeck.runs.index import History, RunIndex
from holodeck.runs.results import Outcome, TestResult
from holodeck.runs.reviews import Review, Reviews, ReviewStore
from holodeck.runs.store import UnreadableRunError, agent_folder, read_run, results_folder
from holodeck.server.auth.roles import Visitor
from holodeck.server.errors import NotFoundError
from holodeck.server.run_launcher import RunStarter
from holodeck.tiles.block import read_dashboard
from holodeck.tiles.board import View, board
from holodeck.tiles.saved import FILE_NAME
from holodeck.tiles.scope import Data, Sources

Pairs = tuple[tuple[str, str], ...]


class State(NamedTuple):
    history: History
    definition: Definition
    reviews: Reviews

    def sources(self, agent: "Project", chosen: Sequence[RunEntry]) -> Sources:
        standing = set(current(self.history.runs))  # A facet may hide the run that replaces another.
        runs = [run for run in chosen if run in standing]
        return Sources(runs, agent.whole_run, self.reviews, self.definition.criteria)


class Insights:
    """What holds for a whole history, worked out once for all visitors."""

    def __init__(self, history: History) -> None:
        self.history = history

    @functools.cached_property
    def changes(self) -> list[Change]:
        return changes(self.history.runs)

    @functools.cached_property
    def flaky(self) -> dict[str, Flaky]:
        return flaky_cases(self.history.runs)


class Project:
    def __init__(self, name: str, results: Path, file: Path | None) -> None:
        self.id, self.name, self.results, self.file = results.name, name, results, file
        folder = agent_folder(results.parent.parent, name)
        self.saved_file = folder / FILE_NAME
        self.reviews = ReviewStore(folder)
        self.starter = RunStarter()
        self.index = RunIndex(results, name)
        self._insights = Insights(History([], [], []))
        self._state: tuple[float, State] | None = None
        self.definition = DefinitionReader(file, self.saved_file).read
        self._board = functools.lru_cache(16)(self._compute_board)
        # The index makes a new entry when a file changes, so a cached run is never stale.
        self.whole_run = functools.lru_cache(6)(self._read_run)

    @classmethod
    def of(cls, file: AgentFile) -> Self:
        return cls(file.name, results_folder(file.folder, file.name), file.source.file)

    def history(self) -> History:
        return self.index.history()

    def state(self, max_age_s: float = 0) -> State:
        """While nothing changes, this is equal to the last. Pages that only watch for changes can share one look."""
        if not (last := self._state) or time.monotonic() - last[0] >= max_age_s:
            last = self._state = time.monotonic(), State(self.history(), self.definition(), self.reviews.load())
        return last[1]

    def insights(self, history: History) -> Insights:
        if (insights := self._insights).history is not history:
            insights = self._insights = Insights(history)
        return insights

    def board(self, state: State, view: View, chosen: Sequence[RunEntry] | None = None) -> Data:
        """The tiles' data, worked out once for all who ask the same. It must not be changed."""
        dashboard, runs = state.definition.dashboard, tuple(state.history.runs if chosen is None else chosen)
        assert dashboard
        # The clock matters only through the runs that a range in days still reaches.
        days = view.days or dashboard.days or 0
        too_old = bisect.bisect_left(runs, view.now - timedelta(days=days), key=lambda run: run.created_at)
        now = (
            runs[too_old].created_at + timedelta(days=days) if too_old < len(runs) else datetime.max.replace(tzinfo=UTC)
        )
        return self._board(state, runs, view.runs, view.days, tuple(view.filters.items()), now)

    def _compute_board(
        self,
        state: State,
        chosen: tuple[RunEntry, ...],
        runs: int | None,
        days: int | None,
        filters: Pairs,
        now: datetime,
    ) -> Data:
        assert state.definition.dashboard
        return board(state.definition.dashboard, state.sources(self, chosen), View(runs, days, dict(filters), now))

    def run(self, run_id: str) -> RunEntry:
        if entry := next((run for run in reversed(self.history().runs) if run.id == run_id), None):
            return entry
        raise NotFoundError(f"{self.id} has no run {run_id!r}.")

    def path(self, run: RunEntry) -> Path:
        return self.results / f"{run.id}.json"

    def _read_run(self, run: RunEntry) -> EvalRun:
        return read_run(self.path(run))

    def attempt(self, run: RunEntry, case: str, preferred: Outcome) -> TestResult:
        """One of a case's attempts in a run, with that outcome if there is one."""
        results = [result for result in self.whole_run(run).report.results if result.case_id == case]
        if not results:
            raise UnreadableRunError("its file has just changed")
        return next((result for result in results if result.outcome == preferred), results[0])

    def find_file(self, run_id: str, name: str | None) -> Path | None:
        return recorded_file(files_folder(self.results / f"{run_id}.json"), name)

    def save_review(self, visitor: Visitor, review: Review) -> None:
        visitor.require("user", "score")
        self.reviews.save(review if visitor.is_owner else review.model_copy(update={"reviewer": visitor.name}))


def open_agents(paths: Sequence[Path]) -> dict[str, Project]:
    """By id. Each file's `dashboard` block is checked too."""
    agents: dict[str, Project] = {}
    for path in paths:
        agent = Project.of(file := load_agent(path))
        read_dashboard(file)
        if (other := agents.setdefault(agent.id, agent)).file != agent.file:
            both = " and ".join(shown(each.file) for each in (other, agent) if each.file)
            raise ConfigError(f"{both} both have the id {agent.id!r}. Rename one agent, or serve them apart.")
    return agents
