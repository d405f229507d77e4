"""Cases whose outcome differs although neither they nor the setup changed: flaky ones, and lasting changes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from holodeck.analysis.comparison import Comparison
from holodeck.analysis.series import by_setup, current, has_same_setup
from holodeck.analysis.statistics import ALPHA, final_streak_test, pass_k, runs_test
from holodeck.analysis.untraced import untraced
from holodeck.runs.entry import CaseKey, RunEntry, count_outcomes, verdict_sequences

HIGHEST_K = 100
SHORTEST_STREAK = 3
"""Fewer verdicts in a row have not lasted, however unlikely they are."""
_STREAK = re.compile("p+|f+")


@dataclass(frozen=True)
class Flips:
    """One form of a case, under one setup in which it went both ways."""

    key: CaseKey
    setup: Sequence[RunEntry]
    """Every run of that setup, oldest first."""
    verdicts: str
    """As `verdict_sequences` gives them."""

    @property
    def count(self) -> int:
        """How often the verdict changed from one attempt to the next."""
        return self.verdicts.count("pf") + self.verdicts.count("fp")

    @property
    def runs(self) -> list[RunEntry]:
        """The runs that the verdicts come from, oldest first."""
        return [run for run in self.setup if run.fresh_verdicts(self.key)]


@dataclass
class Flaky:
    """A case that both passed and failed under one setup. Its figures count only the setups in which it did."""

    case: str
    setups: list[Flips] = field(default_factory=list)

    @property
    def passed(self) -> int:
        """The number of attempts that passed."""
        return sum(flips.verdicts.count("p") for flips in self.setups)

    @property
    def attempts(self) -> int:
        """The number of attempts that passed or failed."""
        return sum(len(flips.verdicts) for flips in self.setups)

    @property
    def flips(self) -> int:
        """How often the verdict changed from one attempt to the next."""
        return sum(flips.count for flips in self.setups)

    @property
    def runs(self) -> list[RunEntry]:
        """The runs whose attempts are counted, oldest first."""
        runs = {run for flips in self.setups for run in flips.runs}
        return sorted(runs, key=lambda run: (run.created_at, run.id))


@dataclass(frozen=True)
class Streak:
    """A case whose verdict changed under one setup, and has stayed that way."""

    flips: Flips
    first_run: RunEntry
    """The run with which the last streak begins."""
    streak: int
    """The number of verdicts from that run on."""

    @property
    def case(self) -> str:
        """The case's id."""
        return self.flips.key[0]

    @property
    def passes_now(self) -> bool:
        """Whether the streak is one of passes."""
        return self.flips.verdicts.endswith("p")

    @property
    def attempts_before(self) -> int:
        """The number of verdicts before the streak."""
        return len(self.flips.verdicts) - self.streak

    @property
    def passed_before(self) -> int:
        """How many of those were passes."""
        return self.flips.verdicts[: self.attempts_before].count("p")

    def holds_in(self, run: RunEntry) -> bool:
        """Return whether a run tried the case during the streak, even if it broke there."""
        is_later = run.created_at >= self.first_run.created_at
        return is_later and run.has_case(self.flips.key) and run in self.flips.setup


@dataclass(frozen=True)
class Stability:
    """The cases that went both ways under one setup."""

    flaky: dict[str, Flaky]
    """By id, the most evenly split first."""
    lasting: list[Streak]
    """Those that have lasted for longer than chance explains, the newest first."""
    recent: list[Streak]
    """Those that are shorter, but are the case's only change."""

    def lasting_in(self, run: RunEntry) -> dict[str, Streak]:
        """Return, by case, the lasting changes that a run is part of."""
        return {change.case: change for change in self.lasting if change.holds_in(run)}

    def flaky_in(self, *runs: RunEntry) -> dict[str, Flaky]:
        """Return the cases that are flaky under the setup of any of these runs, each with only those setups."""
        setups = {flips.setup[-1] for flaky in self.flaky.values() for flips in flaky.setups}
        runs_of = {last: _alike(last, runs) for last in setups}
        found = {}
        for case, flaky in self.flaky.items():
            kept = [flips for flips in flaky.setups if any(run.has_case(flips.key) for run in runs_of[flips.setup[-1]])]
            if kept:
                found[case] = Flaky(case, kept)
        return found

    def labels(self, *runs: RunEntry) -> dict[str, str]:
        """Return, by case, what it is called in these runs, such as "flaky" or "lasting change"."""
        labels = dict.fromkeys(self.flaky_in(*runs), "flaky")
        for streak in self.recent:
            if any(map(streak.holds_in, runs)):
                labels[streak.case] = "newly passing" if streak.passes_now else "newly failing"
        lasting = [case for run in runs for case in self.lasting_in(run)]
        return labels | dict.fromkeys(lasting, "lasting change")

    def labels_across(self, comparison: Comparison) -> dict[str, str]:
        """Return the labels of the new side's last run. A case that is flaky on either side is called so."""
        flaky = self.flaky_in(*comparison.base.runs, *comparison.new.runs)
        return dict.fromkeys(flaky, "flaky") | self.labels(comparison.new.last)


def _alike(run: RunEntry, others: Sequence[RunEntry]) -> list[RunEntry]:
    return [other for other in others if other.setup_hash == run.setup_hash and has_same_setup(other, run)]


def _comparable_runs(runs: Sequence[RunEntry]) -> Iterator[list[RunEntry]]:
    """Yield the runs of each setup. Those from before HoloDeck could see its tool calls stand apart."""
    for alike in by_setup(runs):
        older = untraced(alike)
        if older:
            yield list(older)
            yield [run for run in alike if run not in older]
        else:
            yield alike


def stability(runs: Sequence[RunEntry]) -> Stability:
    """Tell the flaky cases from the lasting changes. Broken and cached attempts are no evidence of either."""
    flaky: dict[str, Flaky] = {}
    lasting = []
    recent: list[Streak] = []
    for alike in _comparable_runs(current(runs)):
        outcomes = count_outcomes(alike, cached=False)
        both_ways = [key for key, counts in outcomes.items() if counts.passed and counts.failed]
        for key, verdicts in verdict_sequences(alike, both_ways).items():
            flips = Flips(key, alike, verdicts)
            change = _lasting_change(flips)
            if change:
                lasting.append(change)
                continue
            if _follows_commits(key, alike):
                continue
            change = _only_change(flips)
            if change:
                recent.append(change)
            else:
                flaky.setdefault(key[0], Flaky(key[0])).setups.append(flips)
    ordered = sorted(flaky.values(), key=lambda each: (-min(each.passed, each.attempts - each.passed), each.case))
    lasting.sort(key=lambda change: change.first_run.created_at, reverse=True)
    return Stability({each.case: each for each in ordered}, lasting, recent)


def flaky_cases(runs: Sequence[RunEntry]) -> dict[str, Flaky]:
    """Return the flaky cases, the most evenly split first."""
    return stability(runs).flaky


def _lasting_change(flips: Flips) -> Streak | None:
    verdicts = flips.verdicts
    if not _has_lasted(verdicts, len(verdicts) - len(verdicts.rstrip(verdicts[-1]))):
        return None
    last = _last_streak(flips)
    if last and _has_lasted(verdicts, last.streak):
        return last
    return None


def _last_streak(flips: Flips) -> Streak | None:
    """Repeats within a run have no order, so the streak is cut back to the runs that went only its way."""
    passes_now = flips.verdicts.endswith("p")
    first_run = None
    streak = 0
    for run in reversed(flips.setup):
        of_run = run.fresh_verdicts(flips.key)
        if any(passed != passes_now for passed in of_run):
            break
        if of_run:
            first_run = run
            streak += len(of_run)
    if first_run is None:
        return None
    return Streak(flips, first_run, streak)


def _only_change(flips: Flips) -> Streak | None:
    """One turn between two runs is no flakiness: a service or a variable that no hash sees may have broken it."""
    last = _last_streak(flips) if flips.count == 1 else None
    if last and last.passed_before in (0, last.attempts_before):
        return last
    return None


def _has_lasted(verdicts: str, streak: int) -> bool:
    """Return whether the last streak is too long for chance, or all are, as when a case broke and was fixed."""
    if min(streak, len(verdicts) - streak) < SHORTEST_STREAK:
        return False
    if final_streak_test(streak, verdicts.count(verdicts[-1]), len(verdicts)) < ALPHA:
        return True
    if any(len(found[0]) < SHORTEST_STREAK for found in _STREAK.finditer(verdicts)):
        return False
    streaks = len(_STREAK.findall(verdicts))
    return runs_test(streaks, verdicts.count("p"), verdicts.count("f")) < ALPHA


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
    alike = next(setup for setup in _comparable_runs(runs) if setup[-1] is runs[-1])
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
