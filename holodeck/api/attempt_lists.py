"""A run's attempts as a list to page through. Only a search reads the run's file."""

from collections.abc import Mapping, Sequence

from holodeck.analysis.listing import FAILURES_FIRST
from holodeck.api.project import Project
from holodeck.reports.search import Search
from holodeck.runs.entry import AttemptEntry, RunEntry
from holodeck.runs.reviews import AttemptKey, Review


def find_attempts(
    agent: Project, run: RunEntry, search: Search, reviews: Mapping[AttemptKey, Sequence[Review]]
) -> list[AttemptEntry]:
    """Return the attempts that match, failures first and otherwise in file order. Raises UnreadableRunError."""
    attempts = run.attempts
    if search.text:
        found = search.find(agent.cached_run(run).report.results, None, reviews)
        keys = {(result.case_id, result.repeat) for result in found}
        attempts = [attempt for attempt in attempts if attempt.key in keys]
    return sorted(attempts, key=lambda attempt: FAILURES_FIRST.index(attempt.outcome))
