"""`holodeck test rescore`: today's evaluations on a run's saved answers."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from holodeck import __version__
from holodeck.agent.answer import Answer, Thought
from holodeck.agent.attachments import Attachment
from holodeck.agent.tool_loop import LOOP_LIMIT_FLAG
from holodeck.analysis.series import with_same_answers
from holodeck.compat.run_files import with_ran
from holodeck.compat.unsupported_keys import judge_notes
from holodeck.config.checks import check_agent
from holodeck.config.loader import AgentFile
from holodeck.config.schema.cases import Case
from holodeck.config.schema.tools import OWN_SERVER
from holodeck.config.tool_names import KnownTools, declared_tools
from holodeck.errors import ConfigError
from holodeck.runner.attempt import Job, PlannedCase
from holodeck.runner.plan import Plan, carried_over, suite_hash
from holodeck.runner.records import GAVE_A_SECRET
from holodeck.runner.suite import Suite
from holodeck.runs.entry import RunEntry
from holodeck.runs.files import files_folder
from holodeck.runs.format import EvalRun
from holodeck.runs.identity import digest
from holodeck.runs.metadata import SCORING_VERSION, EvalRunMetadata
from holodeck.runs.results import TestResult, TurnResult
from holodeck.runs.thinking import split_thinking


def variables_for_scoring(file: AgentFile) -> set[str]:
    """The agent's own model is not called, so its variables are needed only if it judges or embeds."""
    root, metrics = file.source.root, [metric for _, metric in file.agent.every_metric()]
    keys = ["name", "evaluations", "test_cases"]
    if any(getattr(metric, "metric", None) == "similarity" for metric in metrics):
        keys.append("embedding_provider" if file.agent.embedding_provider else "model")
    if any(metric.needs_judge and file.agent.judge_of(metric) is file.agent.written_model for metric in metrics):
        keys.append("model")
    written = json.dumps([root.get(key) for key in keys]) if file.unset else ""
    return {name for name in file.unset if f"${{{name}}}" in written}


def plan_rescore(suite: Suite, source_file: Path, source: EvalRun, runs: Sequence[RunEntry]) -> Plan:
    check_agent(suite.file)
    source_id = source_file.stem
    before, config = source.metadata, source.metadata.agent_config
    if source.report.agent_name != suite.file.agent.name:
        raise ConfigError(f"that is a run of {source.report.agent_name!r}, not of {suite.file.agent.name!r}.")
    if not before.complete:
        raise ConfigError(
            f"{source_id} is incomplete, so it cannot be rescored. "
            "Finish it with `holodeck test --resume`, or name another run."
        )
    schema = config.response_format if isinstance(config.response_format, dict) else None
    today = {case.id: case for case in suite.planned_cases(schema, can_be_priced=True)}
    tools = _known_tools(source)
    slots: list[Job | TestResult] = []
    rescored: dict[str, PlannedCase] = {}
    left: set[str] = set()
    scrubbed = 0
    for result in source.report.results:
        case = today.get(result.case_id)
        if not case or not _asks_the_same(case, result, suite):
            left.add(result.case_id)
            slots.append(carried_over(result, case, suite))
        elif result.broken_by == "agent" or any(turn.skipped for turn in result.turns or ()):
            slots.append(carried_over(result, case, suite))  # There is no whole answer to score.
        elif GAVE_A_SECRET in result.flags:  # A check on the secret, or against it, would now turn out otherwise.
            scrubbed += 1
            slots.append(carried_over(result, case, suite))
        else:
            rescored[case.id] = case
            replay = _Replay(result, tools, reports_calls=not config.target, scoring_version=before.scoring_version)
            slots.append(Job(case, result.repeat, replay, result))
    if not rescored:
        why = "its cases broke, gave away a secret, or ask something else today"
        raise ConfigError(f"no answer of that run can be rescored: {why}.")
    if scrubbed:
        suite.note(
            f"{scrubbed:,} of the answers were saved without a secret that they held, and keep their old scores."
        )
    if left:
        suite.note(f"{len(left):,} of the cases are gone or ask something else today, and keep their old scores.")
    for text in judge_notes(suite.file.agent):
        suite.note(text)
    ids = dict.fromkeys(result.case_id for result in source.report.results)
    kept = dict(zip(ids, config.test_cases or (), strict=False)) if len(ids) == len(config.test_cases or ()) else {}
    cases = [rescored[case].snapshot if case in rescored else kept[case] for case in ids if case in rescored or kept]
    # A shard cannot stand in for the run that it was merged into.
    rivals = [run for run in runs if run.is_shard or not before.shard]
    changes = {
        "created_at": before.created_at or source.report.timestamp,
        "rescored_from": source_id,
        # An earlier rescoring holds the same answers, which must count once.
        "supersedes": with_same_answers([*before.supersedes, source_id], rivals),
        "agent_config": config.model_copy(update={"evaluations": suite.snapshot.evaluations, "test_cases": cases}),
        "cli_args": suite.cli_args,
        "holodeck_version": __version__,
        "scoring_version": SCORING_VERSION,
        "label": suite.scrubber.scrub(suite.invocation.label) or before.label,
        "suite_hash": _suite_hash(before, [case for case in ids if case not in left], today),
    }
    # A subset answers only for the cases that were chosen.
    unrun = [case for case in today if case in left or (case not in ids and not before.subset)]
    return Plan(
        suite,
        suite.scrubber.scrub(before.model_copy(update=changes)),  # An older run may hold secrets.
        slots,
        recorded_in=[files_folder(source_file)],
        unrun_must_pass=[case for case in unrun if today[case].case.must_pass],
    )


def _suite_hash(before: EvalRunMetadata, answered: list[str], today: Mapping[str, PlannedCase]) -> str:
    """Such that shards merge only if they were scored alike."""
    shard, whole = before.shard, suite_hash(today.values())
    share = list(today)[shard.index - 1 :: shard.count] if shard else list(today)
    is_todays_share = answered == share and (not shard or shard.cases == len(today))
    return whole if is_todays_share else digest([before.suite_hash, whole])


def _known_tools(source: EvalRun) -> KnownTools:
    """A server's tools are known only as far as they were called, and which server a call went to is not kept."""
    config = source.metadata.agent_config
    declared = declared_tools(config)
    if config.target or declared is not None:
        return declared or {}
    homes = [OWN_SERVER, *(tool.name for tool in config.tools or () if tool.type == "mcp")]
    own = [tool.offered_name for tool in config.tools or () if tool.type != "mcp"]
    called = [call.name for result in source.report.results for call in result.tool_invocations if call.ran]
    return {name: [f"mcp__{home}__{name}" for home in homes] for name in (*own, *called)}


def _asks_the_same(case: PlannedCase, result: TestResult, suite: Suite) -> bool:
    files = [file.location for question in case.snapshot.questions for file in question.files or ()]
    originals = [file.get("original") or {} for file in result.processed_files]
    had = [original.get("path") or original.get("url") for original in originals]
    is_same_shape = len(case.case.questions) == len(result.steps) and had in ([], files)
    inputs = case.snapshot.full_input, suite.scrubber.text(case.case.full_input)  # Older runs have *** for a reference.
    return is_same_shape and result.test_input in inputs and case.snapshot.earlier_messages == result.earlier_messages


@dataclass
class _Replay:
    """Gives a saved attempt's answers again, turn by turn."""

    result: TestResult
    known_tools: KnownTools
    reports_calls: bool
    scoring_version: int
    turn: int = 0

    def start(self, _case: Case) -> "_Replay":
        return self

    async def ask(self, text: str, files: Sequence[Attachment], answer: Answer) -> None:  # noqa: ARG002
        result, tracker = self.result, answer.tracker
        step, is_last = result.steps[self.turn], self.turn == len(result.steps) - 1
        said = [message for message in result.conversation if message.turn == self.turn and message.role != "user"]
        for message in said:
            if message.tool_call is not None:
                answer.events.append(with_ran(result.tool_invocations[message.tool_call]))
            elif message.role == "thinking":
                answer.events.append(Thought(message.content or "", message.tag))
            else:
                answer.say(message.content or "")  # Older runs left the thinking in it.
        answer.text = split_thinking(step.answer or "").answer
        was_checked = step.tool_checks and self.scoring_version > 1  # Older runs checked a target that gave only text.
        answer.reports_calls = self.reports_calls or bool(was_checked or step.tool_invocations)
        answer.retrieved = [] if step.is_context_given else step.retrieval_context
        tool_ms = sum(call.duration_ms or 0 for call in step.tool_invocations)
        took_ms = step.execution_time_ms if isinstance(step, TurnResult) else result.answer_time_ms
        answer.tool_time_ms, tracker.time_ms = tool_ms, max(0, (took_ms or result.execution_time_ms) - tool_ms)
        tracker.usages.append(step.token_usage)
        tracker.costs.append(step.cost)
        tracker.is_cached = result.cached
        answer.flags = [flag for flag in result.flags if (flag.turn or 0) == self.turn and not flag.by_grader]
        if any(flag.name == LOOP_LIMIT_FLAG.name and flag.kind == LOOP_LIMIT_FLAG.kind for flag in answer.flags):
            answer.fault = next(iter(step.errors), LOOP_LIMIT_FLAG.message)  # A fault is a turn's first error.
        if is_last:
            tracker.tries = [each for each in result.tries if each.step != "judge"]
        self.turn += 1
