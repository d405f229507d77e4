"""From a run to its entry in the index."""

import hashlib
from collections.abc import Sequence
from typing import Any

import pydantic_core

from holodeck.config.schema.agent import Agent
from holodeck.runs.causes import encode_causes
from holodeck.runs.entry import AttemptEntry, RunEntry, encode_outcomes
from holodeck.runs.format import EvalRun, RunHead, tally_of
from holodeck.runs.identity import with_grader_revision
from holodeck.runs.metadata import parse_timestamp
from holodeck.runs.reasons import reasons
from holodeck.runs.results import CUT_SHORT, ResultHead, ScoreHead
from holodeck.runs.tally import counted_scores
from holodeck.runs.thinking import split_thinking

_NOT_THE_SETUP = {"test_cases", "instructions", "dashboard", "review", "presets", "share"}
_MOST_CHARACTERS = 300


def entry_of(run_id: str, run: RunHead | EvalRun) -> RunEntry:
    """Return a run as the index holds it."""
    metadata = run.metadata
    results = run.report.results
    config = metadata.agent_config.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_THE_SETUP)
    takes_vars = vars_reach_agent(metadata.agent_config)
    revisions = metadata.grader_revisions
    hashes = [with_grader_revision(result.case_hash, revisions.get(result.case_hash)) for result in results]
    hashed = list(zip(results, hashes, strict=True))
    scored_with_thinking = []
    if metadata.scoring_version == 1:
        scored_with_thinking = [result.case_id for result in results if _has_thinking(result)]
        for metric in config.get("evaluations", {}).get("metrics", ()):
            metric.pop("accept_thousands_separators", None)  # The default of that time, which nobody had set.
    has_target = metadata.agent_config.target is not None
    has_tool_calls = any(result.tool_calls for result in results)
    untraced_cases = []
    if has_target and not (metadata.could_trace or has_tool_calls):
        untraced_cases = [result.case_id for result in results if _may_check_calls(result)]
    return RunEntry(
        id=run_id,
        agent_name=run.report.agent_name,
        created_at=parse_timestamp(metadata.created_at or run.report.timestamp),
        prompt_version=metadata.prompt_version.version,
        prompt_hash=metadata.prompt_version.body_hash[:16],
        prompt_tags=metadata.prompt_version.tags,
        model=metadata.params.get("model", ""),
        params=metadata.params,
        facts=metadata.facts,
        units=_units(results),
        label=metadata.label,
        started_by=metadata.started_by,
        setup_hash=metadata.setup_hash,
        complete=metadata.complete,
        subset=metadata.subset,
        supersedes=metadata.supersedes,
        wall_time_ms=metadata.wall_time_ms,
        rescored_from=metadata.rescored_from,
        tally=tally_of(run.report),
        encoded_outcomes=encode_outcomes((result.status, result.cached) for result in results),
        is_shard=metadata.shard is not None,
        had_baseline=metadata.had_baseline,
        given_params=metadata.given_params,
        passed_gate=metadata.passed_gate,
        baseline_runs=metadata.baseline_runs,
        let_through=metadata.let_through,
        confirmation=metadata.confirmation,
        known_failures=list({result.case_id: None for result in results if result.known_failure}),
        scoring_version=metadata.scoring_version,
        scored_with_thinking=scored_with_thinking,
        could_trace=metadata.could_trace or not has_target,
        has_tool_calls=has_tool_calls,
        turns_with_context=_turns_with_context(results, could_trace=metadata.could_trace) if has_target else {},
        untraced_cases=untraced_cases,
        git_commit=metadata.git_commit,
        git_branch=metadata.git_branch,
        git_default_branch=metadata.git_default_branch,
        git_dirty=metadata.git_dirty,
        git_ancestors=metadata.git_ancestors,
        git_merge_base=metadata.git_merge_base,
        git_forked_at=parse_timestamp(metadata.git_forked_at) if metadata.git_forked_at else None,
        pull_request=metadata.pull_request,
        ci_url=metadata.ci_url,
        files_read=metadata.agent_data,
        grader_data=metadata.grader_data,
        grader_revisions=sorted(set(revisions.values())),
        regraded_runs=metadata.regraded_runs,
        roster_json=pydantic_core.to_json([(result.case_id, case_hash) for result, case_hash in hashed]),
        setup_json=pydantic_core.to_json([metadata.prompt_text, config]),
        attempts_json=pydantic_core.to_json([_attempt_fields(*each, takes_vars=takes_vars) for each in hashed]),
        causes_json=encode_causes(results, is_target=has_target),
    )


def _turns_with_context(results: Sequence[ResultHead], *, could_trace: bool) -> dict[str, int]:
    counts: dict[str, int] = {}
    for result in results:
        turns = sum(bool(step.retrieval_context) for step in result.steps)
        scores = (score for step in result.steps for score in step.metric_results)
        if (could_trace and turns) or (not could_trace and any(map(_may_read_context, scores))):
            counts[result.case_id] = max(turns, counts.get(result.case_id, 0))
    return counts


def _may_read_context(score: ScoreHead) -> bool:
    """A judge that needs context and has none gives no score."""
    return score.kind in ("rag", "code") or (score.score is None and not score.error)


def _may_check_calls(result: ResultHead) -> bool:
    expects_tools = any(each.expected_tools is not None for each in (result, *result.steps))
    return expects_tools or any(score.kind == "code" for score in result.metric_results)


def attempt_of(result: ResultHead, *, takes_vars: bool = False) -> AttemptEntry:
    """Return an attempt as the index holds it. Its `answer_hash` is the index's only with the run's `takes_vars`."""
    return AttemptEntry._make(_attempt_fields(result, result.case_hash, takes_vars=takes_vars))


def _attempt_fields(result: ResultHead, case_hash: str, *, takes_vars: bool) -> tuple[Any, ...]:
    """Return the values of an AttemptEntry, in their order. A plain tuple is quicker to build and to encode."""
    model_time_ms = tokens_in = tokens_out = cost = None
    if not result.cached:
        model_time_ms = result.model_time_ms
        cost = result.cost
        if result.token_usage:
            tokens_in = result.token_usage.prompt_tokens
            tokens_out = result.token_usage.completion_tokens
    metrics: dict[str, list[float]] = {}
    for metric in result.metrics:
        metrics.setdefault(metric.name, []).append(metric.value)
    failed, message = _failures(result)
    has_answer = result.broken_by not in CUT_SHORT
    flags = [(flag.name, flag.kind, flag.message and flag.message[:_MOST_CHARACTERS]) for flag in result.flags]
    outputs = [(output.name, output.kind) for output in result.outputs]
    tries = [(each.error[:_MOST_CHARACTERS], each.duration_ms, each.metrics) for each in result.tries]
    return (
        result.case_id,
        case_hash,
        result.repeat,
        result.status,
        counted_scores(result),
        result.time_ms,
        model_time_ms,
        tokens_in,
        tokens_out,
        cost,
        len(result.tool_calls),
        result.section,
        result.tags,
        result.cached,
        has_answer,
        failed,
        [metric.metric_name for metric in result.metric_results if metric.passed is None],
        message,
        metrics,
        flags,
        outputs,
        tries,
        _answer_hash(result, takes_vars=takes_vars),
        result.first_token_ms,
    )


def vars_reach_agent(agent: Agent) -> bool:
    """Whether a case's vars can reach the agent other than through its input."""
    can_reach_it = agent.target or (agent.instructions and agent.instructions.template)
    return bool(can_reach_it) and any(case.vars for case in agent.test_cases or ())


def _answer_hash(result: ResultHead, *, takes_vars: bool) -> str:
    replies = [step.answer for step in result.steps]
    calls = [(call.name, call.args, call.result) for call in result.tool_invocations]
    outputs = [(output.name, output.text, output.file) for output in result.outputs]
    unseen = result.case_hash if result.processed_files or takes_vars else None  # Only it covers files and vars.
    question = [result.case_id, result.test_input, result.ground_truth, result.history, unseen]
    answer = [question, replies, result.tool_calls, calls, result.retrieval_context, outputs]
    return hashlib.sha256(pydantic_core.to_json(answer, serialize_unknown=True)).hexdigest()[:16]


def _failures(result: ResultHead) -> tuple[list[str], str | None]:
    """Return the evaluations that said no, and the start of why the attempt did not pass."""
    if result.passed:
        return [], None
    failed = [metric.metric_name for metric in result.metric_results if metric.passed is False and not metric.error]
    return failed, "; ".join(reasons(result, brief=True))[:_MOST_CHARACTERS] or None


def _has_thinking(result: ResultHead) -> bool:
    return any(split_thinking(step.answer or "").tag for step in result.steps)


def _units(results: Sequence[ResultHead]) -> dict[str, str | None]:
    """Return the unit of each recorded metric. A try that broke keeps its values without one."""
    of_tries = {name: None for result in results for each in result.tries for name in each.metrics}
    return of_tries | {metric.name: metric.unit for result in results for metric in result.metrics}
