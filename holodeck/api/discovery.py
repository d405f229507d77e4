"""Find runs on disk from a path that a user gave: a run file, or a folder of runs that has no agent file."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from holodeck.config.paths import is_file, is_folder, no_such_file
from holodeck.errors import ConfigError
from holodeck.runs.entry import RunEntry
from holodeck.runs.index import RunIndex
from holodeck.runs.indexing import entry_of
from holodeck.runs.store import UnreadableRunError, project_of_results, read_head, results_folder, stamp_of, stamps_in

AGENT_FILE_NAME = "agent.yaml"


class RunFolder(NamedTuple):
    """One agent's results folder, with the name that its runs give."""

    agent_name: str
    path: Path


def is_folder_without_agent(path: Path) -> bool:
    """Say whether this is a folder with no agent file. A misspelled one or a dead link counts, and so is reported."""
    return is_folder(path) and not any(os.path.lexists(path / name) for name in (AGENT_FILE_NAME, "agent.yml"))


def is_results_folder(folder: Path) -> bool:
    """Say whether the folder is placed as an agent's results folder is, whatever it holds."""
    return folder.parent == _results_root(project_of_results(folder))


def names_run_file(name: str) -> bool:
    """Say whether a run's name can only be a path. A bare `x.json` that is not there may still be a run's id."""
    path = Path(name)
    return is_file(path) or (path.suffix == ".json" and path.parent != Path())


def read_entry(path: Path) -> RunEntry:
    """Return the index entry of a run file, wherever it is. Raises ConfigError."""
    if not is_file(path):
        raise ConfigError(no_such_file(path))
    # A file in a results folder may be in that folder's index already.
    indexed = RunIndex(path.parent, "").known(path.name)
    if indexed:
        return indexed
    try:
        head = read_head(path)
    except UnreadableRunError as error:
        raise ConfigError(f"{path}: {error}.") from None
    if not head.report.results:
        raise ConfigError(f"{path}: it holds no results.")
    return entry_of(path.stem, head)


def find_run_folders(folder: Path) -> list[RunFolder]:
    """Return the agents that have runs in a project's folder, in its `results`, or in one folder of that."""
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 (keeps symlinks)
    found = _run_folders_in(_results_root(folder))
    if not found and folder == _results_root(folder.parent):
        found = _run_folders_in(folder)
    if not found and is_results_folder(folder):
        name = _agent_name_in(folder)
        if name:
            found = [RunFolder(name, folder)]
    return found


def project_folder(path: Path) -> Path:
    """Return the project's folder for an agent file, that folder itself, or a folder of its runs. It never raises."""
    if not is_folder(path):
        return path.parent.absolute()
    if is_folder_without_agent(path):
        found = find_run_folders(path)
        if found:
            return project_of_results(found[0].path)
    return path.absolute()


def _results_root(project: Path) -> Path:
    """Return the folder that holds the results folders of all of a project's agents."""
    return results_folder(project, "any").parent


def _run_folders_in(root: Path) -> list[RunFolder]:
    try:
        folders = sorted(root.iterdir())
    except OSError:
        return []
    names = {folder: _agent_name_in(folder) for folder in folders}
    return [RunFolder(name, folder) for folder, name in names.items() if name]


def _agent_name_in(folder: Path) -> str | None:
    """Return the agent's name in the newest run that belongs in this folder, or else in the newest of any agent.

    So a run that was copied in from another agent does not take the folder over, and a renamed folder still opens.
    """
    fallback = None
    for file_name in sorted(stamps_in(folder), reverse=True):
        with suppress(ConfigError):
            name = read_entry(folder / file_name).agent_name
            if results_folder(project_of_results(folder), name) == folder:
                return name
            fallback = fallback or name
    return fallback


def file_stamp(path: Path) -> str:
    """Return a text that changes when the file does. It is empty only where there is surely no file."""
    try:
        return stamp_of(path.stat())
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError:
        return "unreadable"
