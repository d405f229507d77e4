"""The agent file and the saved dashboard, read again whenever either changes."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

from holodeck.analysis.reviewing import Criteria
from holodeck.config.document import shown
from holodeck.config.loader import AgentFile, load_agent
from holodeck.config.problems import nearest
from holodeck.config.secret_sources import secrets_of
from holodeck.config.stored_agent import forms_of
from holodeck.errors import ConfigError
from holodeck.redaction.scrubber import Scrubber
from holodeck.runs.identity import digest
from holodeck.runs.index import History
from holodeck.runs.store import stamp_of
from holodeck.server.errors import UnavailableError
from holodeck.tiles.block import Dashboard, read_dashboard
from holodeck.tiles.names import recorded_names
from holodeck.tiles.saved import Saved, read_saved


@dataclass(frozen=True, eq=False)
class Definition:
    """What the agent file and the saved dashboard say now. With a mistake in either, the runs can still be seen."""

    file: AgentFile | None
    own: Dashboard | None
    """The agent's block. None when the agent file has a mistake."""
    problem: str | None
    scrubber: Scrubber
    saved: Saved | None
    saved_problem: str | None
    revision: str
    """Changes with each save and each edit of the agent's block, so that a save over either can be refused."""

    @property
    def dashboard(self) -> Dashboard | None:
        return self.saved.dashboard if self.saved else self.own

    @property
    def has_tiles(self) -> bool:
        """Whether someone has laid out a dashboard, which is then the page to open on."""
        return bool(self.saved or (self.file and self.file.agent.dashboard is not None))

    @property
    def criteria(self) -> Criteria:
        return (self.file.agent.review if self.file else None) or {}

    @property
    def presets(self) -> list[str]:
        return list((self.file.agent.presets if self.file else None) or ())

    def names(self, history: History) -> dict[str, list[str]]:
        """Shared by all who ask, so it must not be changed."""
        return _names(self, history)

    def misspelled_outputs(self, history: History) -> dict[str, str]:
        """Names under `share.outputs` that withhold nothing, each with a recorded one that is close to it."""
        if not (self.file and self.file.agent.share and (wanted := self.file.agent.share.outputs)):
            return {}
        names = self.names(history)
        close = {name: nearest(name, [*names["outputs"], *names["shots"]], 0.8) for name in wanted}
        return {
            name: other for name, other in close.items() if other and other.casefold() not in map(str.casefold, wanted)
        }

    def sound(self) -> tuple[AgentFile, Dashboard]:
        """For whoever must not go on with a guess."""
        if self.saved_problem or not (self.file and self.dashboard):
            raise UnavailableError(self.problem or self.saved_problem or "no agent file was named.")
        return self.file, self.dashboard


@functools.lru_cache(maxsize=4)
def _names(definition: Definition, history: History) -> dict[str, list[str]]:
    return definition.scrubber.scrub(recorded_names(definition.file.agent, history.runs)) if definition.file else {}


class DefinitionReader:
    def __init__(self, file: Path | None, saved_file: Path) -> None:
        self._file, self._saved_file = file, saved_file
        self._definition = functools.lru_cache(1)(self._read_definition)
        self._agent_file = functools.lru_cache(1)(self._read_agent_file)

    def read(self) -> Definition:
        """While neither file changes, this is the same object."""
        stamps = _stamp(self._file), _stamp(self._saved_file)
        known = self._definition(*stamps)
        # The mistake may have been in another file, such as the cases'.
        if known.problem and not known.file and self._read_agent_file(stamps[0])[2] != known.problem:
            self._agent_file.cache_clear()
            self._definition.cache_clear()
        return self._definition(*stamps)

    def _read_definition(self, agent_stamp: str, saved_stamp: str) -> Definition:
        file, own, problem, scrubber = self._agent_file(agent_stamp)
        saved, saved_problem = None, None
        try:
            saved = read_saved(self._saved_file, own) if saved_stamp and own else None
        except ConfigError as error:
            saved_problem = f"{error} Mend or delete {shown(self._saved_file)}."
        revision = digest([own and own.written(), [saved.at, saved.dashboard.written()] if saved else saved_stamp])
        return Definition(file, own, problem, scrubber, saved, saved_problem, revision)

    def _read_agent_file(self, _stamp: str) -> tuple[AgentFile | None, Dashboard | None, str | None, Scrubber]:
        try:
            file = load_agent(self._file) if self._file else None
        except ConfigError as error:
            return None, None, str(error), Scrubber()
        if not file:
            return None, Dashboard(), None, Scrubber()
        # A `${VARIABLE}` in a note, a link or a preset would otherwise reach the page, and the saved dashboard.
        scrubber = Scrubber(secrets_of(file, forms_of(file)).found)
        shown_parts = {name: scrubber.scrub(getattr(file.agent, name)) for name in ("params", "presets", "review")}
        file = replace(file, agent=file.agent.model_copy(update=shown_parts))
        try:
            return file, scrubber.scrub(read_dashboard(file)), None, scrubber
        except ConfigError as error:
            return file, None, scrubber.text(str(error)), scrubber


def _stamp(path: Path | None) -> str:
    """Empty only where there is surely no file."""
    try:
        return stamp_of(path.stat()) if path else ""
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError:
        return "unreadable"
