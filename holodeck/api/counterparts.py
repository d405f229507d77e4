"""Find a passing attempt at the same case, to set a failing one beside."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from holodeck.analysis.case_history import CaseHistory
from holodeck.analysis.divergence import Divergence, closest_divergence
from holodeck.api.project import Project
from holodeck.reports import retests
from holodeck.runs.entry import RunEntry
from holodeck.runs.results import TestResult
from holodeck.runs.store import UnreadableRunError


class Counterpart(NamedTuple):
    """A passing attempt, with where it is."""

    run: RunEntry
    result: TestResult
    retest: str | None = None
    """Its name, if it is one of the run's retests."""
    divergence: Divergence | None = None
    """None if the two attempts have no tool calls to align."""


def passing_counterpart(
    agent: Project, run: RunEntry, failing: TestResult, history: CaseHistory | None = None
) -> Counterpart | None:
    """Return the passing attempt that is most like one that failed or crashed.

    It is a repeat in the same run, or else a retest, or else from the nearest run of the history that has a pass.
    """
    if failing.outcome != "failed" and not failing.traceback:
        return None
    with suppress(UnreadableRunError):
        for candidates in _candidates(agent, run, failing.case_id, history):
            if candidates:
                return _closest(candidates, failing)
    return None


def _candidates(agent: Project, run: RunEntry, case: str, history: CaseHistory | None) -> Iterator[list[Counterpart]]:
    yield _passes(agent, run, case)
    named = retests.by_case(agent.excerpts(run).outline()).get(case, ())
    yield [Counterpart(run, retest.result, name) for name, retest in named if retest.result.status == "passed"]
    if history:
        nearest = history.last_pass or next((each for each in history.appearances if each.counts.passed), None)
        if nearest:
            yield _passes(agent, nearest.run, case)


def _passes(agent: Project, run: RunEntry, case: str) -> list[Counterpart]:
    return [Counterpart(run, result) for result in agent.excerpts(run).results_of(case) if result.status == "passed"]


def _closest(candidates: list[Counterpart], failing: TestResult) -> Counterpart:
    divergence = closest_divergence([each.result for each in candidates], failing)
    if divergence is None:
        return candidates[0]
    return next(each for each in candidates if each.result is divergence.passing)._replace(divergence=divergence)
