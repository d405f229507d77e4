"""The one way in which pages get runs. Its caches are shared by all visitors."""

import functools
import os
import threading
from dataclasses import dataclass
from pathlib import Path

from holodeck.runs.entry import RunEntry
from holodeck.runs.format import EvalRun
from holodeck.runs.index import History, RunIndex
from holodeck.runs.store import read_run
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


@functools.lru_cache(maxsize=4)
def whole_run(agent: ServedAgent, entry: RunEntry) -> EvalRun:
    """The index makes a new entry when a file changes, so a cached run is never stale."""
    return read_run(agent.results / f"{entry.id}.json")
