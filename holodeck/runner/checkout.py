"""Where in a git history a run is made, and by whom. It is recorded, since its reader may have no such history."""

import functools
import getpass
import logging
import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from holodeck.redaction.scrubber import Scrubber
from holodeck.runner.ci_job import CiJob, ci_job
from holodeck.runs.identity import digest
from holodeck.runs.metadata import SHORT_COMMIT
from holodeck.runs.store import agent_folder, results_folder

log = logging.getLogger(__name__)

_NO_BRANCH = "commits/"
_USUAL_DEFAULTS = ("main", "master", "trunk")
_PLACES = ("refs/heads", "refs/remotes/origin", "refs/remotes/upstream")
_OWN_COMMITS = 20
_COMMITS_BEFORE_FORK = 100


class Checkout(NamedTuple):
    """The commit and branch of a folder, and the CI job that checked them out."""

    head: str | None
    branch: str | None
    job: CiJob


def checked_out(folder: Path) -> Checkout:
    """Return what is checked out in a folder, which need not be in a repository."""
    head, ref = [*(_git(folder, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD") or "").split(), None, None][:2]
    attached_to = ref.removeprefix("refs/heads/") if ref and ref != "HEAD" else None
    job = ci_job(os.environ, head, attached_to)
    branch = os.environ.get("HOLODECK_BRANCH") or job.branch or attached_to
    if branch is None and head and not job.names_branches:
        branch = _branch_at_head(folder)
    if branch is None and head and job.url is not None:  # It may be anyone's change, and so stays off the trend.
        branch = f"{_NO_BRANCH}{head[:SHORT_COMMIT]}"
    return Checkout(head, branch, job)


def describe_checkout(folder: Path, agent_name: str, scrubber: Scrubber) -> dict[str, Any]:
    """Return the fields of a run's metadata that say which code it tests."""
    head, branch, job = checked_out(folder)
    if branch and branch.startswith(_NO_BRANCH) and not job.names_branches:
        log.warning("This CI job's checkout is on no branch, so its run stays off the trend. Set HOLODECK_BRANCH.")
    refs = _branch_refs(folder) if head else {}
    default = os.environ.get("HOLODECK_DEFAULT_BRANCH") or job.default_branch or _default_branch(refs)
    fields: dict[str, Any] = {
        "git_commit": head,
        "git_branch": branch and scrubber.text(branch, only_tokens=True),
        "git_default_branch": default,
        "pull_request": job.pull_request,
        "ci_url": scrubber.scrub(job.url) or None,
    }
    if head:
        fields["git_dirty"] = _is_dirty(folder, agent_name)
    if head and branch:
        fields |= _history(folder, job, [] if branch == default else _refs_of(default, refs))
    return fields


def user_name(folder: Path) -> str:
    """Return who works in a folder, or who set off the CI job."""
    return _given_name() or _local_user(folder.absolute())


def earlier_names(known: Iterable[str]) -> list[str]:
    """Return those of some names that this login may have had by default: the login name, then it with a suffix."""
    if _given_name():
        return []
    own = re.compile(rf"{re.escape(login_name())}(-[0-9a-f]{{6}})?", re.IGNORECASE)
    return sorted(filter(own.fullmatch, known), key=str.casefold)


def _given_name() -> str | None:
    return os.environ.get("HOLODECK_USER") or os.environ.get("GITHUB_ACTOR")


@functools.cache
def _local_user(folder: Path) -> str:
    """Many people log in as `root` or `ubuntu`. The folder's inode tells them apart, and outlasts a container."""
    name = _git(folder, "config", "user.name")
    if name:
        return name
    is_in_ci = ci_job(os.environ, None, None).url is not None
    if is_in_ci or not folder.is_dir():  # Each job has a new folder.
        return login_name()
    return f"{login_name()}-{digest([folder.stat().st_ino])[:6]}"


def login_name() -> str:
    """Return the name of the account that runs this process."""
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):  # A container's user may have no name, nor a Windows service's.
        return "unknown"


def repository_root(folder: Path) -> Path | None:
    """Return the top folder of the repository that a folder is in, if it is in one."""
    top = _git(folder, "rev-parse", "--show-toplevel")
    return Path(top).resolve() if top else None


def default_branch(folder: Path) -> str | None:
    """Return the default branch of a folder's repository, as far as git knows it."""
    return _default_branch(_branch_refs(folder))


def _branch_at_head(folder: Path) -> str | None:
    """Return the default branch if it ends at the commit that is checked out, or else the only branch that does."""
    tips = [ref for ref, target in _branch_refs(folder, "--points-at=HEAD").items() if not target]
    names = {ref.removeprefix(f"{place}/") for ref in tips for place in _PLACES if ref.startswith(f"{place}/")}
    default = os.environ.get("HOLODECK_DEFAULT_BRANCH") or default_branch(folder)
    if default in names:
        return default
    return names.pop() if len(names) == 1 else None


def _branch_refs(folder: Path, *options: str) -> dict[str, str]:
    """Return the local and remote branches, each with the one that it points to, if it does."""
    listed = _git(folder, "for-each-ref", *options, "--format=%(refname) %(symref)", *_PLACES) or ""
    return {line.partition(" ")[0]: line.partition(" ")[2] for line in listed.splitlines()}


def _default_branch(refs: dict[str, str]) -> str | None:
    for remote in ("refs/remotes/upstream/", "refs/remotes/origin/"):
        if refs.get(f"{remote}HEAD"):
            return refs[f"{remote}HEAD"].removeprefix(remote)
    return next((name for name in _USUAL_DEFAULTS if _refs_of(name, refs)), None)


def _refs_of(branch: str | None, refs: dict[str, str]) -> list[str]:
    return [f"{place}/{branch}" for place in _PLACES if f"{place}/{branch}" in refs]


def _is_dirty(folder: Path, agent_name: str) -> bool | None:
    """As for `git describe --dirty`, untracked files do not count: reports and caches would make every tree dirty."""
    own_folders = [results_folder(folder, agent_name).parent, agent_folder(folder, agent_name).parent]
    excluded = [f":(exclude,literal){os.path.relpath(path, folder)}" for path in own_folders]
    changes = _git(folder, "status", "--porcelain", "--untracked-files=no", "--", ":/", *excluded)
    return None if changes is None else bool(changes)


def _history(folder: Path, job: CiJob, default_refs: Sequence[str]) -> dict[str, Any]:
    """Return the commits that the checkout holds, newest first, and when it left the default branch."""
    commits = _commits(folder, "HEAD", _OWN_COMMITS)
    # A shallow clone hides a commit's parents from every command but this one.
    header = (_git(folder, "cat-file", "commit", "HEAD") or "").partition("\n\n")[0]
    parents = re.findall(r"^parent (\w+)$", header, re.MULTILINE)
    fork = job.base_commit if re.fullmatch(r"[0-9a-f]+", job.base_commit or "") else None
    if not fork and default_refs:
        fork = _git(folder, "merge-base", "HEAD", *default_refs)
    forked_at = None
    if fork:
        before_fork = _commits(folder, fork, _COMMITS_BEFORE_FORK)
        if fork in before_fork:
            forked_at = datetime.fromtimestamp(before_fork[fork], UTC).isoformat()
        commits |= before_fork
        parents.append(fork)
    ancestors = dict.fromkeys(commit[:SHORT_COMMIT] for commit in [*commits, *parents])
    return {"git_ancestors": " ".join(ancestors), "git_merge_base": fork, "git_forked_at": forked_at}


def _commits(folder: Path, tip: str, most: int) -> dict[str, int]:
    """Return a commit and those before it, newest first, each with its time."""
    listed = _git(folder, "rev-list", "--timestamp", f"--max-count={most}", tip, "--") or ""
    return {commit: int(time) for time, commit in map(str.split, listed.splitlines())}


def _git(folder: Path, *arguments: str) -> str | None:
    try:
        git = subprocess.run(["git", "--no-optional-locks", *arguments], cwd=folder, capture_output=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return None
    if git.returncode:
        return None
    return git.stdout.decode(errors="replace").strip()
