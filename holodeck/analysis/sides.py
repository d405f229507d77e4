"""One side of a comparison, and the words that name one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from holodeck.analysis.branches import main_line, on_same_branch
from holodeck.analysis.series import at_merge_base, current, full_runs, has_same_setup, previous, stretches, trend
from holodeck.config.problems import suggest
from holodeck.errors import ConfigError
from holodeck.runs.entry import RunEntry
from holodeck.runs.store import run_id_of

_FROM = ",from:"
BRANCH = "branch:"
"""Before a branch's name, to make a side of it."""


@dataclass(frozen=True)
class Side:
    """The runs whose outcomes are pooled on one side of a comparison."""

    name: str
    """What `find_side` takes to give this side again."""
    kind: Literal["run", "version", "setup"]
    runs: Sequence[RunEntry]

    @property
    def last(self) -> RunEntry:
        """The newest of its runs."""
        return self.runs[-1]

    @property
    def is_full(self) -> bool:
        """Whether each of its runs ran every case."""
        return all(run.is_full for run in self.runs)

    @property
    def broken(self) -> int:
        """The number of its attempts that broke."""
        return sum(run.tally.broken for run in self.runs)


def run_side(run: RunEntry) -> Side:
    """Return one run as a side."""
    return Side(run.id, "run", [run])


def setup_side(runs: Sequence[RunEntry]) -> Side:
    """Return neighbouring runs of one series and setup as a side, named by the last of them."""
    if len(runs) == 1:
        return run_side(runs[0])
    return Side(f"through:{runs[-1].id}", "setup", runs)


def span_side(runs: Sequence[RunEntry]) -> Side:
    """Return runs of one series, with one setup or one prompt version, as a side that is named by both its ends."""
    if len(runs) == 1:
        return run_side(runs[0])
    return Side(f"through:{runs[-1].id}{_FROM}{runs[0].id}", "setup", runs)


def _between(first: RunEntry, last: RunEntry, runs: Sequence[RunEntry]) -> list[RunEntry]:
    alike = [run for run in _trend_of(last, runs) if run.series == last.series]
    within = [run for run in alike if first.created_at <= run.created_at <= last.created_at]
    return [run for run in within if run.prompt_version == last.prompt_version or has_same_setup(run, last)] or [last]


def _trend_of(run: RunEntry, runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return the trend or, for a run of another branch, what the trend is when that branch is chosen."""
    if run in main_line(runs):
        return trend(runs)
    return full_runs(on_same_branch(run, runs))


def runs_of_branch(name: str, runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return a branch's full runs, or raise ConfigError."""
    full = full_runs(runs)
    found = [run for run in full if run.git_branch == name]
    if not found:
        known = list(dict.fromkeys(run.git_branch for run in reversed(full) if run.git_branch))
        advice = suggest(name, known) if known else ""
        raise ConfigError(
            f"the branch {name!r} has no full run here. Run `holodeck test` on it first. {advice}".strip()
        )
    return found


def _branch_side(name: str, runs: Sequence[RunEntry], after: Side | None) -> Side:
    own = runs_of_branch(name, runs)
    if after is None:
        return run_side(main_line(own)[-1])
    earlier = at_merge_base(after.last, [run for run in own if run not in after.runs])
    if not earlier:
        raise no_base_on(name)
    return run_side(earlier[-1])


def no_base_on(branch: str) -> ConfigError:
    """Return the error for a branch that has full runs, of which none can be a base."""
    return ConfigError(
        f"the branch {branch!r} has no other full run with a verdict, apart from any with uncommitted changes. "
        "Run `holodeck test` on a clean checkout of it."
    )


def find_side(name: str, runs: Sequence[RunEntry], after: Side | None = None) -> Side:
    """Return the side that a name stands for, or raise ConfigError.

    `latest`, `previous` (the run before `after`, or before the latest), a run's id or a prompt version.
    `branch:NAME` is that branch's last full run at or before its merge base with `after`, or else its latest.
    """
    if not runs:
        raise ConfigError("there are no runs yet. `holodeck test` makes one.")
    if name == "latest":
        return run_side((trend(runs) or current(runs) or runs)[-1])
    if name == "previous":
        later = after or find_side("latest", runs)
        earlier = previous(later.runs[0], runs)
        if earlier:
            return run_side(earlier)
        raise ConfigError("there is no earlier complete run to compare with. Run `holodeck test` again.")
    if name.startswith(BRANCH):
        return _branch_side(name.removeprefix(BRANCH), runs, after)
    by_id = {run.id: run for run in runs}
    run = by_id.get(run_id_of(name))
    if run:
        return run_side(run)
    last_id, _, first_id = name.removeprefix("through:").partition(_FROM)
    run = by_id.get(last_id)
    if run and first_id in by_id:
        return span_side(_between(by_id[first_id], run, runs))
    if run and not first_id:
        stretch = next((stretch for stretch in stretches(_trend_of(run, runs)) if run in stretch), [run])
        return setup_side(stretch[: stretch.index(run) + 1])
    version = name.removeprefix("version:")
    for chosen in (trend(runs), full_runs(runs), current(runs)):
        pooled = main_line([run for run in chosen if run.prompt_version == version])
        if pooled:
            return Side(f"version:{version}", "version", pooled)
    versions = list(dict.fromkeys(run.prompt_version for run in reversed(runs)))
    advice = suggest(version, ["latest", "previous", *versions])
    raise ConfigError(f"{version!r} is neither a run nor a prompt version here. {advice}")
