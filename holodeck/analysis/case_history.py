"""One case across runs."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from holodeck.analysis.branches import lineage
from holodeck.analysis.series import current
from holodeck.runs.entry import RunEntry, count_outcomes
from holodeck.runs.tally import Counts


class Appearance(NamedTuple):
    """How a case went in one run."""

    run: RunEntry
    counts: Counts
    case_hash: str


@dataclass(frozen=True)
class CaseHistory:
    """A case's runs in one series, and where it stopped passing."""

    appearances: list[Appearance]
    """Oldest first."""
    began_to_fail: Appearance | None
    """The first of the runs without a pass that lead up to the chosen one, if the case passed before them."""
    last_pass: Appearance | None
    """The last one before the chosen run."""
    pass_elsewhere: Appearance | None = None
    """The latest pass in another series, for a case that has never passed in this one."""


def appearances(case: str, runs: Iterable[RunEntry]) -> list[Appearance]:
    """Return how a case went in each of the runs that has it."""
    by_roster: dict[Hashable, tuple[list[int], str]] = {}
    found = []
    for run in runs:
        key = run.roster_key
        if key not in by_roster:
            by_roster[key] = _locate(case, run)
        positions, case_hash = by_roster[key]
        if positions:
            found.append(Appearance(run, run.counts_at(positions), case_hash))
    return found


def _locate(case: str, run: RunEntry) -> tuple[list[int], str]:
    """Return the positions of a case's attempts in the roster, and its hash."""
    roster = run.roster
    positions = [position for position, (name, _) in enumerate(roster) if name == case]
    if not positions:
        return [], ""
    _, case_hash = roster[positions[0]]
    return positions, case_hash


def case_history(case: str, run: RunEntry, runs: Sequence[RunEntry]) -> CaseHistory:
    """Return a case's history within the run's series. What another model or branch did is no part of it."""
    standing = set(current(runs))
    every = appearances(case, (other for other in lineage(run, runs) if other is run or other in standing))
    seen = [each for each in every if each.run.series == run.series]
    now = next(index for index, each in enumerate(seen) if each.run is run)
    passes = [index for index in range(now) if seen[index].counts.passed]
    if not passes:
        elsewhere = None
        if seen[now].counts.failed and not any(each.counts.passed for each in seen):
            same_form = [each for each in every if each.case_hash == seen[now].case_hash]
            elsewhere = next((each for each in reversed(same_form) if each.counts.passed), None)
        return CaseHistory(seen, None, None, elsewhere)
    began_to_fail = None
    if not seen[now].counts.passed:
        since_last_pass = seen[passes[-1] + 1 : now + 1]
        began_to_fail = next((each for each in since_last_pass if each.counts.failed), None)
    return CaseHistory(seen, began_to_fail, seen[passes[-1]])


def not_passing(runs: Sequence[RunEntry]) -> set[str]:
    """Return the cases that did not pass the last time that each was run."""
    settled: set[str] = set()
    failing: set[str] = set()
    seen: set[Hashable] = set()
    for run in reversed(current(runs)):
        if run.roster_key not in seen:
            seen.add(run.roster_key)
            attempts = zip(run.roster, run.statuses, strict=True)
            failing |= {case for (case, _), status in attempts if status in ("failed", "broken")} - settled
            settled |= {case for case, _ in run.roster}
    return failing


def grid(runs: Sequence[RunEntry]) -> list[tuple[str, list[Counts | None]]]:
    """Return a row for each case, with a cell for each run.

    First come the cases whose runs differ, then those that never pass, then the rest.
    """
    columns = [{case: counts for (case, _), counts in count_outcomes([run], cached=True).items()} for run in runs]
    cases = dict.fromkeys(case for column in reversed(columns) for case in column)
    rows = [(case, [column.get(case) for column in columns]) for case in cases]

    def rank(row: tuple[str, list[Counts | None]]) -> int:
        shares = {counts.share for counts in row[1] if counts and counts.verdicts}
        if len(shares) > 1:
            return 0
        if shares != {1}:
            return 1
        return 2

    return sorted(rows, key=rank)
