"""Runs as the command line names them: a file, an id, `latest`, `previous` or a prompt version."""

from dataclasses import dataclass, field
from pathlib import Path

from holodeck.analysis.sides import Side, find_side, run_side
from holodeck.config.loader import AgentFile, load_agent
from holodeck.config.paths import is_file, no_such_file
from holodeck.errors import ConfigError
from holodeck.runs.entry import RunEntry, entry_of
from holodeck.runs.format import EvalRun
from holodeck.runs.index import RunIndex
from holodeck.runs.store import UnreadableRunError, read_head, read_run, results_folder


def opened(path: Path) -> EvalRun:
    try:
        return read_run(path)
    except UnreadableRunError as error:
        raise ConfigError(f"{path}: {error}.") from None


@dataclass
class Runs:
    """An agent's history, and any run files from elsewhere. The agent file is read only if a name needs it."""

    agent: Path | AgentFile
    _index: RunIndex | None = None
    _files: dict[RunEntry, Path] = field(default_factory=dict)

    @property
    def index(self) -> RunIndex:
        if self._index is None:
            file = self.agent if isinstance(self.agent, AgentFile) else load_agent(self.agent)
            self._index = RunIndex(results_folder(file.folder, file.name), file.name)
        return self._index

    @property
    def history(self) -> list[RunEntry]:
        return self.index.history().runs

    def side(self, name: str, after: Side | None = None) -> Side:
        return self.file_side(name) or find_side(name, self.history, after)

    def file_side(self, name: str) -> Side | None:
        """None if the name is not a path."""
        path = Path(name)
        if is_file(path):
            # A file in a results folder may be in that folder's index already.
            if indexed := RunIndex(path.parent, "").known(path.name):
                self._files[indexed] = path
                return run_side(indexed)
            try:
                head = read_head(path)
            except UnreadableRunError as error:
                raise ConfigError(f"{path}: {error}.") from None
            if not head.report.results:
                raise ConfigError(f"{path}: it holds no results.")
            self._files[entry := entry_of(path.stem, head)] = path
            return run_side(entry)
        if path.suffix == ".json" and (path.parent != Path() or not is_file(self.index.folder / name)):
            raise ConfigError(no_such_file(path))
        return None

    def one(self, name: str) -> RunEntry:
        """For a prompt version, its last run."""
        return self.side(name).last

    def path(self, run: RunEntry) -> Path:
        return self._files.get(run) or self.index.folder / f"{run.id}.json"

    def around(self, run: RunEntry) -> list[RunEntry]:
        """The history that a run belongs to: its agent's, or else the results folder that its file stands in."""
        folder = self.path(run).parent
        if self._index is None and folder.resolve().parent.name == "results":
            self._index = RunIndex(folder, run.agent_name)
        return self.history if self._index else []
