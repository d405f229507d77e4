"""An agent's history as it would be after `holodeck test pull`, for the commands that need only a few of its runs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from holodeck.analysis.sides import Side
from holodeck.api import discovery
from holodeck.api.project import Project
from holodeck.config.loader import load_agent
from holodeck.config.paths import is_file
from holodeck.remote.address import Address, find_store
from holodeck.runs.entry import RunEntry
from holodeck.runs.format import EvalRun
from holodeck.runs.index import History

if TYPE_CHECKING:
    from holodeck.remote.team_store import TeamStore
    from holodeck.reports.comparison import ComparisonReport


def store_of(project: Project) -> Address | None:
    """Return the project's store. One that was opened without an agent file has that of its folder's, if any."""
    file = project.agent_file
    if not file and is_file(project.folder / discovery.AGENT_FILE_NAME):
        file = load_agent(project.folder)
        if file.name != project.name:
            file = None
    return find_store(file, project.folder)


def open_store(project: Project, address: Address, *, may_create: bool = False) -> TeamStore:
    """Return the project's part of a store."""
    from holodeck.remote.team_store import TeamStore

    return TeamStore(address, project.index, project.name, may_create=may_create)


def with_store(project: Project) -> Project:
    """Return the project with its store's runs in its history, or as it is if it has no store. Raises StoreError."""
    address = store_of(project)
    if address is None or isinstance(project, SharedProject):
        return project
    return SharedProject(project, open_store(project, address))


class SharedProject(Project):
    """The runs here and in the store, at one moment. A run's file is fetched when it is needed."""

    def __init__(self, project: Project, store: TeamStore) -> None:
        super().__init__(project.name, project.results, project.file)
        self.index = project.index
        self._run_files = project._run_files
        self._store = store
        absent = store.absent_runs()
        own = project.history()
        self._history = replace(own, runs=sorted([*own.runs, *absent], key=lambda run: (run.created_at, run.id)))
        now = datetime.now(UTC)
        self.fetch(run for run in absent if run.created_at > now)  # These are placed by when their files arrived.

    def history(self) -> History:
        return self._history

    def fetch(self, runs: Iterable[RunEntry]) -> bool:
        return self._store.fetch(run for run in runs if run not in self._run_files)

    def read_run(self, run: RunEntry) -> EvalRun:
        self.fetch([run])
        return super().read_run(run)

    def _read_whole_run(self, run: RunEntry) -> EvalRun:
        self.fetch([run])
        return super()._read_whole_run(run)

    def compare(self, base: Side | str, new: Side | str) -> ComparisonReport:
        from holodeck.runs.blame import blame_file

        report = super().compare(base, new)
        before, after = report.comparison.base, report.comparison.new
        was_corrected = self.fetch([*before.runs, *after.runs])
        has_blame = self._store.fetch_blame(blame_file(self.folder, before.last, after.last).stem)
        if was_corrected or has_blame:
            return self.compare(base, new)
        return report
