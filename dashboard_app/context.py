"""What Home.py has worked out for the page that it runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import streamlit as st

from dashboard_app import loader
from holodeck.analysis.reviewing import Criteria
from holodeck.api.definition import Definition
from holodeck.api.project import Insights, Project, State
from holodeck.config.user_dirs import user_name
from holodeck.reports import formatting
from holodeck.runs.entry import RunEntry
from holodeck.server.auth.roles import Visitor
from holodeck.tiles.scope import Sources

RUNS_OFFERED = 200


@dataclass(frozen=True)
class PageContext:
    agent: Project
    state: State
    runs: list[RunEntry]
    """Those that the facets admit, oldest first."""

    @property
    def all_runs(self) -> list[RunEntry]:
        return self.state.history.runs

    @property
    def definition(self) -> Definition:
        return self.state.definition

    @property
    def insights(self) -> Insights:
        return self.agent.insights(self.state.history)

    @property
    def criteria(self) -> Criteria:
        return self.definition.criteria

    @cached_property
    def sources(self) -> Sources:
        return self.state.sources(self.agent, self.runs)

    @property
    def visitor(self) -> Visitor:
        return current_visitor()


def current_visitor() -> Visitor:
    """Read anew each time: a page that reconnects may hold a weaker key than the one it was drawn with."""
    return Visitor.of(st.context.headers) if loader.is_guarded() else Visitor("admin", user_name(), is_owner=True)


def current_scene() -> PageContext:
    context: PageContext = st.session_state["context"]
    return context


def run_labels(runs: Sequence[RunEntry], *also: RunEntry) -> dict[str, str]:
    """For a picker, by id: the latest runs and these, newest first."""
    labels: dict[str, str] = {}
    for run in sorted({*also, *runs[-RUNS_OFFERED:]}, key=lambda run: (run.created_at, run.id), reverse=True):
        label = f"{formatting.when(run.created_at)} UTC · {formatting.percent(run.tally.pass_rate)} · {formatting.setup_name(run)}"
        labels[run.id] = formatting.one_line(f"{label} ({run.id})" if label in labels.values() else label)
    return labels
