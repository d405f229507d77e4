"""`--resume`: finish a run that was interrupted or killed."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from holodeck.analysis.series import current
from holodeck.errors import ConfigError
from holodeck.runner.attempt import Job
from holodeck.runner.journal import abandoned_journals, waiting_places
from holodeck.runner.plan import Plan, carried_over, plan_run
from holodeck.runner.selection import Selection
from holodeck.runner.suite import Suite
from holodeck.runs.entry import RunEntry
from holodeck.runs.files import files_folder
from holodeck.runs.format import EvalRun
from holodeck.runs.metadata import moment
from holodeck.runs.store import UnreadableRunError, read_run, results_folder
from holodeck.usercode import file_tracking


@dataclass(frozen=True)
class Unfinished:
    run: EvalRun
    recorded_in: list[Path]
    run_id: str | None = None
    journal: Path | None = None
    """It is one or the other."""


def find_unfinished(project: Path, agent_name: str, runs: Sequence[RunEntry]) -> Unfinished:
    """The latest one."""
    found = [
        Unfinished(run, waiting_places(files_folder(path)), journal=path)
        for path, run in abandoned_journals(project, agent_name)
    ]
    for entry in [run for run in current(runs) if not run.complete][-1:]:
        path = results_folder(project, agent_name) / f"{entry.id}.json"
        try:
            saved = Unfinished(read_run(path), [files_folder(path)], entry.id)
        except UnreadableRunError as error:
            raise ConfigError(f"cannot resume {entry.id}: {error}.") from None
        # A `--resume` of that run may have been killed before its journal had all that the run holds.
        for heir in (heirs := [each for each in found if entry.id in each.run.metadata.supersedes]):
            heir.run.report.results[:0] = saved.run.report.results
            heir.recorded_in[:0] = saved.recorded_in
        found += [] if heirs else [saved]
    if not (found := [each for each in found if each.run.metadata.planned]):
        raise ConfigError("there is no incomplete run to resume. Leave out --resume to start a new one.")
    return max(found, key=lambda each: moment(each.run.report.timestamp))


def plan_rest(suite: Suite, unfinished: Unfinished) -> Plan:
    before = unfinished.run.metadata
    shard = before.shard
    was_everything = not (shard.of_subset if shard else before.subset)
    among = None if was_everything else set(before.planned or ())
    plan = plan_run(suite, Selection(among=among, shard=(shard.index, shard.count) if shard else None), before.repeat)
    for what, name in (("its prompt, model or tools have", "setup_hash"), ("its cases have", "suite_hash")):
        if getattr(plan.metadata, name) != getattr(before, name):
            raise ConfigError(
                f"the agent has changed since the run was stopped: {what}. Undo that, or start a new run. "
                f"The run began as `holodeck {shlex.join(before.cli_args)}`."
            )
    if files := file_tracking.changed_since(before.files_read, suite.file.folder):
        raise ConfigError(f"{files[0]} has changed since the run was stopped. Undo that, or start a new run.")
    plan.metadata.files_read = before.files_read
    done = {(each.case_id, each.repeat): each for each in unfinished.run.report.results if not each.broken_by_setup}
    plan.slots = [
        carried_over(result, job.case, suite) if (result := done.get((job.case.id, job.repeat))) else job
        for job in plan.slots
        if isinstance(job, Job)
    ]
    plan.recorded_in = unfinished.recorded_in
    plan.metadata.supersedes = [*before.supersedes, *filter(None, [unfinished.run_id])]
    plan.metadata.label = plan.metadata.label or before.label
    plan.metadata.wall_time_ms, plan.metadata.notes = before.wall_time_ms, before.notes
    return plan
