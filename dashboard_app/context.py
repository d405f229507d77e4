"""What Home.py has worked out for the page that it runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import streamlit as st

from dashboard_app import loader
from holodeck.analysis.reviewing import Criteria
from holodeck.api.definition import Definition
from holodeck.api.insights import Insights
from holodeck.api.project import Project, State
from holodeck.reports.run_names import picker_labels
from holodeck.runner.checkout import user_name
from holodeck.runs.entry import RunEntry
from holodeck.server.auth.roles import Visitor
from holodeck.tiles.scope import Sources

RUNS_OFFERED = 200


@dataclass(frozen=True)
class PageContext:
    """The agent that a page shows, its state, and the runs that the filters admit."""

    agent: Project
    state: State
    runs: list[RunEntry]
    """Those that the facets admit, oldest first."""
    branches: tuple[str, ...] = ()
    """Those that the facet names. The trend is then theirs."""

    @property
    def all_runs(self) -> list[RunEntry]:
        """The agent's runs, whatever the facets."""
        return self.state.history.runs

    @property
    def definition(self) -> Definition:
        return self.state.definition

    @property
    def insights(self) -> Insights:
        insights = self.agent.insights(self.state.history)
        return insights.of_branches(self.branches) if self.branches else insights

    @cached_property
    def runs_of_line(self) -> list[RunEntry]:
        """The admitted runs of the branch that the trend follows."""
        line = self.insights.line
        return [run for run in self.runs if run in line]

    @property
    def criteria(self) -> Criteria:
        return self.definition.criteria

    @cached_property
    def sources(self) -> Sources:
        """What the tiles read."""
        return self.state.sources(self.agent, self.runs_of_line)

    @property
    def visitor(self) -> Visitor:
        return current_visitor()


def current_visitor() -> Visitor:
    """Return who is viewing the page.

    It is read anew each time: a page that reconnects may hold a weaker key than the one it was drawn with.
    """
    if loader.is_guarded():
        return Visitor.of(st.context.headers)
    return Visitor("admin", user_name(Path()), is_owner=True)


def current_context() -> PageContext:
    """Return the context that Home.py left for this page."""
    context: PageContext = st.session_state["context"]
    return context


def run_labels(runs: Sequence[RunEntry], *also: RunEntry) -> dict[str, str]:
    """Return a picker's labels by run id: for the latest runs and those in `also`, newest first."""
    offered = {*also, *runs[-RUNS_OFFERED:]}
    return picker_labels(sorted(offered, key=lambda run: (run.created_at, run.id), reverse=True))
