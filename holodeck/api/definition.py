"""What an agent declares for its pages, and its saved dashboard. Both are read again whenever they change."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from holodeck.analysis.reviewing import Criteria
from holodeck.api.discovery import file_stamp
from holodeck.api.errors import UnavailableError
from holodeck.config.document import display_path
from holodeck.config.loader import AgentFile, load_agent
from holodeck.config.problems import nearest
from holodeck.config.schema.agent import Agent
from holodeck.config.secret_sources import secrets_of
from holodeck.config.stored_agent import forms_of
from holodeck.errors import ConfigError
from holodeck.redaction.scrubber import Scrubber
from holodeck.runs.entry import RunEntry
from holodeck.runs.identity import digest
from holodeck.runs.index import History, RunIndex
from holodeck.runs.store import UnreadableRunError, read_head, run_path
from holodeck.tiles.block import Dashboard, dashboard_of, redacted_dashboard
from holodeck.tiles.names import recorded_names
from holodeck.tiles.references import as_unset
from holodeck.tiles.saved import SavedDashboard, read_saved


@dataclass(frozen=True, eq=False)
class Declared:
    """What an agent file says, or a run's snapshot of one."""

    agent: Agent | None = None
    """None when the agent file has a mistake, or there is neither a file nor a run."""
    file: AgentFile | None = None
    """None for a snapshot too."""
    own: Dashboard | None = None
    """The agent's `dashboard` block. None when there is a `problem`."""
    problem: str | None = None
    scrubber: Scrubber = field(default_factory=Scrubber)


@dataclass(frozen=True, eq=False, kw_only=True)
class Definition(Declared):
    """What the agent and its saved dashboard say now. With a mistake in either, the runs can still be seen."""

    saved: SavedDashboard | None
    saved_problem: str | None
    revision: str
    """Changes with each save and each edit of the agent's block, so that a save over either can be refused."""

    @property
    def dashboard(self) -> Dashboard | None:
        """The saved dashboard, or else the agent's own."""
        if self.saved:
            return self.saved.dashboard
        return self.own

    @property
    def has_tiles(self) -> bool:
        """Whether someone has laid out a dashboard, which is then the page to open on."""
        return bool(self.saved or (self.agent and self.agent.dashboard is not None))

    @property
    def criteria(self) -> Criteria:
        """What reviewers score by."""
        if not self.agent:
            return {}
        return self.agent.review or {}

    @property
    def presets(self) -> list[str]:
        """The names of the agent's presets."""
        if not self.agent:
            return []
        return list(self.agent.presets or ())

    def check(self, block: Any, *, with_presets: bool = True) -> Dashboard:
        """Return the dashboard that an edited block gives, or raise BadDashboardError.

        It may use the variables that the agent's own block uses. Others that the saved one has count as not set.
        """
        variables = self.dashboard.variables if self.dashboard else None
        return dashboard_of(block, self.presets if with_presets else None, variables)

    def names(self, history: History) -> dict[str, list[str]]:
        """Return the names that a tile's fields can take. They are shared, and so must not be changed."""
        return _names(self, history)

    def misspelled_outputs(self, history: History) -> dict[str, str]:
        """Return the names under `share.outputs` that withhold nothing, each with a recorded one that is close."""
        if not (self.agent and self.agent.share and self.agent.share.outputs):
            return {}
        wanted = self.agent.share.outputs
        withheld = {name.casefold() for name in wanted}
        names = self.names(history)
        close = {name: nearest(name, [*names["outputs"], *names["shots"]], 0.8) for name in wanted}
        return {name: other for name, other in close.items() if other and other.casefold() not in withheld}

    def require_valid(self) -> tuple[Agent, Dashboard]:
        """Return the agent and its dashboard, or raise UnavailableError if either has a mistake."""
        if self.saved_problem or not (self.agent and self.dashboard):
            raise UnavailableError(self.problem or self.saved_problem or "no agent file was named.")
        return self.agent, self.dashboard


@functools.lru_cache(maxsize=4)
def _names(definition: Definition, history: History) -> dict[str, list[str]]:
    if not definition.agent:
        return {}
    return definition.scrubber.scrub(recorded_names(definition.agent, history.runs))


class DefinitionReader:
    """Joins what the agent declares with its saved dashboard."""

    def __init__(self, read_declared: Callable[[], Declared], saved_file: Path) -> None:
        self._read_declared = read_declared
        self._saved_file = saved_file
        self._cached = functools.lru_cache(1)(self._join)

    def read(self) -> Definition:
        """Return the definition. While nothing changes, this is the same object."""
        return self._cached(self._read_declared(), file_stamp(self._saved_file))

    def _join(self, declared: Declared, saved_stamp: str) -> Definition:
        own = declared.own
        saved = saved_problem = None
        if saved_stamp and own:
            try:
                saved = read_saved(self._saved_file, own)
            except ConfigError as error:
                saved_problem = f"{error} Fix or delete {display_path(self._saved_file)}."
        own_version = own.written() if own else None
        saved_version = [saved.at, saved.dashboard.written()] if saved else saved_stamp
        revision = digest([own_version, saved_version])
        return Definition(**vars(declared), saved=saved, saved_problem=saved_problem, revision=revision)


class AgentFileReader:
    """Reads an agent file, again whenever it changes."""

    def __init__(self, path: Path, loaded: tuple[AgentFile, str] | None = None) -> None:
        """`loaded` is the file as the caller has loaded it already, with its stamp at that time."""
        self._path = path
        self._loaded = loaded
        self._cached = functools.lru_cache(1)(self._read)

    def read(self) -> Declared:
        """Return what the file says. While it does not change, this is the same object."""
        stamp = file_stamp(self._path)
        known = self._cached(stamp)
        # The mistake may have been in another file, such as the cases'.
        if not known.file and self._read(stamp).problem != known.problem:
            self._cached.cache_clear()
        return self._cached(stamp)

    def _load(self, stamp: str) -> AgentFile:
        if self._loaded:
            file, loaded_stamp = self._loaded
            if stamp == loaded_stamp:
                return file
        return load_agent(self._path)

    def _read(self, stamp: str) -> Declared:
        try:
            file = self._load(stamp)
        except ConfigError as error:
            return Declared(problem=str(error))
        # A `${VARIABLE}` in a note, a link or a preset would otherwise reach the page, and the saved dashboard.
        scrubber = Scrubber(secrets_of(file, forms_of(file)).found)
        shown_parts = {name: scrubber.scrub(getattr(file.agent, name)) for name in ("params", "presets", "review")}
        file = replace(file, agent=file.agent.model_copy(update=shown_parts))
        try:
            own = redacted_dashboard(file, scrubber)
        except ConfigError as error:
            return Declared(file.agent, file, problem=scrubber.text(str(error)), scrubber=scrubber)
        return Declared(file.agent, file, own, scrubber=scrubber)


class SnapshotReader:
    """Reads the agent from the snapshot in its latest run, for runs that have no agent file."""

    def __init__(self, index: RunIndex) -> None:
        self._index = index
        self._without_runs = Declared(own=Dashboard())
        self._cached = functools.lru_cache(1)(self._read)

    def read(self) -> Declared:
        """Return what the snapshot says. While the latest run stays the latest, this is the same object."""
        runs = self._index.history().runs
        if not runs:
            return self._without_runs
        return self._cached(runs[-1])

    def _read(self, run: RunEntry) -> Declared:
        path = run_path(self._index.folder, run.id)
        try:
            agent = read_head(path).metadata.agent_config
        except UnreadableRunError as error:
            return Declared(problem=f"{path.name}: {error}.")
        try:
            own = dashboard_of(agent.dashboard or {}, list(agent.presets or ()), as_unset(agent.dashboard))
        except ConfigError as error:
            return Declared(agent, problem=f"{path.name}, the latest run, has a mistake in 'dashboard': {error}")
        return Declared(agent, own=own)
