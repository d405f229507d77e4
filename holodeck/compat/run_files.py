"""Derive what an older run file left out or got wrong. Most of it is for those of holodeck-ai 0.7.1."""

import functools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import pydantic_core

from holodeck.config.schema.agent import Agent
from holodeck.config.schema.cases import ExpectedTool
from holodeck.config.schema.evaluations import GRADED_BY_DEGREE, LIMITS, RUBRICS
from holodeck.redaction.masker import Masker
from holodeck.redaction.scrubber import Scrubber, Secret
from holodeck.runs import identity
from holodeck.runs.metadata import EvalRunMetadata, params_of
from holodeck.runs.results import (
    BrokenBy,
    Message,
    ResultHead,
    ScoreHead,
    TestResult,
    ToolCheck,
    ToolInvocation,
    TurnResult,
)
from holodeck.runs.results import describe_expectation as describe

_MISSED_TOOL = re.compile(r"(\[turn \d+\] )?expected ")
_NEVER_RAN = re.compile(
    r"the call was cut off|there is no tool named|the arguments (must be|nest)|"
    r"TypeError: \S+\(\) (missing \d+ required|got an unexpected keyword)"
)


class _Snapshot(NamedTuple):
    agent: Agent
    secrets: frozenset[str | Secret]
    case_hashes: list[str]


def derive_heads(results: Sequence[ResultHead], metadata: EvalRunMetadata, ended: str) -> Scrubber:
    """Fill in outcomes, ids and hashes, and mask the metadata. Returns the scrubber for the file's secrets."""
    snapshot = _masked(metadata.agent_config.model_dump_json())
    masker = Masker()
    arguments = masker.arguments(metadata.cli_args)
    scrubber = Scrubber(snapshot.secrets | masker.found)
    metadata.agent_config = snapshot.agent
    metadata.cli_args = scrubber.scrub(arguments)
    metadata.prompt_version = prompt = scrubber.scrub(metadata.prompt_version)
    metadata.created_at = ended
    metadata.prompt_text = snapshot.agent.instructions.inline if snapshot.agent.instructions else None
    metadata.params = params_of(snapshot.agent, prompt)
    metadata.setup_hash = identity.setup_hash(snapshot.agent, prompt.body_hash, metadata.params, {})
    metadata.subset = any(re.match(r"--limit\b|-n\d*$", argument) for argument in arguments)

    hashes = snapshot.case_hashes
    if len(hashes) != len(results):
        hashes = [_hash_of(result) for result in results]
    names = [(result.test_name and scrubber.text(result.test_name)) for result in results]
    inputs = [scrubber.text(result.test_input) for result in results]
    ids = identity.case_ids(list(zip(names, inputs, hashes, strict=True)))
    for result, case_id, case_hash in zip(results, ids, hashes, strict=True):
        result.case_id = case_id
        result.case_hash = case_hash
        _derive_outcome(result)
        for holder in (result, *(result.turns or ())):
            holder.errors = [scrubber.text(error) for error in holder.errors]
        if snapshot.secrets or masker.found:
            _redact_answer(result, scrubber)
    return scrubber


def holds_secrets(content: bytes) -> bool:
    """Return whether a valid run file is one of 0.7.1 with secrets, which are redacted only as it is read."""
    if re.match(rb'\{\s*"schema_version":\s*[1-9]', content):  # So begins each file of ours, which need not be parsed.
        return False
    document = pydantic_core.from_json(content)
    if document.get("schema_version"):
        return False
    metadata = EvalRunMetadata.model_validate(document["metadata"], extra="ignore")
    masker = Masker()
    masker.arguments(metadata.cli_args)
    return bool(masker.found or _masked(metadata.agent_config.model_dump_json()).secrets)


def _redact_answer(result: ResultHead, scrubber: Scrubber) -> None:
    """The index hashes the answer, and must get what it would from the whole file, which is redacted."""
    result.test_input = scrubber.text(result.test_input)
    result.agent_response = scrubber.scrub(result.agent_response)
    for turn in result.turns or ():
        turn.input = scrubber.text(turn.input)
        turn.response = scrubber.scrub(turn.response)
    for holder in (result, *(result.turns or ())):
        holder.metric_results = scrubber.scrub(holder.metric_results)
    result.tool_invocations = scrubber.scrub(result.tool_invocations)
    result.retrieval_context = scrubber.scrub(result.retrieval_context)


def derive_details(results: Sequence[TestResult]) -> None:
    """Fill in the transcripts and tool checks that 0.7.1 did not store, and drop the text of attachments."""
    for result in results:
        for file in result.processed_files:
            file["markdown_content"] = None
        calls = iter(range(len(result.tool_invocations)))
        for turn, step in enumerate(result.steps):
            step.tool_checks = _tool_checks(step)
            if isinstance(step, TurnResult) and step.skipped:
                continue
            result.conversation.append(Message(role="user", content=step.question, turn=turn))
            for _, call in zip(step.tool_invocations, calls, strict=False):
                result.conversation.append(Message(role="tool", tool_call=call, turn=turn))
            if step.answer is not None:
                result.conversation.append(Message(role="assistant", content=step.answer, turn=turn))


def mark_unchecked(results: Sequence[ResultHead], metadata: EvalRunMetadata) -> None:
    """Mark the attempts that passed only on limits, in a run of the first scoring version.

    That version took a limit on time or cost for a check of the answer.
    """
    agent = metadata.agent_config
    if metadata.scoring_version > 1 or agent.response_format is not None:
        return
    limits = {metric.label for _, metric in agent.every_metric() if getattr(metric, "metric", None) in LIMITS}
    if not limits:
        return
    for result in results:
        checks = {
            metric.metric_name for metric in result.metric_results if metric.can_fail and metric.score is not None
        }
        result.unchecked |= result.passed and result.tools_matched is None and checks <= limits


def mark_broken_turns(results: Sequence[TestResult], schema_version: int) -> None:
    """Set `broken_by` on the turns of files that kept it only for the whole attempt."""
    for result in results:
        turns = result.turns or ()
        if not result.broken_by or any(turn.broken_by for turn in turns):
            continue
        for turn in turns:
            if not turn.skipped:
                turn.broken_by = _what_broke(turn, schema_version)


def _what_broke(turn: TurnResult, schema_version: int) -> BrokenBy | None:
    if schema_version == 0:
        has_crashed = not all(map(_MISSED_TOOL.match, turn.errors))
        has_no_verdict = any(map(_broke_in_0_7_1, turn.metric_results))
    else:
        has_crashed = any(error.startswith(("Agent invocation", "File error:")) for error in turn.errors)
        has_no_verdict = any(error.startswith("Evaluation error:") for error in turn.errors)
        has_no_verdict |= any(metric.error for metric in turn.metric_results)
    if has_crashed:
        return "agent"
    if has_no_verdict:
        return "evaluation"
    return None


def _broke_in_0_7_1(metric: ScoreHead) -> bool:
    """These two err only on an answer that they cannot read, which is the model's doing."""
    return bool(metric.error) and metric.metric_name not in ("equality", "numeric")


def mark_baseline(metadata: EvalRunMetadata) -> None:
    """Set `had_baseline` for a file of 1.0, where only the command's arguments show it."""
    if "had_baseline" not in metadata.model_fields_set:
        metadata.had_baseline = any(argument.startswith("--baseline") for argument in metadata.cli_args)


def with_ran(call: ToolInvocation) -> ToolInvocation:
    """Return the call with `ran` set. Runs from before that was stored say only in its error that it was refused."""
    if _NEVER_RAN.match(call.error or ""):
        return call.model_copy(update={"ran": False})
    return call


@functools.lru_cache(maxsize=8)
def _masked(config_json: str) -> _Snapshot:
    """Cached, since the runs of a history mostly share one configuration."""
    masker = Masker()
    original = Agent.model_validate_json(config_json, extra="allow")
    masked = masker.agent(original)
    agent = Scrubber(masker.found).scrub(masked)
    return _Snapshot(agent, frozenset(masker.found), identity.case_hashes(original, {}))


def _hash_of(result: ResultHead) -> str:
    """For a file whose snapshot lacks the cases. Checks are left out: a broken attempt does not list them."""
    expected = result.expected_tools and [describe(entry) for entry in result.expected_tools]
    return identity.digest([result.test_input, result.ground_truth, expected])


def _derive_outcome(result: ResultHead) -> None:
    evaluation_broke = False
    for holder in (result, *(result.turns or ())):
        for metric in holder.metric_results:
            if not metric.threshold and metric.metric_name in GRADED_BY_DEGREE:
                metric.can_fail = False
            if metric.error or (metric.score is not None and not math.isfinite(metric.score)):
                metric.error = metric.error or "the score is not a number"
                metric.score = None
                metric.passed = None
                evaluation_broke |= _broke_in_0_7_1(metric)
    if any(metric.kind in ("geval", "rag") or metric.metric_name in RUBRICS for metric in result.metric_results):
        result.judge_cost = None
    if result.passed:
        result.outcome = "passed"
        result.unchecked = not result.expected_tools and not any(metric.can_fail for metric in result.metric_results)
        result.unchecked &= not (result.turns and result.tools_matched)
    elif not all(map(_MISSED_TOOL.match, result.errors)):
        result.outcome = "broken"
        result.broken_by = "agent"
    elif evaluation_broke:
        result.outcome = "broken"
        result.broken_by = "evaluation"


def _tool_checks(step: TestResult | TurnResult) -> list[ToolCheck]:
    """0.7.1 kept one verdict for all expectations, and an error text for each map that was missed."""
    if step.tools_matched is None:
        return []
    checks = []
    for entry in step.expected_tools or ():
        reason = _why_unmet(entry, step)
        checks.append(ToolCheck(expected=describe(entry), met=reason is None, reason=reason))
    return checks


def _why_unmet(entry: str | ExpectedTool, step: TestResult | TurnResult) -> str | None:
    if isinstance(entry, str):
        if any(entry in name for name in step.tool_calls):
            return None
        return "it was not called"
    for error in step.errors:
        if _is_about(error, entry):
            return error.partition("): ")[2] or error
    return None


def _is_about(error: str, entry: ExpectedTool) -> bool:
    named = error.partition("): ")[0]
    return named.startswith(f"expected {entry.name}(") and all(
        f"{name}={value if isinstance(value, str) else ''}" in named for name, value in (entry.args or {}).items()
    )
