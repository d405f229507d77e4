"""The agents and keys that the variables name. Each is made once, so all visitors share its caches."""

import functools
import json
import os
import threading
from pathlib import Path

from holodeck.server import environment
from holodeck.server.agents import ServedAgent
from holodeck.server.keys import Keys

_lock = threading.Lock()


def agents() -> dict[str, ServedAgent]:
    """By id. Raises KeyError when the variables are not set."""
    first = os.environ[environment.AGENT_DISPLAY_NAME], os.environ[environment.RESULTS_DIR]
    others = json.loads(os.environ.get(environment.OTHER_AGENTS, "[]"))
    with _lock:
        served = [_agent(*first, os.environ.get(environment.AGENT_FILE)), *(_agent(*other) for other in others)]
    return dict(zip([os.environ[environment.AGENT_NAME], *(agent.id for agent in served[1:])], served, strict=True))


@functools.cache
def _agent(name: str, results: str, file: str | None) -> ServedAgent:
    return ServedAgent(name, Path(results), Path(file) if file else None)


def is_guarded() -> bool:
    """False under `streamlit run Home.py`, which is for development and listens on loopback only."""
    return environment.LOGIN_KEY in os.environ


@functools.cache
def keys() -> Keys:
    return Keys(Path(os.environ[environment.PROJECT_DIR]), os.environ[environment.LOGIN_KEY])


def team_url() -> str:
    return os.environ.get(environment.TEAM_URL, "")
