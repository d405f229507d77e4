"""Compare two runs that a user names. Two run files need no agent."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from holodeck.analysis.sides import run_side
from holodeck.api import discovery
from holodeck.api.insights import Insights, comparison_report
from holodeck.api.project import Project
from holodeck.runs.index import History

if TYPE_CHECKING:
    from holodeck.reports.comparison import ComparisonReport


def open_comparison(base: str, new: str, agent: Path) -> tuple[Project, ComparisonReport]:
    """Return a project that can open both runs, and their comparison."""
    if not (discovery.names_run_file(base) and discovery.names_run_file(new)):
        from holodeck.api.shared_history import with_store

        project = with_store(Project.open(agent))
        return project, project.compare(base, new)
    after = discovery.read_entry(Path(new))
    before = discovery.read_entry(Path(base))
    project = Project.of_run_file(Path(new), after.agent_name, agent)
    project.keep_file(before, Path(base))
    project.keep_file(after, Path(new))
    is_in_history = discovery.is_results_folder(Path(new).parent.resolve())
    insights = Insights(project.history() if is_in_history else History([], [], []))
    return project, comparison_report(run_side(before), run_side(after), insights, [base, new], project.folder)
