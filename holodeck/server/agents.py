"""An agent as the pages, the API and the MCP tools see it: its runs, reviews and dashboard as they are now."""

import functools
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from holodeck.analysis.changes import Change, changes
from holodeck.analysis.flakiness import Flaky, flaky_cases
from holodeck.analysis.reviewing import Criteria
from holodeck.analysis.series import current
from holodeck.config.document import shown
from holodeck.config.loader import AgentFile, load_agent
from holodeck.config.problems import nearest
from holodeck.errors import ConfigError
from holodeck.runs.entry import RunEntry
from holodeck.runs.files import files_folder, recorded_file
from holodeck.runs.format import EvalRun
from holodeck.runs.identity import digest
from holodeck.runs.index import History, RunIndex
from holodeck.runs.results import Outcome, TestResult
from holodeck.runs.reviews import Review, Reviews, ReviewStore
from holodeck.runs.secrets import Masker, Scrubber
from holodeck.runs.store import UnreadableRunError, agent_folder, read_run, results_folder, stamp_of
from holodeck.server.errors import NotFoundError, UnavailableError
from holodeck.server.roles import Visitor
from holodeck.server.runs_started_here import RunStarter
from holodeck.tiles.block import Dashboard, read_dashboard
from holodeck.tiles.names import recorded_names
from holodeck.tiles.saved import FILE_NAME, Saved, read_saved
from holodeck.tiles.scope import Sources


@dataclass(frozen=True, eq=False)
class Definition:
    """What the agent file and the saved dashboard say now. With a mistake in either, the runs can still be seen."""

    file: AgentFile | None
    own: Dashboard | None
    """The agent's block. None when the agent file has a mistake."""
    problem: str | None
    scrubber: Scrubber
    saved: Saved | None
    saved_problem: str | None
    revision: str
    """Changes with each save and each edit of the agent's block, so that a save over either can be refused."""

    @property
    def dashboard(self) -> Dashboard | None:
        return self.saved.dashboard if self.saved else self.own

    @property
    def has_tiles(self) -> bool:
        """Whether someone has laid out a dashboard, which is then the page to open on."""
        return bool(self.saved or (self.file and self.file.agent.dashboard is not None))

    @property
    def criteria(self) -> Criteria:
        return (self.file.agent.review if self.file else None) or {}

    @property
    def presets(self) -> list[str]:
        return list((self.file.agent.presets if self.file else None) or ())

    def names(self, runs: Sequence[RunEntry]) -> dict[str, list[str]]:
        return self.scrubber.scrub(recorded_names(self.file.agent, runs)) if self.file else {}

    def misspelled_outputs(self, runs: Sequence[RunEntry]) -> dict[str, str]:
        """Names under `share.outputs` that withhold nothing, each with a recorded one that is close to it."""
        if not (self.file and self.file.agent.share and (wanted := self.file.agent.share.outputs)):
            return {}
        names = self.names(runs)
        close = {name: nearest(name, [*names["outputs"], *names["shots"]], 0.8) for name in wanted}
        return {
            name: other for name, other in close.items() if other and other.casefold() not in map(str.casefold, wanted)
        }

    def sound(self) -> tuple[AgentFile, Dashboard]:
        """For whoever must not go on with a guess."""
        if self.saved_problem or not (self.file and self.dashboard):
            raise UnavailableError(self.problem or self.saved_problem or "no agent file was named.")
        return self.file, self.dashboard


class State(NamedTuple):
    history: History
    definition: Definition
    reviews: Reviews

    def sources(self, agent: "ServedAgent", chosen: Sequence[RunEntry] | None = None) -> Sources:
        runs = current(self.history.runs)
        if chosen is not None:  # A facet may hide the run that replaces another.
            runs = list(filter(set(runs).__contains__, chosen))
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


class ServedAgent:
    def __init__(self, name: str, results: Path, file: Path | None) -> None:
        self.id, self.name, self.results, self.file = results.name, name, results, file
        folder = agent_folder(results.parent.parent, name)
        self.saved_file = folder / FILE_NAME
        self.reviews = ReviewStore(folder)
        self.starter = RunStarter()
        self.index = RunIndex(results, name)
        self._insights = Insights(History([], [], []))
        self._state: tuple[float, State] | None = None
        self._definition = functools.lru_cache(1)(self._read_definition)
        self._agent_file = functools.lru_cache(1)(self._read_agent_file)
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

    def definition(self) -> Definition:
        """While neither file changes, this is the same object."""
        return self._definition(_stamp(self.file), _stamp(self.saved_file))

    def _read_definition(self, agent_stamp: str, saved_stamp: str) -> Definition:
        file, own, problem, scrubber = self._agent_file(agent_stamp)
        saved, saved_problem = None, None
        try:
            saved = read_saved(self.saved_file, own) if saved_stamp and own else None
        except ConfigError as error:
            saved_problem = f"{error} Mend or delete {shown(self.saved_file)}."
        revision = digest([own and own.written(), [saved.at, saved.dashboard.written()] if saved else saved_stamp])
        return Definition(file, own, problem, scrubber, saved, saved_problem, revision)

    def _read_agent_file(self, _stamp: str) -> tuple[AgentFile | None, Dashboard | None, str | None, Scrubber]:
        try:
            file = load_agent(self.file) if self.file else None
        except ConfigError as error:
            return None, None, str(error), Scrubber()
        if not file:
            return None, Dashboard(), None, Scrubber()
        # A `${VARIABLE}` in a note, a link or a preset would otherwise reach the page, and the saved dashboard.
        masker = Masker()
        masker.variables(file.variables)
        masker.data(file.agent.model_dump(exclude={"test_cases"}))
        scrubber = Scrubber(masker.found)
        shown_parts = {name: scrubber.scrub(getattr(file.agent, name)) for name in ("params", "presets", "review")}
        file = replace(file, agent=file.agent.model_copy(update=shown_parts))
        try:
            return file, scrubber.scrub(read_dashboard(file)), None, scrubber
        except ConfigError as error:
            return file, None, scrubber.text(str(error)), scrubber


def _stamp(path: Path | None) -> str:
    """Empty only where there is surely no file."""
    try:
        return stamp_of(path.stat()) if path else ""
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError:
        return "unreadable"


def open_agents(paths: Sequence[Path]) -> dict[str, ServedAgent]:
    """By id. Each file's `dashboard` block is checked too."""
    agents: dict[str, ServedAgent] = {}
    for path in paths:
        agent = ServedAgent.of(file := load_agent(path))
        read_dashboard(file)
        if (other := agents.setdefault(agent.id, agent)).file != agent.file:
            both = " and ".join(shown(each.file) for each in (other, agent) if each.file)
            raise ConfigError(f"{both} both have the id {agent.id!r}. Rename one agent, or serve them apart.")
    return agents
