"""The one way in which pages get runs. Its caches are shared by all visitors."""

import functools
import os
import threading
from dataclasses import dataclass
from pathlib import Path

from holodeck.analysis.changes import Change, changes
from holodeck.analysis.flakiness import Flaky, flaky_cases
from holodeck.config.loader import AgentFile, load_agent
from holodeck.errors import ConfigError
from holodeck.runs.entry import RunEntry
from holodeck.runs.files import files_folder, recorded_file
from holodeck.runs.format import EvalRun
from holodeck.runs.index import History, RunIndex
from holodeck.runs.results import Outcome, TestResult
from holodeck.runs.reviews import ReviewStore
from holodeck.runs.store import UnreadableRunError, agent_folder, read_run, stamp_of
from holodeck.server import environment
from holodeck.server.runs_started_here import RunStarter
from holodeck.tiles.block import Dashboard, read_dashboard

_indexes: dict["ServedAgent", RunIndex] = {}
_lock = threading.Lock()
starter = RunStarter()


@dataclass(frozen=True)
class ServedAgent:
    id: str
    name: str
    results: Path
    file: Path | None


def served_agent() -> ServedAgent:
    """Raises KeyError when the variables that name it are not set."""
    return ServedAgent(
        id=os.environ[environment.AGENT_NAME],
        name=os.environ[environment.AGENT_DISPLAY_NAME],
        results=Path(os.environ[environment.RESULTS_DIR]),
        file=Path(file) if (file := os.environ.get(environment.AGENT_FILE)) else None,
    )


def history(agent: ServedAgent) -> History:
    with _lock:
        index = _indexes.get(agent) or _indexes.setdefault(agent, RunIndex(agent.results, agent.name))
    return index.history()


@functools.lru_cache(maxsize=6)
def whole_run(agent: ServedAgent, entry: RunEntry) -> EvalRun:
    """The index makes a new entry when a file changes, so a cached run is never stale."""
    return read_run(agent.results / f"{entry.id}.json")


def attempt(agent: ServedAgent, entry: RunEntry, case: str, preferred: Outcome) -> TestResult:
    """One of a case's attempts in a run, with that outcome if there is one."""
    results = [result for result in whole_run(agent, entry).report.results if result.case_id == case]
    if not results:
        raise UnreadableRunError("its file has just changed")
    return next((result for result in results if result.outcome == preferred), results[0])


class Insights:
    """What holds for a whole history, worked out once for all visitors."""

    def __init__(self, runs: list[RunEntry]) -> None:
        self._runs = runs

    @functools.cached_property
    def changes(self) -> list[Change]:
        return changes(self._runs)

    @functools.cached_property
    def flaky(self) -> dict[str, Flaky]:
        return flaky_cases(self._runs)


@functools.lru_cache(maxsize=8)
def insights(history: History) -> Insights:
    return Insights(history.runs)


def find_file(agent: ServedAgent, run_id: str, name: str | None) -> Path | None:
    return recorded_file(files_folder(agent.results / f"{run_id}.json"), name)


@functools.cache
def review_store(agent: ServedAgent) -> ReviewStore:
    return ReviewStore(agent_folder(agent.results.parent.parent, agent.name))


@dataclass(frozen=True, eq=False)
class Definition:
    """What the agent file says now. With a mistake in it, the runs can still be seen."""

    file: AgentFile | None
    dashboard: Dashboard | None
    problem: str | None = None


def definition(agent: ServedAgent) -> Definition:
    try:
        return _definition(agent.file, stamp_of(agent.file.stat()) if agent.file else "")
    except OSError:
        return _definition(agent.file, "gone")


@functools.lru_cache(maxsize=8)
def _definition(path: Path | None, _stamp: str) -> Definition:
    file = None
    try:
        file = load_agent(path) if path else None
        return Definition(file, read_dashboard(file) if file else Dashboard())
    except ConfigError as error:
        return Definition(file, None, str(error))
