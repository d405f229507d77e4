"""The shards that `holodeck test merge` takes from the history, which with a store is the team's."""

from collections.abc import Sequence
from pathlib import Path

from holodeck.api.project import Project
from holodeck.api.shared_history import with_store
from holodeck.config.loader import agent_file_in
from holodeck.config.paths import is_file, is_folder, no_such_file
from holodeck.errors import ConfigError
from holodeck.redaction.scrubber import KNOWN
from holodeck.runner.checkout import describe_checkout
from holodeck.runs.entry import RunEntry
from holodeck.runs.shards import pending_shards
from holodeck.runs.store import run_id_of


def with_stored_shards(places: Sequence[Path], agent: Path) -> tuple[list[Path], Project | None]:
    """Return the files and folders to merge, and the project whose history some came from, if any did."""
    here = [place for place in places if is_file(place) or is_folder(place)]
    absent = [place for place in places if place not in here]
    if here and not absent:
        return here, None
    for place in absent:
        if place.parent != Path() or not is_file(agent_file_in(agent)):
            raise ConfigError(no_such_file(place))
    project = with_store(Project.open(agent))
    if not places:
        return _shards_of_checkout(project), project
    return [*here, *_named_shards(project, [place.name for place in absent])], project


def _named_shards(project: Project, names: Sequence[str]) -> list[Path]:
    """Fetch the runs with these ids, and return their files."""
    by_id = {run.id: run for run in project.history().runs}
    for name in names:
        if run_id_of(name) not in by_id:
            raise ConfigError(f"{name} is not a file or a folder, nor the id of a run of {project.name!r}.")
    return _files(project, [by_id[run_id_of(name)] for name in names])


def _shards_of_checkout(project: Project) -> list[Path]:
    """Fetch the shards that were made at the commit and branch that are checked out, and return their files.

    Where a shard was run again with the same setup, as when CI retries a job, the later one counts.
    """
    checkout = describe_checkout(project.folder, project.name, KNOWN)
    commit = checkout["git_commit"]
    runs = [
        run for run in project.history().runs if (run.git_commit, run.git_branch) == (commit, checkout["git_branch"])
    ]
    due = pending_shards([run for run in runs if run.is_shard], [run for run in runs if not run.is_shard])
    if not due:
        where = f" of commit {commit[:10]}" if commit else ""
        raise ConfigError(
            f"there is no shard{where} to merge. Make shards with `holodeck test --shard 1/4 --push`, "
            "or name their files or ids."
        )
    latest = {(run.setup_hash, run.series, _share(project, run)): run for run in due}
    return _files(project, list(latest.values()))


def _share(project: Project, run: RunEntry) -> str:
    return str(project.read_run(run).metadata.shard)


def _files(project: Project, runs: Sequence[RunEntry]) -> list[Path]:
    project.fetch(runs)
    return [project.path(run) for run in runs]
