"""Cases whose outcome differs although neither they nor the setup changed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from holodeck.analysis.series import by_setup, current
from holodeck.analysis.statistics import pass_k
from holodeck.runs.entry import CaseKey, RunEntry, count_outcomes

HIGHEST_K = 100


@dataclass
class Flaky:
    """A case that both passed and failed under one setup."""

    case: str
    passed: int = 0
    attempts: int = 0
    """Both count only the setups under which it went both ways."""


def flaky_cases(runs: Sequence[RunEntry]) -> dict[str, Flaky]:
    """Return the flaky cases, the most evenly split first. Broken and cached attempts are no evidence."""
    found: dict[str, Flaky] = {}
    for alike in by_setup(current(runs)):
        for key, counts in count_outcomes(alike, cached=False).items():
            if counts.passed and counts.failed and not _follows_commits(key, alike):
                flaky = found.setdefault(key[0], Flaky(key[0]))
                flaky.passed += counts.passed
                flaky.attempts += counts.verdicts
    ordered = sorted(found.values(), key=lambda flaky: (-min(flaky.passed, flaky.attempts - flaky.passed), flaky.case))
    return {flaky.case: flaky for flaky in ordered}


def _follows_commits(key: CaseKey, runs: Sequence[RunEntry]) -> bool:
    """Return whether commits explain a case's changes of verdict, since a commit may change what no hash sees.

    So it seems, if each commit went one way and no verdict stands alone between two of the other kind.
    """
    by_commit: dict[str | None, bool] = {}
    last = second_last = None
    for run in runs:
        for passed in run.fresh_verdicts(key):
            if by_commit.setdefault(run.git_commit, passed) != passed:
                return False
            if passed == second_last and passed != last:
                return False
            second_last = last
            last = passed
    return None not in by_commit


def pass_k_of_latest(runs: Sequence[RunEntry]) -> dict[int, float]:
    """Return the chance that a case passes k times in a row, for each k up to the usual number of attempts."""
    runs = current(runs)
    if not runs:
        return {}
    alike = next(setup for setup in by_setup(runs) if setup[-1] is runs[-1])
    last_full = max((index for index, run in enumerate(alike) if run.is_full), default=0)
    # Today's cases: those of the last full run, as any later run edited them.
    hashes = {case: case_hash for run in alike[last_full:] for case, case_hash in run.roster}
    cases = [
        counts
        for (case, case_hash), counts in count_outcomes(alike, cached=False).items()
        if hashes.get(case) == case_hash and counts.verdicts
    ]
    frequency = Counter(counts.verdicts for counts in cases)
    usual = max(frequency, key=lambda attempts: (frequency[attempts], attempts), default=0)
    return {
        k: fmean(pass_k(counts.passed, counts.verdicts, k) for counts in cases if counts.verdicts >= k)
        for k in range(1, min(usual, HIGHEST_K) + 1)
    }
