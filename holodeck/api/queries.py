"""What programs ask of an agent, answered as plain data for the command line, the API and the MCP tools alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from holodeck.analysis.comparison import compare
from holodeck.analysis.listing import run_data
from holodeck.analysis.series import off_trend
from holodeck.analysis.sides import Side, find_side
from holodeck.api.project import Project
from holodeck.config.problems import suggest
from holodeck.errors import ConfigError
from holodeck.reports.comparison import ComparisonReport
from holodeck.runs.entry import RunEntry
from holodeck.server.errors import NotFoundError, RefusalError
from holodeck.tiles.block import MOST_DAYS
from holodeck.tiles.board import View
from holodeck.tiles.scope import MOST_RUNS, Data

MOST_LISTED = 200


def agent_named(agents: Mapping[str, Project], agent_id: str) -> Project:
    if agent_id not in agents:
        raise NotFoundError(f"no agent has the id {agent_id!r}. {suggest(agent_id, list(agents))}")
    return agents[agent_id]


def agent_data(agent: Project) -> Data:
    runs = agent.history().runs
    latest = _run_data(agent, find_side("latest", runs).last, {}) if runs else None
    return {"id": agent.id, "name": agent.name, "runs": len(runs), "latest": latest}


def dashboard_data(agent: Project, runs: int | None, days: int | None, filters: Mapping[str, str]) -> Data:
    if runs is not None and days is not None:
        raise RefusalError("choose one of runs and days.")
    _within("runs", runs, 1, MOST_RUNS)
    _within("days", days, 1, MOST_DAYS)
    state = agent.state()
    (_, block), every = state.definition.sound(), state.history.runs
    if filters and every:
        known = list(dict.fromkeys([*block.filters, *(n for run in every for n in (*run.params, *run.facts))]))
        for name in filters:
            if name not in known and name.removeprefix("info.") not in known:
                raise RefusalError(f"no run has a param or fact named {name!r}. {suggest(name, known)}")
    return agent.board(state, View(runs, days, filters))


def runs_data(agent: Project, limit: int, offset: int) -> Data:
    """Newest first."""
    _within("limit", limit, 1, MOST_LISTED)
    _within("offset", offset, 0, 10**9)
    runs = agent.history().runs
    notes, end = off_trend(runs), offset + limit
    return {
        "total": len(runs),
        "next_offset": end if end < len(runs) else None,
        "runs": [_run_data(agent, run, notes) for run in runs[::-1][offset:end]],
    }


def comparison_report(agent: Project, base: str, new: str) -> ComparisonReport:
    history = agent.history()
    after = _side(new, history.runs)
    before = _side(base, history.runs, after)
    return ComparisonReport(compare(before, after), agent.insights(history).flaky)


def named_run(agent: Project, name: str) -> RunEntry:
    """An id, `latest`, `previous`, or a prompt version, which stands for its last run."""
    return _side(name, agent.history().runs).last


def _side(name: str, runs: Sequence[RunEntry], after: Side | None = None) -> Side:
    try:
        return find_side(name, runs, after)
    except ConfigError as error:
        raise NotFoundError(str(error)) from None


def _run_data(agent: Project, run: RunEntry, notes: Mapping[str, str]) -> dict[str, Any]:
    return {"id": run.id, **run_data(run, f"results/{agent.id}/{run.id}.json"), "off_trend": notes.get(run.id)}


def _within(name: str, value: int | None, lowest: int, highest: int) -> None:
    if value is not None and not lowest <= value <= highest:
        raise RefusalError(f"{name} goes from {lowest} to {highest:,}.")
