"""A run's attempts as plain data, with only what it takes to see why one failed."""

from collections.abc import Sequence
from typing import Any

from holodeck.analysis.case_history import Appearance, case_history
from holodeck.analysis.listing import failures_first
from holodeck.analysis.settled import with_retests
from holodeck.analysis.span_tree import SpanTree
from holodeck.api.attempt_lists import find_attempts
from holodeck.api.errors import NotFoundError
from holodeck.api.project import Project
from holodeck.api.trace_queries import outline_data, spans_data, trace_summary
from holodeck.api.why_queries import failure_data
from holodeck.config.problems import suggest
from holodeck.reports import formatting, retests
from holodeck.reports.search import Search
from holodeck.reports.stability import lasting_data
from holodeck.runs.entry import RunEntry
from holodeck.runs.reasons import reasons, scores_with_turns
from holodeck.runs.results import Message, MetricResult, Status, TestResult
from holodeck.tiles.scope import Data, about_run

_PER_PAGE = 50
_MOST_APPEARANCES = 10


def attempts_data(agent: Project, run_name: str, outcome: str, search: str, offset: int) -> Data:
    """Return a page of a run's attempts that have this outcome and match the search, failures first."""
    run = _with_its_retests(agent, run_name)
    reviews = agent.reviews.load(agent.history().runs)
    found = find_attempts(agent, run, Search(search), reviews.of(run))
    found = [attempt for attempt in found if _has_outcome(attempt.outcome, outcome)]
    end = offset + _PER_PAGE
    results = agent.excerpts(run).results(attempt.key for attempt in found[offset:end])
    findings = retests.sentences(run.confirmation)
    return {
        **about_run(run),
        "total": len(found),
        "next_offset": end if end < len(found) else None,
        "attempts": [_listed(result, findings.get(result.case_id)) for result in results],
    }


def case_data(agent: Project, run_name: str, case: str, repeat: int | None) -> Data:
    """Return one attempt in full, with the case's history and its last answer that passed."""
    run = _with_its_retests(agent, run_name)
    history = agent.history()
    result = _find_attempt(agent, run, case, repeat)
    past = case_history(case, run, history.runs)
    stability = agent.insights(history).stability
    lasting = stability.lasting_in(run).get(case)
    began_to_fail = None
    if past.began_to_fail:
        began_to_fail = about_run(past.began_to_fail.run)
    last_pass = None
    if past.last_pass and not result.passed:
        passing = agent.attempt(past.last_pass.run, case, "passed")
        last_pass = {**about_run(past.last_pass.run), "conversation": _conversation(passing)}
    return {
        **about_run(run),
        **_attempt_heading(result),
        "why": reasons(result),
        "failures": [failure_data(failure) for failure in result.failures],
        "retests": _retests_data(agent, run, case),
        "flaky": stability.labels(run).get(case) == "flaky",
        "lasting_change": lasting_data(lasting) if lasting else None,
        "conversation": _conversation(result),
        "trace": trace_summary(result, SpanTree(result)),
        "ground_truth": _ground_truth(result),
        "retrieved": [chunk for step in result.steps for chunk in step.retrieval_context],
        "expected_tools": [check.model_dump() for step in result.steps for check in step.tool_checks],
        "scores": [_score_data(score) for score in scores_with_turns(result)],
        "flags": [flag.model_dump(include={"name", "kind", "message"}) for flag in result.flags],
        "began_to_fail": began_to_fail,
        "last_pass": last_pass,
        "pass_elsewhere": _pass_elsewhere(past.pass_elsewhere),
        "history": [_appearance_data(each) for each in past.appearances[::-1][:_MOST_APPEARANCES]],
    }


def trace_data(
    agent: Project, run_name: str, case: str, repeat: int | None, within: str | None, offset: int, *, with_minor: bool
) -> Data:
    """Return a page of the outline of one attempt's trace."""
    run = _with_its_retests(agent, run_name)
    result = _find_attempt(agent, run, case, repeat)
    return {**about_run(run), **_attempt_heading(result), **outline_data(result, within, offset, with_minor=with_minor)}


def chosen_spans_data(agent: Project, run_name: str, case: str, repeat: int | None, ids: Sequence[str]) -> Data:
    """Return some spans of one attempt's trace in full."""
    run = _with_its_retests(agent, run_name)
    result = _find_attempt(agent, run, case, repeat)
    return {**about_run(run), **_attempt_heading(result), **spans_data(result, ids)}


def _with_its_retests(agent: Project, run_name: str) -> RunEntry:
    return with_retests(agent.stored_side(run_name), None, agent.history().runs).last


def _listed(result: TestResult, finding: str | None) -> Data:
    listed = {**_attempt_heading(result), "why": formatting.one_line("; ".join(reasons(result)), 300) or None}
    if finding:
        listed["retests"] = finding
    return listed


def _retests_data(agent: Project, run: RunEntry, case: str) -> Data | None:
    finding = retests.finding_of(run.confirmation, case)
    if not (run.confirmation and finding):
        return None
    attempts = [
        {"setup": retest.setup, "outcome": retest.result.status, "answer": retest.result.deciding_step.answer}
        for _, retest in retests.by_case(agent.excerpts(run).outline()).get(case, ())
    ]
    return {
        "baseline": run.confirmation.baseline,
        **retests.finding_data(finding, run.confirmation),
        "attempts": attempts,
    }


def _has_outcome(status: Status, outcome: str) -> bool:
    if outcome == "not passed":
        return status in ("failed", "broken")
    return outcome in ("all", status)


def _find_attempt(agent: Project, run: RunEntry, case: str, repeat: int | None) -> TestResult:
    of_case = agent.excerpts(run).results_of(case)
    wanted = [result for result in of_case if repeat in (None, result.repeat)]
    if wanted:
        return failures_first(wanted)[0]
    if of_case:
        advice = f"It has no repeat {repeat}."
    else:
        names = list(dict.fromkeys(name for name, _ in run.roster))
        advice = suggest(case, names)
    raise NotFoundError(f"the run {run.id} has no such attempt. {advice}")


def _ground_truth(result: TestResult) -> Any:
    if result.turns:
        return [turn.ground_truth for turn in result.turns]
    return result.ground_truth


def _score_data(score: MetricResult) -> Data:
    return {
        "name": score.metric_name,
        "score": score.score,
        "verdict": formatting.score_status(score),
        "why": formatting.score_note(score),
    }


def _attempt_heading(result: TestResult) -> Data:
    heading: Data = {"case": result.case_id, "repeat": result.repeat, "outcome": result.status}
    if result.known_failure:
        heading["known_failure"] = True
    return heading


def _appearance_data(seen: Appearance) -> Data:
    counts = seen.counts
    return {**about_run(seen.run), "passed": counts.passed, "failed": counts.failed, "broken": counts.broken}


def _pass_elsewhere(seen: Appearance | None) -> Data | None:
    if seen is None:
        return None
    return {**about_run(seen.run), "params": seen.run.params}


def _conversation(result: TestResult) -> list[dict[str, Any]]:
    def entry(message: Message) -> dict[str, Any]:
        call = result.call_at(message.tool_call)
        if call is None:
            return {"role": message.role, "content": message.content}
        shown = {"name", "args", "result", "error", "written_args", "written_result"}
        return {"role": "tool", **call.model_dump(mode="json", include=shown)}

    return [entry(message) for message in result.conversation]
