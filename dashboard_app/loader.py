"""The one way in which pages get runs. Its caches are shared by all visitors."""

import functools
import os
import threading
from dataclasses import dataclass
from pathlib import Path

from holodeck.analysis.changes import Change, changes
from holodeck.analysis.flakiness import Flaky, flaky_cases
from holodeck.runs.entry import RunEntry
from holodeck.runs.format import EvalRun
from holodeck.runs.index import History, RunIndex
from holodeck.runs.results import Outcome, TestResult
from holodeck.runs.store import UnreadableRunError, read_run
from holodeck.server import environment

_indexes: dict["ServedAgent", RunIndex] = {}
_lock = threading.Lock()


@dataclass(frozen=True)
class ServedAgent:
    id: str
    name: str
    results: Path


def served_agent() -> ServedAgent:
    """Raises KeyError when the variables that name it are not set."""
    return ServedAgent(
        id=os.environ[environment.AGENT_NAME],
        name=os.environ[environment.AGENT_DISPLAY_NAME],
        results=Path(os.environ[environment.RESULTS_DIR]),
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
