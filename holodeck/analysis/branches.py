"""Which runs belong together in git's history. It goes by what the runs recorded, and never asks git."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, Protocol, TypeVar

from holodeck.runs.entry import RunEntry
from holodeck.runs.metadata import SHORT_COMMIT


class Placed(Protocol):
    """All that has to be known of a run to tell whether it came before another's merge base."""

    @property
    def created_at(self) -> datetime: ...
    @property
    def git_branch(self) -> str | None: ...
    @property
    def git_commit(self) -> str | None: ...
    @property
    def git_dirty(self) -> bool | None: ...
    @property
    def ci_url(self) -> str | None: ...


Run = TypeVar("Run", bound=Placed)


class Branch(NamedTuple):
    """A branch's name and, since names such as `fix` are used again, its pull request."""

    name: str
    pull_request: int | None


def on_default_branch(runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return the runs of the default branch, under whatever name it had then, and those that have no branch."""
    defaults = {run.git_default_branch for run in runs}
    return [run for run in runs if run.git_branch is None or _is_default(run, defaults)]


def _is_default(run: RunEntry, defaults: set[str | None]) -> bool:
    if run.git_default_branch is None:  # A clone of one branch cannot tell, and so other runs do.
        return run.git_branch in defaults
    return run.git_branch == run.git_default_branch


def is_experiment(run: RunEntry) -> bool:
    """Return whether a run was made outside CI, with uncommitted changes or on a detached HEAD."""
    is_detached = run.git_branch is None and run.git_dirty is not None
    return not run.ci_url and (bool(run.git_dirty) or is_detached)


def experiments_off_trend(runs: Sequence[RunEntry]) -> set[RunEntry]:
    """Return those of a branch's experiments that are no part of its history.

    Until it is shared, the experiments of whoever tried last are kept, since they may be all the history it has.
    """
    experiments = [run for run in runs if is_experiment(run)]
    if not experiments:
        return set()
    since = _shared_since(runs)
    early = [run for run in experiments if since is None or run.created_at <= since]
    author = next((run.started_by for run in reversed(early) if run.is_full), None)
    return set(experiments).difference(run for run in early if author is None or run.started_by == author)


def _shared_since(runs: Sequence[RunEntry]) -> datetime | None:
    """Return when CI first ran a branch in full or, if several people run it, when one first did on a clean tree."""
    full = [run for run in runs if run.is_full]
    is_team = len({run.started_by for run in full if run.git_dirty is not None and not run.ci_url}) > 1
    clean = [run for run in full if is_team and run.git_dirty is False and not is_experiment(run)]
    return min((run.created_at for run in (*clean, *(run for run in full if run.ci_url))), default=None)


def without_foreign_experiments(run: RunEntry, candidates: Sequence[RunEntry]) -> list[RunEntry]:
    """Return those of one branch's runs that a run may be compared with, unless the user names another."""
    since = _shared_since(candidates)

    def is_usable(other: RunEntry) -> bool:
        if run.ci_url or other.started_by != run.started_by:
            return False
        if since is None or other.created_at <= since:
            return True
        return is_experiment(run) and other.git_branch == run.git_branch

    return [other for other in candidates if other is run or not is_experiment(other) or is_usable(other)]


def main_line(runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return the runs that a trend is drawn from: the default branch's, and those with no branch.

    Once CI or several people run the default branch, experiments on it are left out.
    """
    left_out = experiments_off_trend(on_default_branch(runs))
    return [run for run in _followed_branch(runs) if run not in left_out]


def _followed_branch(runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Until the default branch has a full run, the branch that was last worked on stands in for it."""
    trunk = on_default_branch(runs)
    if len(trunk) == len(runs) or any(run.git_branch and run.is_full for run in trunk):
        return trunk
    on_trunk = set(trunk)
    others = [run for run in runs if run not in on_trunk]
    if any(run.is_full for run in trunk):
        others = [run for run in others if not run.ci_url]
    if not others:
        return trunk
    last = ([run for run in others if run.is_full] or others)[-1]
    kept = {*trunk, *on_same_branch(last, runs)}
    return [run for run in runs if run in kept]


def by_branch(runs: Sequence[RunEntry]) -> dict[Branch, list[RunEntry]]:
    """Group the runs that have a branch. A local run goes with the next pull request of its name, or the last."""
    numbers = {run.git_branch: run.pull_request for run in runs if run.pull_request is not None}
    found: dict[Branch, list[RunEntry]] = {}
    for run in reversed(runs):
        if run.git_branch is None:
            continue
        if run.pull_request is not None:
            numbers[run.git_branch] = run.pull_request
        found.setdefault(Branch(run.git_branch, numbers.get(run.git_branch)), []).append(run)
    return {branch: members[::-1] for branch, members in found.items()}


def on_same_branch(run: RunEntry, runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return those of the runs that share a run's branch and pull request. It need not be among them."""
    named = [other for other in runs if other.git_branch == run.git_branch]
    if run in named:
        return next((members for members in by_branch(named).values() if run in members), named)
    with_it = sorted([*named, run], key=lambda each: each.created_at)
    own = set(on_same_branch(run, with_it))
    return [other for other in named if other in own]


def is_on_a_side_branch(run: RunEntry, runs: Sequence[RunEntry]) -> bool:
    """Return whether a run has a branch, and that is not the default one."""
    return run.git_branch is not None and not _is_default(run, {other.git_default_branch for other in runs})


def lineage(run: RunEntry, runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return the runs that one may follow or be pooled with: the default branch's up to its fork, and then its own."""
    if run.git_branch is None:
        return without_foreign_experiments(run, _followed_branch(runs))
    trunk = without_foreign_experiments(run, on_default_branch(runs))
    if not is_on_a_side_branch(run, runs):
        return trunk
    own = [other for other in on_same_branch(run, runs) if _is_the_same_work(run, other)]
    return [*(up_to_merge_base(run, trunk) or trunk), *without_foreign_experiments(run, own)]


def _is_the_same_work(run: RunEntry, other: RunEntry) -> bool:
    """Without a pull request's number, only the fork tells a branch from an earlier one that had its name."""
    if run.pull_request is not None and run.pull_request == other.pull_request:
        return True
    return None in (run.git_merge_base, other.git_merge_base) or run.git_merge_base == other.git_merge_base


def up_to_merge_base(run: RunEntry, candidates: Sequence[Run]) -> list[Run]:
    """Return those of another branch's runs that are known to be at or before its merge base with this run.

    The candidates come oldest first, and the nearest is returned last.
    """
    distances = {commit: distance for distance, commit in enumerate(run.git_ancestors.split())}
    held = [each for each in candidates if _commit(each) in distances]
    # Only so many commits are recorded. What was run before the fork's commit was made cannot have come after it.
    cutoff = min((each.created_at for each in held), default=None)
    if run.git_forked_at and all(each.git_branch in (None, run.git_default_branch) for each in candidates):
        cutoff = run.git_forked_at
    older = [each for each in candidates if cutoff and each.created_at < cutoff and _commit(each) not in distances]
    held.sort(key=lambda each: -distances[_commit(each)])
    return _without_experiments(run, [*older, *held])


def _without_experiments(run: RunEntry, candidates: list[Run]) -> list[Run]:
    """Uncommitted changes are no part of a branch. But someone who has no CI tests a change and then commits it."""
    committed = [each for each in candidates if each.ci_url or not each.git_dirty]
    if any(each.ci_url for each in committed):
        return committed
    if committed and run.git_merge_base:
        return [each for each in candidates if not (each.git_dirty and each.git_commit == run.git_merge_base)]
    return candidates


def _commit(run: Placed) -> str:
    return (run.git_commit or "")[:SHORT_COMMIT]
