"""What programs ask of an agent, answered as plain data for the command line, HTTP and MCP alike.

A run's name is never taken as a path here.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from holodeck.analysis.listing import run_data
from holodeck.analysis.series import off_trend
from holodeck.analysis.sides import find_side
from holodeck.api.errors import RefusalError
from holodeck.api.project import Project
from holodeck.config.problems import suggest
from holodeck.runs.entry import RunEntry
from holodeck.tiles.block import MOST_DAYS, Dashboard
from holodeck.tiles.board import View
from holodeck.tiles.scope import MOST_RUNS, Data

MOST_LISTED = 200


def agent_data(agent: Project) -> Data:
    """Return the agent's id and name, the number of its runs, and the latest."""
    runs = agent.history().runs
    latest = None
    if runs:
        latest = _run_data(agent, find_side("latest", runs).last, {})
    return {"id": agent.id, "name": agent.name, "runs": len(runs), "latest": latest}


def dashboard_data(agent: Project, runs: int | None, days: int | None, filters: Mapping[str, str]) -> Data:
    """Return the data of each tile, over the last so many runs or days."""
    if runs is not None and days is not None:
        raise RefusalError("give either runs or days, not both.")
    _check_range("runs", runs, 1, MOST_RUNS)
    _check_range("days", days, 1, MOST_DAYS)
    state = agent.state()
    _, dashboard = state.definition.require_valid()
    if filters and state.history.runs:
        _check_filters(filters, dashboard, state.history.runs)
    return agent.board(state, View(runs, days, filters))


def runs_data(agent: Project, limit: int, offset: int) -> Data:
    """Return a page of the agent's runs, newest first."""
    _check_range("limit", limit, 1, MOST_LISTED)
    _check_range("offset", offset, 0, 10**9)
    runs = agent.history().runs
    notes = off_trend(runs)
    end = offset + limit
    return {
        "total": len(runs),
        "next_offset": end if end < len(runs) else None,
        "runs": [_run_data(agent, run, notes) for run in runs[::-1][offset:end]],
    }


def comparison_data(agent: Project, base: str, new: str) -> Data:
    """Return the comparison of two runs or prompt versions of the agent's history."""
    after = agent.stored_side(new)
    before = agent.stored_side(base, after)
    return agent.compare(before, after).data()


def _run_data(agent: Project, run: RunEntry, notes: Mapping[str, str]) -> dict[str, Any]:
    file = agent.path(run).relative_to(agent.folder).as_posix()
    return {"id": run.id, **run_data(run, file), "off_trend": notes.get(run.id)}


def _check_filters(filters: Mapping[str, str], dashboard: Dashboard, runs: Sequence[RunEntry]) -> None:
    recorded = [name for run in runs for name in (*run.params, *run.facts)]
    known = list(dict.fromkeys([*dashboard.filters, *recorded]))
    for name in filters:
        if name not in known and name.removeprefix("info.") not in known:
            raise RefusalError(f"no run has a param or fact named {name!r}. {suggest(name, known)}")


def _check_range(name: str, value: int | None, lowest: int, highest: int) -> None:
    if value is not None and not lowest <= value <= highest:
        raise RefusalError(f"{name} goes from {lowest} to {highest:,}.")
