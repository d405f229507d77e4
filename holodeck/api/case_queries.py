"""A run's attempts as plain data, with only what it takes to see why one failed."""

from typing import Any

from holodeck.analysis.case_history import Appearance, case_history
from holodeck.analysis.listing import find_attempts
from holodeck.api.errors import NotFoundError
from holodeck.api.project import Project
from holodeck.api.queries import named_run
from holodeck.config.problems import suggest
from holodeck.reports import formatting
from holodeck.runs.results import Message, TestResult
from holodeck.tiles.scope import Data, about_run

_PER_PAGE = 50
_MOST_APPEARANCES = 10


def attempts_data(agent: Project, run_name: str, outcome: str, search: str, offset: int) -> Data:
    run = named_run(agent, run_name)
    found = find_attempts(agent.whole_run(run).report.results, None, search)
    found = [r for r in found if outcome in ("all", r.status) or (outcome == "not passed" and not r.passed)]
    end = offset + _PER_PAGE
    return {
        **about_run(run),
        "total": len(found),
        "next_offset": end if end < len(found) else None,
        "attempts": [
            {**_named(result), "why": formatting.one_line("; ".join(formatting.reasons(result)), 300) or None}
            for result in found[offset:end]
        ],
    }


def case_data(agent: Project, run_name: str, case: str, repeat: int | None) -> Data:
    run, history = named_run(agent, run_name), agent.history()
    results = agent.whole_run(run).report.results
    attempts = find_attempts([r for r in results if r.case_id == case and repeat in (None, r.repeat)], None, "")
    if not attempts:
        names = list(dict.fromkeys(result.case_id for result in results))
        advice = f"It has no repeat {repeat}." if case in names else suggest(case, names)
        raise NotFoundError(f"the run {run.id} has no such attempt. {advice}")
    result, past = attempts[0], case_history(case, run, history.runs)
    last_pass = None
    if past.last_pass and not result.passed:
        passing = agent.attempt(past.last_pass.run, case, "passed")
        last_pass = {**about_run(past.last_pass.run), "conversation": _conversation(passing)}
    return {
        **about_run(run),
        **_named(result),
        "why": formatting.reasons(result),
        "flaky": case in agent.insights(history).flaky,
        "conversation": _conversation(result),
        "ground_truth": [step.ground_truth for step in result.turns] if result.turns else result.ground_truth,
        "retrieved": [chunk for step in result.steps for chunk in step.retrieval_context],
        "expected_tools": [check.model_dump() for step in result.steps for check in step.tool_checks],
        "scores": [
            {
                "name": m.metric_name,
                "score": m.score,
                "verdict": formatting.score_status(m),
                "why": formatting.score_note(m),
            }
            for m in result.metric_results
        ],
        "flags": [flag.model_dump(include={"name", "kind", "message"}) for flag in result.flags],
        "began_to_fail": past.began_to_fail and about_run(past.began_to_fail.run),
        "last_pass": last_pass,
        "history": [_counted(each) for each in past.appearances[::-1][:_MOST_APPEARANCES]],
    }


def _named(result: TestResult) -> Data:
    return {"case": result.case_id, "repeat": result.repeat, "outcome": result.status}


def _counted(seen: Appearance) -> Data:
    counts = seen.counts
    return {**about_run(seen.run), "passed": counts.passed, "failed": counts.failed, "broken": counts.broken}


def _conversation(result: TestResult) -> list[dict[str, Any]]:
    calls = result.tool_invocations

    def entry(message: Message) -> dict[str, Any]:
        if message.tool_call is None or message.tool_call not in range(len(calls)):
            return {"role": message.role, "content": message.content}
        return {
            "role": "tool",
            **calls[message.tool_call].model_dump(mode="json", include={"name", "args", "result", "error"}),
        }

    return [entry(message) for message in result.conversation]
