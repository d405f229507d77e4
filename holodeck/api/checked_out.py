"""The runs of the branch that is checked out. A command means those by `latest`, and not a teammate's newer one."""

from collections.abc import Sequence
from pathlib import Path

from holodeck.analysis.branches import is_experiment, main_line
from holodeck.analysis.series import full_runs
from holodeck.analysis.sides import Side, find_side
from holodeck.errors import ConfigError
from holodeck.runner.checkout import checked_out, user_name
from holodeck.runs.entry import RunEntry


def own_runs(folder: Path, runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return the runs of the checked-out branch or, if it has none, the default branch's."""
    if not any(run.git_branch for run in runs):
        return list(runs)
    here = checked_out(folder)
    me = None if here.job.url else user_name(folder)
    foreign = {run for run in runs if is_experiment(run) and run.started_by != me}
    own = [run for run in runs if run.git_branch == here.branch and run not in foreign]
    if here.job.pull_request is not None:
        own = [run for run in own if run.pull_request in (None, here.job.pull_request)]
    line = main_line(runs)
    if not own or own[-1] in line:
        return [run for run in line if run not in foreign] or line
    return own


def latest_here(folder: Path, runs: Sequence[RunEntry]) -> Side:
    """Return the latest run of the checked-out branch. In a pull request's job, it must be of that very commit."""
    own = own_runs(folder, runs)
    latest = find_side("latest", full_runs(own)[-1:] or own)
    run = latest.last
    if not run.git_branch:
        return latest
    here = checked_out(folder)
    is_of_an_earlier_job = bool(run.ci_url) and run.git_commit != here.head
    if here.job.pull_request is not None and (run.git_branch != here.branch or is_of_an_earlier_job):
        raise ConfigError(f"this commit of {here.branch} has no run yet. `holodeck test` makes one.")
    return latest
