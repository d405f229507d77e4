"""`--resume`: finish a run that was interrupted or killed."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from holodeck.analysis.series import current
from holodeck.errors import ConfigError
from holodeck.runner.attempt import Job
from holodeck.runner.journal import abandoned_journals, abandoned_retests, staging_folders
from holodeck.runner.plan import Plan, carried_over, plan_run
from holodeck.runner.records import has_leaked
from holodeck.runner.replay import Replay, replays_of
from holodeck.runner.selection import Selection
from holodeck.runner.suite import Suite
from holodeck.runs.entry import RunEntry
from holodeck.runs.files import files_folder
from holodeck.runs.format import EvalRun
from holodeck.runs.identity import case_hashes, digest
from holodeck.runs.metadata import SCORING_VERSION, USED_DATA, EvalRunMetadata, parse_timestamp
from holodeck.runs.results import CUT_SHORT, TestResult
from holodeck.runs.store import UnreadableRunError, read_run, results_folder, run_path


@dataclass(frozen=True)
class Unfinished:
    """A run that can be resumed. It is saved under `run_id`, or in the `journal` of a killed process, or in both."""

    run: EvalRun
    recorded_in: list[Path]
    run_id: str | None = None
    journal: Path | None = None


def find_unfinished(project: Path, agent_name: str, runs: Sequence[RunEntry]) -> Unfinished:
    """Return the latest run that can be resumed. Raises ConfigError if there is none."""
    found = [
        Unfinished(run, staging_folders(files_folder(path)), journal=path)
        for path, run in abandoned_journals(project, agent_name)
    ]
    standing = current(runs)
    # A complete run can be resumed if the setup broke some of its attempts, or its retests were cut short.
    incomplete = [run for run in standing if not run.complete or (run is standing[-1] and _has_loose_ends(run))]
    if incomplete:
        saved = _read_saved(run_path(results_folder(project, agent_name), incomplete[-1].id))
        # A `--resume` of that run may have been killed before its journal had all that the run holds.
        heirs = [each for each in found if saved.run_id in each.run.metadata.supersedes]
        for heir in heirs:
            heir.run.report.results[:0] = saved.run.report.results
            heir.recorded_in[:0] = saved.recorded_in
            heir.run.metadata.scoring_version = saved.run.metadata.scoring_version
            heir.run.metadata.suite_hash = saved.run.metadata.suite_hash
        if not heirs:
            found.append(with_abandoned_retests(saved, project))
    found = [each for each in found if each.run.metadata.planned]
    if not found and abandoned_retests(project, agent_name):
        raise ConfigError(
            "the command that was killed was `holodeck test confirm`. Run it again to continue its retests."
        )
    if not found:
        raise ConfigError("there is no incomplete run to resume. Leave out --resume to start a new one.")
    return max(found, key=lambda each: parse_timestamp(each.run.report.timestamp))


def with_abandoned_retests(saved: Unfinished, project: Path) -> Unfinished:
    """Return a saved run with the retests that a killed `confirm` made of it, and with the journal that holds them."""
    for path, killed in abandoned_retests(project, saved.run.report.agent_name):
        if saved.run_id in killed.metadata.supersedes and killed.metadata.suite_hash == saved.run.metadata.suite_hash:
            report = saved.run.report.model_copy(
                update={"retests": [*saved.run.report.retests, *killed.report.retests]}
            )
            recorded_in = [*saved.recorded_in, *staging_folders(files_folder(path))]
            return Unfinished(saved.run.model_copy(update={"report": report}), recorded_in, saved.run_id, path)
    return saved


def _has_loose_ends(run: RunEntry) -> bool:
    return bool(run.tally.broken or (run.confirmation and run.confirmation.is_unfinished))


def _read_saved(path: Path) -> Unfinished:
    try:
        return Unfinished(read_run(path), [files_folder(path)], path.stem)
    except UnreadableRunError as error:
        raise ConfigError(f"cannot resume {path.stem}: {error}.") from None


def plan_rest(suite: Suite, unfinished: Unfinished) -> Plan:
    """Plan the attempts that a run lacks. Raises ConfigError if the agent or its cases have changed.

    The answers of a run that an older version began are scored again, so that it does not mix two versions' checks.
    """
    before = unfinished.run.metadata
    plan = plan_run(suite, _selection_of(before), before.repeat)
    is_older = before.scoring_version != SCORING_VERSION
    unchanged = {
        "the agent's prompt, model or tools": plan.metadata.setup_hash == before.setup_hash,
        "the cases": _has_the_cases_of(plan, before) if is_older else plan.metadata.suite_hash == before.suite_hash,
    }
    for what, is_unchanged in unchanged.items():
        if not is_unchanged:
            problem = f"{what} have changed since the run was stopped. Undo that, or start a new run."
            if before.cli_args:
                problem += f" The run began as `holodeck {shlex.join(before.cli_args)}`."
            raise ConfigError(problem)
    changed = suite.used_data.changed_since(before)
    if changed:
        raise ConfigError(f"{changed[0]} has changed since the run was stopped. Undo that, or start a new run.")
    replays = [each for each in replays_of(unfinished.run) if not each.result.broken_by_setup]
    done = {(each.result.case_id, each.result.repeat): each for each in replays}
    for index, job in enumerate(plan.slots):
        if isinstance(job, Job) and (job.case.id, job.repeat) in done:
            replay = done[job.case.id, job.repeat]
            if is_older:
                plan.slots[index] = _rescored(job, replay, suite)
            else:
                plan.slots[index] = carried_over(replay.result, job.case, suite)
    plan.recorded_in = unfinished.recorded_in
    plan.retests = [] if is_older else suite.scrubber.scrub(unfinished.run.report.retests)
    plan.interrupted = suite.scrubber.scrub(unfinished.run.report.interrupted)
    plan.metadata = plan.metadata.model_copy(update=before.model_dump(include=set(USED_DATA)))
    plan.metadata.supersedes = [*before.supersedes, *filter(None, [unfinished.run_id])]
    plan.metadata.label = plan.metadata.label or before.label
    plan.metadata.wall_time_ms = before.wall_time_ms
    plan.metadata.given_params = before.given_params
    plan.metadata.notes = before.notes
    return plan


def _has_the_cases_of(plan: Plan, older: EvalRunMetadata) -> bool:
    """Compare the cases without the revisions of their checks, by their hashes or else as they are written."""
    suite = plan.suite
    hashes = dict(zip((case.id for case in suite.cases), case_hashes(suite.forms.hashed, suite.sources), strict=True))
    if digest([(case_id, hashes[case_id]) for case_id in plan.case_ids]) == older.suite_hash:
        return True
    if any(question.files for _, question in older.agent_config.every_question()):  # Only a hash has their content.
        return False
    return case_hashes(older.agent_config, suite.sources) == case_hashes(plan.metadata.agent_config, suite.sources)


def _rescored(job: Job, replay: Replay, suite: Suite) -> Job | TestResult:
    """Return what takes the place of an attempt that an older version made."""
    result = replay.result
    if result.broken_by in CUT_SHORT or any(turn.skipped for turn in result.turns or ()):  # No check could change it.
        return carried_over(result, job.case, suite).model_copy(update={"case_hash": job.case.hash})
    if has_leaked(result) or result.graded_state:  # The checks need what the run does not keep.
        return job
    return replace(job, responder=replay, earlier=result)


def _selection_of(run: EvalRunMetadata) -> Selection:
    selection = Selection()
    is_subset = run.subset
    if run.shard:
        selection = Selection(shard=(run.shard.index, run.shard.count))
        is_subset = run.shard.of_subset
    if is_subset:
        return replace(selection, among=set(run.planned or ()))
    return selection
