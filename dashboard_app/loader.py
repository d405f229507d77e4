"""The agents and keys that the variables name. Each is made once, so all visitors share its caches."""

import functools
import json
import os
import threading
from itertools import starmap
from pathlib import Path

from holodeck.api.project import Project
from holodeck.server import environment
from holodeck.server.auth.keys import Keys, new_key
from holodeck.server.run_launcher import RunLauncher

_lock = threading.Lock()
_launchers: dict[Project, RunLauncher] = {}


def agents() -> dict[str, Project]:
    """Return the served agents by id. Raises KeyError when the variables are not set."""
    listed = os.environ.get(environment.AGENTS)
    if listed:
        with _lock:
            return {agent.id: agent for agent in starmap(_agent, json.loads(listed))}
    name = os.environ[environment.AGENT_DISPLAY_NAME]
    results = os.environ[environment.RESULTS_DIR]
    return {os.environ[environment.AGENT_NAME]: _agent(name, results, os.environ.get(environment.AGENT_FILE))}


@functools.cache
def _agent(name: str, results: str, file: str | None) -> Project:
    return Project(name, Path(results), Path(file) if file else None)


def launcher(agent: Project) -> RunLauncher:
    """Return the one launcher that starts this agent's runs, for all visitors."""
    return _launchers.setdefault(agent, RunLauncher())


def home_page(agent_id: str | None) -> str:
    """Return the page to which `/` leads."""
    served = agents()
    if agent_id not in served and len(served) > 1:
        return "Summary" if agent_id else "Overview"
    agent = served.get(agent_id or "") or next(iter(served.values()))
    if agent.definition().has_tiles and any(agent.results.glob("*.json")):
        return "Dashboard"
    return "Summary"


def is_guarded() -> bool:
    """Say whether the server checks every request's key.

    It does not under `streamlit run Home.py`, which is for development and listens on loopback only.
    """
    return environment.LOGIN_KEY in os.environ


@functools.cache
def development_key() -> str:
    """Return the key that the pages ask for themselves when there is no guard. It is printed once."""
    key = new_key()
    print(f"Add this to the dashboard's address: ?key={key}", flush=True)
    return key


@functools.cache
def keys() -> Keys:
    """Return the project's access keys."""
    project = Path(os.environ[environment.PROJECT_DIR])
    login = os.environ[environment.LOGIN_KEY]
    return Keys(project, login, os.environ.get(environment.ONE_TIME_LOGIN_KEY))


def team_url() -> str:
    """Return the address at which teammates reach this dashboard."""
    return os.environ.get(environment.TEAM_URL, "")
