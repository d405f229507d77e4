"""`Project`, the read side: one agent's runs, reviews and dashboard, for the CLI, Python, the pages, HTTP and MCP.

`holodeck test` and `list` import this module, so tiles, reports and secrets are imported only where they are used.
"""

from __future__ import annotations

import functools
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from holodeck.analysis.series import current
from holodeck.analysis.sides import Side, find_side, run_side
from holodeck.api import discovery
from holodeck.api.errors import NotFoundError
from holodeck.api.insights import Insights, comparison_report
from holodeck.config.document import display_path
from holodeck.config.loader import AgentFile, load_agent
from holodeck.config.paths import is_file
from holodeck.config.problems import suggest
from holodeck.errors import ConfigError
from holodeck.runs import store
from holodeck.runs.entry import RunEntry
from holodeck.runs.excerpts import Excerpts
from holodeck.runs.files import files_folder, recorded_file
from holodeck.runs.format import EvalRun
from holodeck.runs.index import History, RunIndex
from holodeck.runs.results import Outcome, TestResult

if TYPE_CHECKING:
    from holodeck.analysis.comparison import Comparison
    from holodeck.analysis.departures import Departure
    from holodeck.analysis.diagnosis import Diagnosis
    from holodeck.api.board_cache import BoardCache
    from holodeck.api.definition import Definition, DefinitionReader
    from holodeck.reports.comparison import ComparisonReport
    from holodeck.runs.blame import Blame
    from holodeck.runs.reviews import Reviews, ReviewStore
    from holodeck.tiles.board import View
    from holodeck.tiles.scope import Data, Sources


class State(NamedTuple):
    """All that a page draws from, at one moment."""

    history: History
    definition: Definition
    reviews: Reviews

    def sources(self, agent: Project, chosen: Sequence[RunEntry]) -> Sources:
        """Return what tiles read: the chosen runs, without those that a later run replaces."""
        from holodeck.tiles.scope import Sources

        not_replaced = set(current(self.history.runs))  # A facet may hide the run that replaces another.
        runs = [run for run in chosen if run in not_replaced]
        return Sources(runs, agent.cached_run, self.reviews, self.definition.criteria)


class Project:
    """One agent's runs, reviews and dashboard, as they are on disk now. Making one reads nothing."""

    def __init__(self, name: str, results: Path, file: Path | None) -> None:
        """Without an agent `file`, the latest run's snapshot stands in for it."""
        self.id = results.name
        self.name = name
        self.results = results
        self.file = file
        self.folder = store.project_of_results(results)
        self.follows_checkout = False
        """Whether `stored_side` means the checked-out branch by `latest`, as `side` does, and not the default one."""
        self.index = RunIndex(results, name)
        # The index makes a new entry when a file changes, so a cached run is never stale.
        self.cached_run = functools.lru_cache(6)(self._read_whole_run)
        """Like `read_run`, but cached and so not to be changed. Raises UnreadableRunError, which names no path."""
        self.excerpts = functools.lru_cache(6)(self._open_excerpts)
        """Return what reads a few of a run's attempts, which in a large run is much quicker than `cached_run`."""
        self._diagnosis = functools.lru_cache(8)(self._diagnose)
        self._departures = functools.lru_cache(8)(self._find_departures)
        self._loaded: tuple[AgentFile, str] | None = None
        self._run_files: dict[RunEntry, Path] = {}
        self._insights = Insights(History([], [], []))
        self._state: State | None = None
        self._state_read_at = 0.0

    @classmethod
    def of(cls, file: AgentFile) -> Self:
        """Return the project of an agent that is loaded already. Its file is read again only once it changes."""
        project = cls(file.name, store.results_folder(file.folder, file.name), file.source.file)
        project._loaded = file, discovery.file_stamp(file.source.file)
        return project

    @classmethod
    def named(cls, name: str, folder: Path) -> Self:
        """Return the project of the agent with this name in a project's folder, without its agent file."""
        return cls(name, store.results_folder(folder, name), None)

    @classmethod
    def of_run_file(cls, run_file: Path, name: str, agent: Path) -> Self:
        """Return the project whose results folder holds a run file, or else the one with this name at `agent`."""
        folder = run_file.parent.resolve()
        if discovery.is_results_folder(folder):
            return cls(name, folder, None)
        return cls.named(name, discovery.project_folder(agent))

    @classmethod
    def open(cls, path: Path, name: str | None = None) -> Self:
        """Open the agent at an agent file or a folder. `name` chooses among several, by name or id."""
        projects = cls.open_all(path)
        if name is not None:
            return cls._choose(projects, name)
        if len(projects) > 1:
            folders = ", ".join(display_path(project.results) for project in projects)
            raise ConfigError(f"there are runs of {len(projects)} agents here. Name the folder of one: {folders}.")
        return projects[0]

    @classmethod
    def open_all(cls, path: Path) -> list[Self]:
        """Open an agent file, a folder's agent.yaml, or else each agent that has runs in the folder."""
        found = []
        if discovery.is_folder_without_agent(path):
            found = discovery.find_run_folders(path)
        if not found:
            return [cls.of(load_agent(path))]
        projects = {each.path: cls(each.agent_name, each.path, None) for each in found}
        # For a path inside results/, the project's agent file outranks a snapshot: it may withhold more by now.
        folder = store.project_of_results(found[0].path)
        if is_file(folder / discovery.AGENT_FILE_NAME):
            own = cls.of(load_agent(folder))
            if own.results in projects:
                projects[own.results] = own
        return list(projects.values())

    @classmethod
    def _choose(cls, projects: Sequence[Self], name: str) -> Self:
        for project in projects:
            if name in (project.name, project.id):
                return project
        # Runs made from Python may stand beside those of an agent file.
        folder = projects[0].folder
        found = discovery.find_run_folders(folder)
        for each in found:
            if name in (each.agent_name, each.path.name):
                return cls(each.agent_name, each.path, None)
        known = list(dict.fromkeys([*(each.name for each in projects), *(each.agent_name for each in found)]))
        raise NotFoundError(f"no agent in {display_path(folder)} is named {name!r}. {suggest(name, known)}")

    @property
    def variables(self) -> dict[str, str]:
        """The environment and `.env` with which the agent file was loaded. Empty if none was."""
        if not self._loaded:
            return {}
        return self._loaded[0].variables

    @property
    def agent_file(self) -> AgentFile | None:
        """The agent as it was loaded, if it was."""
        return self._loaded[0] if self._loaded else None

    def fetch(self, runs: Iterable[RunEntry]) -> bool:  # noqa: ARG002
        """Make sure that these runs' files are here. Only a `SharedProject` has any to fetch.

        Return True if an entry turned out to be wrong, and has been corrected.
        """
        return False

    def history(self) -> History:
        """Return the runs as they are now. While nothing changes, this is the same object."""
        return self.index.history()

    def insights(self, history: History) -> Insights:
        """Return the changes and flaky cases of a history, which are kept for the last one asked about."""
        insights = self._insights
        if insights.history is not history:
            insights = self._insights = Insights(history)
        return insights

    def run(self, run_id: str) -> RunEntry:
        """Return the run with exactly this id."""
        for run in reversed(self.history().runs):
            if run.id == run_id:
                return run
        raise NotFoundError(f"{self.id} has no run {run_id!r}.")

    def side(self, name: str, after: Side | None = None) -> Side:
        """Return the runs that a name stands for: a file, an id, `latest`, `previous`, a version or a branch.

        It opens any path, so a name that came over HTTP or MCP goes to `stored_side`.
        """
        return self.file_side(name) or self._side_here(name, after)

    def _side_here(self, name: str, after: Side | None) -> Side:
        """`latest` is the checked-out branch's, and `previous` the run before that."""
        runs = self.history().runs
        if name in ("latest", "previous") and any(run.git_branch for run in runs):
            from holodeck.api.checked_out import latest_here

            if name == "latest":
                return latest_here(self.folder, runs)
            after = after or latest_here(self.folder, runs)
        return self._side_among_all(name, after)

    def stored_side(self, name: str, after: Side | None = None) -> Side:
        """Return the runs of the history that a name stands for. The name is never taken as a path."""
        if self.follows_checkout:
            return self._side_here(name, after)
        return self._side_among_all(name, after)

    def _side_among_all(self, name: str, after: Side | None) -> Side:
        try:
            return find_side(name, self.history().runs, after)
        except ConfigError as error:
            raise NotFoundError(str(error)) from None

    def file_side(self, name: str) -> Side | None:
        """Return the run in the file at this path, or None if the name is not a path."""
        path = Path(name)
        is_unknown_file = path.suffix == ".json" and not is_file(self.results / name)
        if not (discovery.names_run_file(name) or is_unknown_file):
            return None
        entry = discovery.read_entry(path)
        self.keep_file(entry, path)
        return run_side(entry)

    def keep_file(self, run: RunEntry, path: Path) -> None:
        """Remember the file of a run that is not from the history, so that the whole of it can be read."""
        self._run_files[run] = path

    def path(self, run: RunEntry) -> Path:
        """Return the file of a run from the history or from `file_side`."""
        return self._run_files.get(run) or store.run_path(self.results, run.id)

    def read_run(self, run: RunEntry) -> EvalRun:
        """Read the whole of a run. Raises ConfigError."""
        return read_run_file(self.path(run))

    def _read_whole_run(self, run: RunEntry) -> EvalRun:
        return store.read_run(self.path(run))

    def _open_excerpts(self, run: RunEntry) -> Excerpts:
        return Excerpts(run, self.path(run), functools.partial(self.cached_run, run))

    def attempt(self, run: RunEntry, case: str, preferred: Outcome) -> TestResult:
        """Return one of a case's attempts in a run, with that outcome if there is one."""
        results = self.excerpts(run).results_of(case)
        if not results:
            raise store.UnreadableRunError("its file has just changed")
        return next((result for result in results if result.outcome == preferred), results[0])

    def find_file(self, run_id: str, name: str | None) -> Path | None:
        """Return a file that a run recorded, such as an image, if it is there."""
        return recorded_file(files_folder(store.run_path(self.results, run_id)), name)

    def compare(self, base: Side | str, new: Side | str) -> ComparisonReport:
        """Compare two sides. A name is looked up with `side`, and so may be a path."""
        if isinstance(new, str):
            new = self.side(new)
        if isinstance(base, str):
            base = self.side(base, new)
        arguments = []
        if self.file:
            arguments = [self._name_in_a_command(base), self._name_in_a_command(new)]
            if self.file.name != discovery.AGENT_FILE_NAME:
                arguments += ["--agent", self.file.name]
        return comparison_report(base, new, self.insights(self.history()), arguments, self.folder)

    def why(self, run: RunEntry, base: Side | None = None, state: State | None = None) -> Diagnosis:
        """Return a run's failures by cause, its patterns, and how the causes changed since `base`.

        Without a base, that is the baseline of the run's gate, or else the fork of its branch or the run before it.
        A page passes its `state`.
        """
        history = state.history if state else self.history()
        reviews = state.reviews if state else self.reviews.load(history.runs)
        if base is not None:
            return self._diagnose(run, history, reviews, base)
        return self._diagnosis(run, history, reviews)

    def _diagnose(self, run: RunEntry, history: History, reviews: Reviews, base: Side | None = None) -> Diagnosis:
        from holodeck.analysis.comparison import compare
        from holodeck.analysis.diagnosis import Diagnosis

        comparison = compare(base, run_side(run)) if base else self._since_baseline(run, history)
        return Diagnosis(run, comparison, reviews.causes_of(run), functools.partial(self._departures, run))

    def why_of(self, run: RunEntry, results: Sequence[TestResult], comparison: Comparison | None = None) -> Diagnosis:
        """Do as `why` does for a run that is read already, and need not be saved here. `comparison` is its gate's."""
        from holodeck.analysis.departures import departures
        from holodeck.analysis.diagnosis import Diagnosis

        history = self.history()
        comparison = comparison or self._since_baseline(run, history)
        tags = self.reviews.load(history.runs).causes_of(run)
        return Diagnosis(run, comparison, tags, functools.partial(departures, results))

    def _find_departures(self, run: RunEntry) -> list[Departure]:
        from holodeck.analysis.departures import departures

        try:
            return departures(self.cached_run(run).report.results)
        except store.UnreadableRunError:  # Its file has just been changed or deleted.
            return []

    def _since_baseline(self, run: RunEntry, history: History) -> Comparison | None:
        from holodeck.analysis.comparison import compare
        from holodeck.analysis.gate_baseline import gate_baseline

        # A run that was read from its path has an entry of its own, which `Insights` would not know.
        run = next((each for each in history.runs if (each.id, each.created_at) == (run.id, run.created_at)), run)
        of_gate = gate_baseline(run, history.runs)
        if of_gate:
            return compare(of_gate, run_side(run))
        return self.insights(history).since_previous(run)

    def blame(self, run: RunEntry, history: History) -> Blame | None:
        """Return what `holodeck test blame` found for a run, against its gate's baseline or else the run before it."""
        from holodeck.runs.blame import blame_file, read_blame

        comparison = self._since_baseline(run, history)
        base = comparison.base.last if comparison else None
        return read_blame(blame_file(self.folder, base, run)) if base else None

    def _name_in_a_command(self, side: Side) -> str:
        if side.last in self._run_files:
            return display_path(self._run_files[side.last])
        return side.name

    @functools.cached_property
    def reviews(self) -> ReviewStore:
        """Where the agent's reviews are kept."""
        from holodeck.runs.reviews import ReviewStore

        return ReviewStore(store.agent_folder(self.folder, self.name))

    @property
    def saved_file(self) -> Path:
        """Where a dashboard that was changed on the page is kept."""
        from holodeck.tiles.saved import FILE_NAME

        return store.agent_folder(self.folder, self.name) / FILE_NAME

    def definition(self) -> Definition:
        """Return what the agent and its saved dashboard say now. While nothing changes, this is the same object."""
        return self._definition_reader.read()

    @functools.cached_property
    def _definition_reader(self) -> DefinitionReader:
        from holodeck.api.definition import AgentFileReader, DefinitionReader, SnapshotReader

        if self.file:
            return DefinitionReader(AgentFileReader(self.file, self._loaded).read, self.saved_file)
        return DefinitionReader(SnapshotReader(self.index).read, self.saved_file)

    def state(self, max_age_s: float = 0) -> State:
        """Return the history, definition and reviews. While nothing changes, this is equal to the last.

        With `max_age_s`, pages that only watch for changes share one look at the disk.
        """
        state = self._state
        now = time.monotonic()
        if state is None or now - self._state_read_at >= max_age_s:
            history = self.history()
            state = self._state = State(history, self.definition(), self.reviews.load(history.runs))
            self._state_read_at = now
        return state

    def board(self, state: State, view: View, chosen: Sequence[RunEntry] | None = None) -> Data:
        """Return the tiles' data for the chosen runs, or for all. It is shared, and so must not be changed."""
        dashboard = state.definition.dashboard
        assert dashboard
        if chosen is None:
            chosen = state.history.runs
        return self._boards.get(state, dashboard, chosen, view)

    @functools.cached_property
    def _boards(self) -> BoardCache[State, Data]:
        from holodeck.api.board_cache import BoardCache

        return BoardCache(self._compute_board, size=16)

    def _compute_board(self, state: State, chosen: Sequence[RunEntry], view: View) -> Data:
        from holodeck.tiles.board import board

        assert state.definition.dashboard
        return board(state.definition.dashboard, state.sources(self, chosen), view)

    def check_dashboard(self) -> None:
        """Raise ConfigError if the `dashboard` block of the agent file that was loaded has a mistake."""
        from holodeck.tiles.block import read_dashboard

        if self._loaded:
            read_dashboard(self._loaded[0])


def open_agents(paths: Sequence[Path]) -> dict[str, Project]:
    """Open every agent at these paths, to serve them together, and return them by id."""
    agents: dict[str, Project] = {}
    for path in paths:
        for agent in Project.open_all(path):
            agent.check_dashboard()
            other = agents.setdefault(agent.id, agent)
            places = [each.file or each.results for each in (other, agent)]
            if places[0] != places[1]:
                both = " and ".join(map(display_path, places))
                raise ConfigError(f"{both} both have the id {agent.id!r}. Rename one agent, or serve them separately.")
    return agents


def agent_named(agents: Mapping[str, Project], agent_id: str) -> Project:
    """Return the agent with this id, among those that are served."""
    if agent_id not in agents:
        raise NotFoundError(f"no agent has the id {agent_id!r}. {suggest(agent_id, list(agents))}")
    return agents[agent_id]


def read_run_file(path: Path) -> EvalRun:
    """Read the whole of a run file. Raises ConfigError."""
    try:
        return store.read_run(path)
    except store.UnreadableRunError as error:
        raise ConfigError(f"{path}: {error}.") from None
