"""Cases whose outcome differs although neither they nor the setup changed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from holodeck.analysis.pooling import pool
from holodeck.analysis.series import by_setup, current
from holodeck.analysis.statistics import pass_k
from holodeck.runs.entry import CaseKey, RunEntry

HIGHEST_K = 100


@dataclass
class Flaky:
    case: str
    passed: int = 0
    attempts: int = 0
    """Both count only the setups under which it went both ways."""


def flaky_cases(runs: Sequence[RunEntry]) -> dict[str, Flaky]:
    """The most evenly split first. Broken and cached attempts are no evidence."""
    found: dict[str, Flaky] = {}
    for alike in by_setup(current(runs)):
        mixed = {key: counts for key, counts in pool(alike, cached=False).items() if counts.passed and counts.failed}
        for key, counts in mixed.items():
            if not _follows_commits(key, alike):
                flaky = found.setdefault(key[0], Flaky(key[0]))
                flaky.passed += counts.passed
                flaky.attempts += counts.verdicts
    ordered = sorted(found.values(), key=lambda flaky: (-min(flaky.passed, flaky.attempts - flaky.passed), flaky.case))
    return {flaky.case: flaky for flaky in ordered}


def _follows_commits(key: CaseKey, runs: Sequence[RunEntry]) -> bool:
    """A commit may change what no hash sees. So it seems, if each commit went one way and no outcome stands alone."""
    by_commit: dict[str | None, str] = {}
    recent = ""
    for run in runs:
        for letter in (run.outcomes[at] for at in run.positions.get(key, ())):
            if letter in "pf":
                recent = recent[-2:] + letter
                if by_commit.setdefault(run.git_commit, letter) != letter or recent in ("pfp", "fpf"):
                    return False
    return None not in by_commit


def pass_k_of_latest(runs: Sequence[RunEntry]) -> dict[int, float]:
    """The chance that a case passes k times in a row, for each k up to the usual number of attempts."""
    if not (runs := current(runs)):
        return {}
    alike = next(setup for setup in by_setup(runs) if setup[-1] is runs[-1])
    full = [index for index, run in enumerate(alike) if run.is_full]
    # Today's cases: those of the last full run, as any later run edited them.
    hashes = {case: case_hash for run in alike[full[-1] if full else 0 :] for case, case_hash in run.roster}
    cases = [
        c for (case, case_hash), c in pool(alike, cached=False).items() if hashes.get(case) == case_hash and c.verdicts
    ]
    usual = max(Counter(counts.verdicts for counts in cases).items(), key=lambda item: item[::-1], default=(0, 0))[0]
    return {
        k: fmean(pass_k(counts.passed, counts.verdicts, k) for counts in cases if counts.verdicts >= k)
        for k in range(1, min(usual, HIGHEST_K) + 1)
    }
