"""One case across runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from holodeck.analysis.pooling import Counts, pool
from holodeck.analysis.series import current
from holodeck.runs.entry import RunEntry


class Appearance(NamedTuple):
    run: RunEntry
    counts: Counts
    case_hash: str


@dataclass(frozen=True)
class CaseHistory:
    appearances: list[Appearance]
    """Oldest first."""
    began_to_fail: Appearance | None
    """The first of the runs without a pass that lead up to the chosen one, if the case passed before them."""
    last_pass: Appearance | None
    """The last one before the chosen run."""


def appearances(case: str, runs: Iterable[RunEntry]) -> list[Appearance]:
    positions: dict[bytes, list[int]] = {}
    found = []
    for run in runs:
        if run.roster_json not in positions:
            positions[run.roster_json] = [at for at, (name, _) in enumerate(run.roster) if name == case]
        if places := positions[run.roster_json]:
            letters = [run.outcomes[at].lower() for at in places]
            found.append(Appearance(run, Counts(*map(letters.count, "pfbu")), run.roster[places[0]][1]))
    return found


def case_history(case: str, run: RunEntry, runs: Sequence[RunEntry]) -> CaseHistory:
    """Within the run's series or, where the case never passed in it before, within all runs."""
    standing = set(current(runs))
    every = appearances(case, (other for other in runs if other is run or other in standing))
    for seen in ([each for each in every if each.run.series == run.series], every):
        now = next(index for index, each in enumerate(seen) if each.run is run)
        passes = [index for index in range(now) if seen[index].counts.passed]
        if passes:
            since = [each for each in seen[passes[-1] + 1 : now + 1] if each.counts.failed]
            return CaseHistory(seen, since[0] if since and not seen[now].counts.passed else None, seen[passes[-1]])
    return CaseHistory(every, None, None)


def not_passing(runs: Sequence[RunEntry]) -> set[str]:
    """The cases that did not pass the last time that each was run."""
    settled: set[str] = set()
    failing: set[str] = set()
    seen: set[bytes] = set()
    for run in reversed(current(runs)):
        if run.roster_json not in seen:
            seen.add(run.roster_json)
            pairs = zip(run.roster, run.outcomes.lower(), strict=True)
            failing |= {case for (case, _), letter in pairs if letter in "fb"} - settled
            settled |= {case for case, _ in run.roster}
    return failing


def grid(runs: Sequence[RunEntry]) -> list[tuple[str, list[Counts | None]]]:
    """Cases down and runs across: first those that differ, then those that never pass, then the rest."""
    columns = [{case: counts for (case, _), counts in pool([run], cached=True).items()} for run in runs]
    cases = dict.fromkeys(case for column in reversed(columns) for case in column)
    rows = [(case, [column.get(case) for column in columns]) for case in cases]

    def rank(row: tuple[str, list[Counts | None]]) -> int:
        shares = {counts.share for counts in row[1] if counts and counts.verdicts}
        return 0 if len(shares) > 1 else 2 if shares == {1} else 1

    return sorted(rows, key=rank)
