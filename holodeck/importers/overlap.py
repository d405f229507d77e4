"""Which conversations of a log were imported before from another file, as when two exports overlap."""

from collections.abc import Callable, Sequence

from holodeck.runs.entry import RunEntry
from holodeck.runs.format import EvalRun
from holodeck.runs.identity import digest
from holodeck.runs.metadata import parse_timestamp
from holodeck.runs.results import TestResult

_ONLY_A_DAY = "T00:00:00+"


class NothingNewError(Exception):
    """Every conversation of the file is in an earlier run."""

    def __init__(self, run: RunEntry) -> None:
        self.run = run


def imported_before(
    results: Sequence[TestResult], earlier: Sequence[RunEntry], read: Callable[[RunEntry], EvalRun]
) -> set[int]:
    """Return the positions of the results that an earlier run has. Raises NothingNewError if that is all of them.

    It takes a time of day to tell the same conversation from another one that went the same way.
    """
    timed = {at: each for at, each in enumerate(results) if each.timestamp and _ONLY_A_DAY not in each.timestamp}
    if not timed:
        return set()
    start = min(parse_timestamp(result.timestamp) for result in timed.values())
    hashes = {result.case_hash for result in timed.values()}
    known: dict[str, RunEntry] = {}
    for run in earlier:
        if run.created_at >= start and any(case_hash in hashes for _, case_hash in run.roster):
            known |= {_key(result): run for result in read(run).report.results}
    if not known:
        return set()
    found = {at: known[key] for at, result in timed.items() if (key := _key(result)) in known}
    if len(found) == len(results):
        raise NothingNewError(found[len(results) - 1])
    return set(found)


def _key(result: TestResult) -> str:
    said = [message.content for message in result.conversation]
    calls = [(call.name, call.args) for call in result.tool_invocations]
    return digest([result.timestamp, result.case_hash, result.status, result.facts, said, calls])
