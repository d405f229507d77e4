"""An agent's cases as separate tests, for the pytest plugin."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import click
import portalocker
from pydantic import BaseModel

from holodeck.api.blocking import run_to_end
from holodeck.api.evaluate import redacting_errors, run_session
from holodeck.api.options import RunOptions
from holodeck.api.results import EvalResult, idle_sentence
from holodeck.api.session import EvaluateSession
from holodeck.config.document import display_path
from holodeck.config.loader import load_agent
from holodeck.config.settings import Settings
from holodeck.errors import ConfigError
from holodeck.reports import formatting, gates, terminal
from holodeck.runner.suite import Invocation, Suite
from holodeck.runs.reasons import reasons
from holodeck.runs.results import TestResult


class CaseOutcome(BaseModel):
    """How one case went, over all its repeats."""

    status: Literal["passed", "failed", "broken", "unchecked", "not run", "known failure"]
    reasons: str = ""


class CaseOutcomes(BaseModel):
    """How one run went."""

    cases: dict[int, CaseOutcome]
    """By the case's place in the agent's list."""
    run_file: str | None = None
    problem: str | None = None
    """What is wrong with the run as a whole."""


def case_names(agent: Path) -> list[tuple[str, list[str]]]:
    """Return each case's name, with its tags and section. Raises ConfigError, also for an agent with no cases."""
    with redacting_errors(agent.parent):
        suite = Suite(load_agent(agent), Settings(), Invocation(str(agent)), says_notes=False)
    cases = suite.snapshot.test_cases
    if not cases:
        raise ConfigError(f"{display_path(agent)} has no 'test_cases'.")
    ids = suite.case_ids([str(position) for position in range(len(cases))])
    keywords = [[*case.tags, *filter(None, [case.section])] for case in cases]
    return list(zip(_test_names(ids), keywords, strict=True))


def _test_names(case_ids: Sequence[str]) -> list[str]:
    """pytest takes "::" for the end of a name and brackets for its parameters, and `--lf` would lose such a test."""
    names: dict[str, None] = {}
    for case_id in case_ids:
        name = formatting.visible(case_id).replace("::", ": :").replace("[", "(").replace("]", ")")
        while name in names:
            name += "_"
        names[name] = None
    return list(names)


def run_cases(agent: Path, positions: tuple[int, ...], max_failures: int | None) -> CaseOutcomes:
    """Run these cases as one run, beginning them in this order. A mistake in the agent breaks each of them."""
    options = RunOptions(positions=positions, max_failures=max_failures)
    try:
        with redacting_errors(agent.parent):
            session = EvaluateSession(partial(load_agent, agent), options, display_path(agent))
            (result,) = run_to_end(run_session(session))
    except ConfigError as error:
        return CaseOutcomes(cases=dict.fromkeys(positions, CaseOutcome(status="broken", reasons=str(error))))
    return _outcomes(result, sorted(positions))


def run_cases_once(agent: Path, positions: tuple[int, ...], max_failures: int | None, folder: Path) -> CaseOutcomes:
    """Do as `run_cases` does, in the first of several processes that share this folder. The others wait for it."""
    name = hashlib.sha256(bytes(agent)).hexdigest()[:16]
    with (folder / f"holodeck-{name}.json").open("a+b") as file:
        portalocker.lock(file, portalocker.LOCK_EX)
        file.seek(0)
        written = file.read()
        if written.strip():
            return CaseOutcomes.model_validate_json(written)
        if written:  # Running them again would pay for them twice.
            died = CaseOutcome(status="broken", reasons="The worker that ran the cases died.")
            return CaseOutcomes(cases=dict.fromkeys(positions, died))
        file.write(b"\n")
        file.flush()
        outcomes = run_cases(agent, positions, max_failures)
        file.write(outcomes.model_dump_json().encode())
        return outcomes


def _outcomes(result: EvalResult, positions: Sequence[int]) -> CaseOutcomes:
    attempts: dict[str, list[TestResult]] = {}
    for attempt in result.run.report.results:
        attempts.setdefault(attempt.case_id, []).append(attempt)
    ids = result.run.metadata.planned or list(attempts)
    cases = {position: _outcome(attempts.get(case, []), result) for position, case in zip(positions, ids, strict=True)}
    problems = [idle_sentence(name, reason) for name, reason in result.verdict.idle_evaluations.items()]
    problems += result.write_problems()
    return CaseOutcomes(
        cases=cases, run_file=result.path and display_path(result.path), problem="\n".join(problems) or None
    )


def _outcome(attempts: Sequence[TestResult], result: EvalResult) -> CaseOutcome:
    statuses = {attempt.status for attempt in attempts}
    if statuses & {"failed", "broken"}:
        lines = click.unstyle("\n".join(terminal.failures(attempts, everything=True))).strip().splitlines()
        # pytest's short summary shows the first line.
        first = next(attempt for attempt in attempts if not attempt.passed)
        why = [formatting.one_line("; ".join(reasons(first)), 200), *lines]
        if result.stop.mistake and first.broken_by_setup:
            why.append(result.stop.mistake)
        if "broken" in statuses:
            return CaseOutcome(status="broken", reasons="\n".join(why))
        if first.known_failure:
            return CaseOutcome(status="known failure", reasons=why[0])
        return CaseOutcome(status="failed", reasons="\n".join(why))
    if len(attempts) < result.run.metadata.repeat:
        if result.stop.mistake:
            return CaseOutcome(status="broken", reasons=f"It was not run. {result.stop.mistake}")
        return CaseOutcome(status="not run", reasons=f"not run, because {result.stop.reason}")
    if "unchecked" in statuses:
        return CaseOutcome(status="unchecked", reasons="nothing checked its answer")
    if attempts[0].known_failure:
        return CaseOutcome(status="passed", reasons=gates.now_passing_sentence([attempts[0].case_id]))
    return CaseOutcome(status="passed")
