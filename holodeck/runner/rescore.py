"""Plan a rescoring: which of a run's saved answers get today's evaluations, and which keep their scores."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from holodeck import __version__
from holodeck.analysis.series import with_same_answers
from holodeck.config.checks import check_agent
from holodeck.config.loader import AgentFile
from holodeck.config.schema.agent import CHECK_KEYS
from holodeck.config.schema.cases import Case
from holodeck.errors import ConfigError
from holodeck.runner.attempt import Job, PlannedCase
from holodeck.runner.config_notes import judge_notes
from holodeck.runner.imported_cases import ImportedCases
from holodeck.runner.plan import Plan, carried_over, suite_hash
from holodeck.runner.records import LEAKED_SECRET_FLAG
from holodeck.runner.replay import replays_of
from holodeck.runner.saved_grades import SavedGrades
from holodeck.runner.suite import Suite
from holodeck.runs.entry import RunEntry
from holodeck.runs.files import files_folder
from holodeck.runs.format import EvalRun
from holodeck.runs.identity import digest
from holodeck.runs.metadata import SCORING_VERSION, EvalRunMetadata
from holodeck.runs.results import CUT_SHORT, TestResult


def variables_for_scoring(file: AgentFile) -> set[str]:
    """Return the unset variables that a rescoring cannot do without.

    The agent's own model is not called, so its variables are needed only if it judges or embeds.
    """
    if not file.unset:
        return set()
    metrics = [metric for _, metric in file.agent.every_metric()]
    keys = ["name", *CHECK_KEYS, "test_cases", "mocks", "fixture"]
    if any(getattr(metric, "metric", None) == "similarity" for metric in metrics):
        keys.append("embedding_provider" if file.agent.embedding_provider else "model")
    if any(metric.needs_judge and file.agent.judge_of(metric) is file.agent.written_model for metric in metrics):
        keys.append("model")
    written = json.dumps([file.source.root.get(key) for key in keys])
    return {name for name in file.unset if f"${{{name}}}" in written}


@dataclass
class _Selection:
    """A run's attempts, sorted into those that are scored again and those that keep their scores."""

    slots: list[Job | TestResult] = field(default_factory=list)
    rescored: dict[str, PlannedCase] = field(default_factory=dict)
    outdated: set[str] = field(default_factory=set)
    """The ids of the cases that are gone, or ask something else today."""
    redacted: int = 0
    """How many answers were saved without a secret that they held."""
    of_state: int = 0
    """How many were graded by a fixture's state, and keep all their scores."""
    with_saved_grades: int = 0
    """How many were graded by it too, and keep only their graders' scores."""


def plan_rescore(suite: Suite, source_file: Path, source: EvalRun, runs: Sequence[RunEntry]) -> Plan:
    """Plan a run that scores the answers of `source` with the suite's evaluations. Raises ConfigError."""
    check_agent(suite.file)
    source_id = source_file.stem
    _check_source(suite, source, source_id)
    before = source.metadata
    config = before.agent_config
    schema = config.response_format if isinstance(config.response_format, dict) else None
    today = {case.id: case for case in suite.planned_cases(schema, can_be_priced=True, is_replay=True)}
    selection = _select_imported(suite, source, today) if before.imported else _select(suite, source, today)
    _add_notes(suite, selection)
    ids = dict.fromkeys(result.case_id for result in source.report.results)
    cases = _case_snapshots(list(ids), config.test_cases or (), selection.rescored)
    # A shard cannot stand in for the run that it was merged into.
    rivals = [run for run in runs if run.is_shard or not before.shard]
    checks = {key: getattr(suite.snapshot, key) for key in CHECK_KEYS}
    changes = {
        "created_at": before.created_at or source.report.timestamp,
        "rescored_from": source_id,
        # An earlier rescoring holds the same answers, which must count once.
        "supersedes": with_same_answers([*before.supersedes, source_id], rivals),
        "agent_config": config.model_copy(update={**checks, "name": suite.file.agent.name, "test_cases": cases}),
        "cli_args": suite.cli_args,
        "holodeck_version": __version__,
        "scoring_version": SCORING_VERSION,
        "passed_gate": None,
        "baseline_runs": [],
        "grader_files_read": {},
        "grader_values_held": {},
        "regraded_runs": [],
        "label": suite.scrubber.scrub(suite.invocation.label) or before.label,
        "suite_hash": _suite_hash(before, [case for case in ids if case not in selection.outdated], today),
    }
    # Retests were scored as the run was, so they stand only while the checks are the same.
    retests_stand = changes["suite_hash"] == before.suite_hash and not suite.used_data.graders_changed_since(before)
    if not retests_stand:
        changes["confirmation"] = None
    # A subset answers only for the cases that were chosen, and an import for those that it has.
    is_subset = before.subset or before.imported
    unrun = [case for case in today if case in selection.outdated or (case not in ids and not is_subset)]
    return Plan(
        suite,
        suite.scrubber.scrub(before.model_copy(update=changes)),  # An older run may hold secrets.
        selection.slots,
        recorded_in=[files_folder(source_file)],
        retests=suite.scrubber.scrub(source.report.retests) if retests_stand else [],
        interrupted=suite.scrubber.scrub(source.report.interrupted),
        unrun_must_pass=[case for case in unrun if today[case].case.must_pass],
    )


def _check_source(suite: Suite, source: EvalRun, source_id: str) -> None:
    """A run may have been imported before its agent had a file, and so under another name."""
    if source.report.agent_name != suite.file.agent.name and not source.metadata.imported:
        raise ConfigError(f"that is a run of {source.report.agent_name!r}, not of {suite.file.agent.name!r}.")
    if not source.metadata.complete:
        raise ConfigError(
            f"{source_id} is incomplete, so it cannot be rescored. "
            "Finish it with `holodeck test --resume`, or name another run."
        )


def _select(suite: Suite, source: EvalRun, today: Mapping[str, PlannedCase]) -> _Selection:
    selection = _Selection()
    has_current_scores = False  # Those can be carried into a run with a new label, as when a drop is accepted.
    grades = SavedGrades(suite, source.metadata) if any(each.graded_state for each in source.report.results) else None
    for replay in replays_of(source):
        result = replay.result
        case = today.get(result.case_id)
        if not case or not _asks_the_same(case, result, suite):
            selection.outdated.add(result.case_id)
            selection.slots.append(carried_over(result, case, suite))
        elif result.broken_by in CUT_SHORT or any(turn.skipped for turn in result.turns or ()):
            selection.slots.append(carried_over(result, case, suite))  # There is no whole answer to score.
        elif LEAKED_SECRET_FLAG in result.flags:  # A check on the secret, or against it, would now turn out otherwise.
            selection.redacted += 1
            selection.slots.append(carried_over(result, case, suite))
        elif grades and result.graded_state and _has_a_grader(case):
            with_saved_grades = grades.standing_in(case, result)
            if with_saved_grades:
                selection.with_saved_grades += 1
                selection.rescored[case.id] = case
                selection.slots.append(Job(with_saved_grades, result.repeat, replay, result))
            else:
                selection.of_state += 1
                has_current_scores |= result.case_hash == case.hash
                selection.slots.append(carried_over(result, case, suite))
        else:
            selection.rescored[case.id] = case
            selection.slots.append(Job(case, result.repeat, replay, result))
    if not (selection.rescored or has_current_scores):
        why = "its cases broke, had a secret redacted, were graded by a fixture's state, or now have a different input"
        raise ConfigError(f"no answer of that run can be rescored: {why}.")
    return selection


def _select_imported(suite: Suite, source: EvalRun, today: Mapping[str, PlannedCase]) -> _Selection:
    slots = ImportedCases(suite, today).slots_of(source)
    scored = {slot.case.id for slot in slots if isinstance(slot, Job)}
    return _Selection(slots, {case_id: case for case_id, case in today.items() if case_id in scored})


def _has_a_grader(case: PlannedCase) -> bool:
    return any(evaluation.metric.type == "code" for of_turn in case.evaluations for evaluation in of_turn)


def _add_notes(suite: Suite, selection: _Selection) -> None:
    if selection.redacted:
        suite.note(f"{selection.redacted:,} of the answers had a secret redacted, and keep their old scores.")
    if selection.of_state:
        suite.note(
            f"{selection.of_state:,} of the answers were graded by a fixture's state, which a run does not keep, "
            "and keep their old scores."
        )
    if selection.with_saved_grades:
        suite.note(
            f"{selection.with_saved_grades:,} of the answers were graded by a fixture's state, which a run does not "
            "keep. Their graders are unchanged, so those scores stand, and the other checks were made again."
        )
    if selection.outdated:
        count = len(selection.outdated)
        suite.note(f"{count:,} of the cases were removed or now have a different input, and keep their old scores.")
    for text in judge_notes(suite.file.agent):
        suite.note(text)


def _case_snapshots(ids: list[str], saved: Sequence[Case], rescored: Mapping[str, PlannedCase]) -> list[Case]:
    """Return today's form of each rescored case, and the saved form of the others if those line up with `ids`."""
    saved_by_id = {}
    if len(ids) == len(saved):
        saved_by_id = dict(zip(ids, saved, strict=True))
    cases = []
    for case_id in ids:
        if case_id in rescored:
            cases.append(rescored[case_id].snapshot)
        elif saved_by_id:
            cases.append(saved_by_id[case_id])
    return cases


def _suite_hash(before: EvalRunMetadata, answered: list[str], today: Mapping[str, PlannedCase]) -> str:
    """Return the new run's suite hash, such that shards merge only if they were scored alike."""
    whole = suite_hash(today.values())
    shard = before.shard
    share = list(today)
    if shard:
        share = share[shard.index - 1 :: shard.count]
    if answered == share and (not shard or shard.cases == len(today)):
        return whole
    return digest([before.suite_hash, whole])


def _asks_the_same(case: PlannedCase, result: TestResult, suite: Suite) -> bool:
    files = [file.location for question in case.snapshot.questions for file in question.files or ()]
    originals = [file.get("original") or {} for file in result.processed_files]
    had = [original.get("path") or original.get("url") for original in originals]
    has_its_turns = bool(case.case.user) or len(case.case.questions) == len(result.steps)
    is_same_shape = has_its_turns and had in ([], files) and case.scenario_hash == result.scenario_hash
    inputs = case.snapshot.full_input, suite.scrubber.text(case.case.full_input)  # Older runs have *** for a reference.
    return is_same_shape and result.test_input in inputs and case.snapshot.history == result.history
