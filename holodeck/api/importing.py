"""`holodeck import`: other tools' logs and results, as runs."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from holodeck.analysis.series import with_same_answers
from holodeck.api.discovery import is_folder_without_agent
from holodeck.config.document import display_path
from holodeck.config.loader import load_agent
from holodeck.config.secret_sources import ambient_secrets, secrets_of
from holodeck.config.stored_agent import forms_of
from holodeck.errors import ConfigError
from holodeck.importers.building import RunBuilder, setup_hash_of
from holodeck.importers.formats import digests_of, runs_in
from holodeck.importers.overlap import NothingNewError, imported_before
from holodeck.importers.source import IMPORTED_BEFORE, SourceRun
from holodeck.redaction.scrubber import KNOWN
from holodeck.runs import store
from holodeck.runs.entry import RunEntry
from holodeck.runs.imported import is_imported
from holodeck.runs.index import RunIndex
from holodeck.runs.metadata import ImportSource
from holodeck.runs.tally import Tally, tally

DEFAULT_NAME = "imported"


@dataclass(frozen=True)
class ImportedRun:
    """A run that an import made, or that an earlier import of the same file had made."""

    source: Path
    format: str
    agent_name: str
    path: Path
    """The run's file."""
    tally: Tally
    left_out: Sequence[str]
    """What the source holds and the run does not, each with how often. Only a new run lists it."""
    is_new: bool
    replaces: Sequence[str] = ()
    """The ids of the runs that were made of the same file before it grew."""

    @property
    def run_id(self) -> str:
        """The name of the run's file, without its extension."""
        return self.path.stem


class Importer:
    """Imports files into one project, a run at a time."""

    def __init__(
        self, project: Path, name: str | None, label: str | None, on_attempt: Callable[[], None] = lambda: None
    ) -> None:
        """`project` is an agent file or a folder. An agent file gives the name, if there is none, and its secrets."""
        if name is not None and not name.strip():
            raise ConfigError("the agent's name must not be blank.")
        self.folder = project
        if is_folder_without_agent(project):
            masker = ambient_secrets(project, [])
        else:
            file = load_agent(project)
            forms = forms_of(file)
            masker = secrets_of(file, forms)
            masker.agent(forms.stored)
            self.folder = file.folder
            name = name or file.name
        KNOWN.add(masker.found)
        self._name = name
        self._label = label
        self._builder = RunBuilder(masker.found, on_attempt)
        self._indexes: dict[str, RunIndex] = {}

    def runs_of(self, path: Path) -> Iterator[ImportedRun]:
        """Import a file, and yield each of its runs once that is saved. Raises ConfigError."""
        digests = digests_of(path)
        for source in runs_in(path, 0, len(digests)):
            name = self._name or self._builder.clean((source.agent_name or "").strip()) or DEFAULT_NAME
            file_name = self._builder.clean(path.name)
            origin = ImportSource(format=source.format, file=file_name, digest=digests[-1], part=source.part)
            yield self._import(path, name, origin, source, digests)

    def _import(
        self, path: Path, name: str, origin: ImportSource, source: SourceRun, digests: Sequence[str]
    ) -> ImportedRun:
        """No conversation may count twice, so of a log that has grown only the new part is read where that can be."""
        history = self._history(name)
        imported = {run.setup_hash: run for run in reversed(history) if is_imported(run)}
        hashes = (setup_hash_of(digest, origin.part) for digest in digests)
        earlier = {count: imported[each] for count, each in enumerate(hashes, 1) if each in imported}
        if not earlier:
            return self._save(path, name, origin, source)
        known = max(earlier)
        if known == len(digests):
            return self._known(path, name, origin, earlier[known])
        if not source.has_separate_records:  # A later record may belong to a conversation that began earlier.
            replaced = with_same_answers([run.id for run in earlier.values()], history)
            return self._save(path, name, origin, source, replaced)
        rest = next(runs_in(path, known, len(digests)))
        rest.left_out[IMPORTED_BEFORE] = known
        rest.shows_calls = any(run.has_tool_calls for run in earlier.values())
        return self._save(path, name, origin, rest)

    def _history(self, name: str) -> Sequence[RunEntry]:
        if name not in self._indexes:
            self._indexes[name] = RunIndex(store.results_folder(self.folder, name), name)
        return self._indexes[name].history().runs

    def _known(self, path: Path, name: str, origin: ImportSource, run: RunEntry) -> ImportedRun:
        file = store.run_path(store.results_folder(self.folder, name), run.id)
        return ImportedRun(path, origin.format, name, file, run.tally, (), is_new=False)

    def _save(
        self, path: Path, name: str, origin: ImportSource, source: SourceRun, replaced: Sequence[str] = ()
    ) -> ImportedRun:
        folder = store.results_folder(self.folder, name)
        others = [run for run in self._history(name) if source.is_traffic and _is_another_import(run, replaced)]
        known = partial(
            imported_before, earlier=others, read=lambda run: store.read_run(store.run_path(folder, run.id))
        )
        try:
            run = self._builder.run_of(source, name, origin, self._label, known)
        except NothingNewError as nothing_new:
            return self._known(path, name, origin, nothing_new.run)
        run.metadata.supersedes = list(replaced)
        try:
            file = store.save_run(run, folder)
        except OSError as error:
            raise ConfigError(f"could not write to {display_path(folder)}: {error.strerror}.") from None
        if file.stat().st_size > store.MAX_FILE_BYTES:
            file.unlink()
            raise ConfigError(f"{display_path(path)}: its run would be too large to open. Split the file.")
        assert run.metadata.imported
        left_out = run.metadata.imported.left_out
        counts = tally(run.report.results)
        return ImportedRun(path, origin.format, name, file, counts, left_out, is_new=True, replaces=replaced)


def _is_another_import(run: RunEntry, replaced: Sequence[str]) -> bool:
    return is_imported(run) and not run.rescored_from and run.id not in replaced


def import_runs(
    *files: str | os.PathLike[str],
    name: str | None = None,
    project: str | os.PathLike[str] = ".",
    label: str | None = None,
) -> list[ImportedRun]:
    """Import chat logs, OTLP JSON, Inspect AI logs or promptfoo results, as `holodeck import` does.

    `project` is the agent file or the folder beside which `results/` is kept, and `name` names the agent.
    A file that was imported before is not imported again. Raises ConfigError at the first file that cannot be read.
    """
    importer = Importer(Path(project), name, label)
    return [run for file in files for run in importer.runs_of(Path(file))]
