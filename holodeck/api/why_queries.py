"""A run's causes of failure as plain data, for HTTP and MCP."""

from holodeck.analysis.diagnosis import Diagnosis
from holodeck.analysis.failure_groups import FailureGroup
from holodeck.analysis.sides import run_side
from holodeck.api.errors import NotFoundError
from holodeck.api.project import Project
from holodeck.api.why import last_made
from holodeck.reports import causes
from holodeck.runs.causes import failure_behind
from holodeck.runs.results import Failure
from holodeck.tiles.scope import Data, about_run

_PER_PAGE = 50


def why_data(agent: Project, run_name: str | None, base_name: str | None) -> Data:
    """Return a run's groups and patterns. Each example has the span to look at."""
    diagnosis = _diagnosis(agent, run_name, base_name)
    data = causes.full_data(diagnosis)
    keys = [(group.example.case, group.example.repeat) for group in diagnosis.groups]
    examples = agent.excerpts(diagnosis.run).results(keys) if keys else []
    for group, example, written in zip(diagnosis.groups, examples, data["groups"], strict=True):
        failure = failure_behind(group.key, example)
        written["example"]["span"] = failure and failure.span
    for departure, written in zip(diagnosis.departures, data["differences"], strict=True):
        written["example"]["span"] = departure.span
    return {**about_run(diagnosis.run), "summary": causes.headline(diagnosis), **data}


def group_data(agent: Project, run_name: str | None, key: str, offset: int) -> Data:
    """Return a page of the attempts behind a group or a pattern."""
    diagnosis = _diagnosis(agent, run_name, None)
    found = diagnosis.find(key)
    if found is None:
        raise NotFoundError(f"the run {diagnosis.run.id} has no group or pattern with the key {key!r}.")
    end = offset + _PER_PAGE
    listed = []
    for result in agent.excerpts(diagnosis.run).results(found.attempts[offset:end]):
        failure = failure_behind(key, result) if isinstance(found, FailureGroup) else None
        heading = {"case": result.case_id, "repeat": result.repeat, "outcome": result.status}
        listed.append({**heading, "failure": failure_data(failure) if failure else None})
    return {
        **about_run(diagnosis.run),
        "key": key,
        "title": found.title,
        "total": len(found.attempts),
        "next_offset": end if end < len(found.attempts) else None,
        "attempts": listed,
    }


def failure_data(failure: Failure) -> Data:
    """Return the fields that a failure has, with its turn counted from 1."""
    return failure.model_copy(update={"turn": failure.turn_number}).model_dump(exclude_none=True)


def _diagnosis(agent: Project, run_name: str | None, base_name: str | None) -> Diagnosis:
    side = agent.stored_side(run_name or "latest")
    if not run_name:
        side = run_side(last_made(agent, side.last))
    return agent.why(side.last, agent.stored_side(base_name, side) if base_name else None)
