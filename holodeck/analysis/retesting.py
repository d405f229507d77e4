"""Which changed cases to retest next, on which setup, and when the evidence has settled each."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from holodeck.analysis.availability import TRIES_WHEN_BROKEN, Availability
from holodeck.analysis.change_model import Observed, belief
from holodeck.analysis.comparison import Comparison
from holodeck.analysis.flakiness import SHORTEST_STREAK
from holodeck.analysis.series import current, has_same_setup
from holodeck.runs.entry import CaseKey, RunEntry, verdict_sequences
from holodeck.runs.results import Status
from holodeck.runs.retests import Conclusion, Direction, Finding, Setup, Verdicts
from holodeck.runs.tally import Counts

_FEWEST_ALLOWED = 60
_SURE = 0.94
_SURE_TOGETHER = 0.92
_LIKELY = 0.8
_UNLIKELY = 0.2
"""These four were set by `python -m benchmarks power`, to keep false alarms under 5%."""
_FEWEST_FAILURES = 4
_FEWEST_OLD = 2
_ENOUGH_WITHOUT_NOISE = 20
"""So many retests settle it, if no case has been seen to go both ways before."""
_LUCK = 0.09
"""A case that is the suite's only flaky one is then confirmed in under 5% of runs, whatever its chance of passing."""
_SHARE_FOR_ONE_CASE = 0.8
"""Of all the attempts allowed. A case that fails every one of so many has regressed, however noisy the others are."""
_FEW_SUSPECTS = 4
"""With no more than these, it is cheap to go on with a case that has passed again, until its rates can be compared."""
_MOST_AFTER_A_PASS = 20
"""Retests of the new setup. More would only measure the case's rate better."""
_PASSES_OF_A_ONE_OFF = 10
_LIKE_RATE = 0.5
"""The old setup fails at a like rate if it does so at least this share as often as the new one."""
_PASSES_OF_A_TAKEOVER = 5
_RUNS_OF_HISTORY = 20
_ONE_FAULT = re.compile(f"p*f{{{SHORTEST_STREAK},}}(p*)")


class Trial(NamedTuple):
    """A retest that is still to be made."""

    case: str
    setup: Setup


@dataclass
class _Suspect:
    """A case that changed. A fixed one has its verdicts mirrored, so that it looks like one that regressed."""

    case: str
    direction: Direction
    before: Verdicts
    since: Verdicts
    """Under the new setup, up to the last time that it went as it used to. It may have broken after that."""
    now: Verdicts
    """From then on, with the run and its retests."""
    old: Verdicts = field(default_factory=Verdicts)
    retests: int = 0
    broken: int = 0
    old_broken: int = 0
    conclusion: Conclusion | None = None
    """Once it needs no more retests."""

    @property
    def observed(self) -> Observed:
        return Observed(self.before.plus(self.since), self.old, self.now)

    @property
    def has_use_for_old(self) -> bool:
        """Not if the old setup breaks, as a retired model does, or now fails as well."""
        if self.old_broken >= TRIES_WHEN_BROKEN:
            return False
        return self.old.passed > 0 or self.old.failed < _FEWEST_OLD or self.now.passed > 0

    @property
    def is_a_one_off(self) -> bool:
        """Whether it failed once, and then passed many times."""
        return self.now.failed == 1 and self.now.passed >= _PASSES_OF_A_ONE_OFF

    @property
    def has_turned(self) -> bool:
        """Whether it went one way under the old setup, and passed there too often to have had its present rate."""
        if _goes_both_ways(self.observed.before) or _goes_both_ways(self.old):
            return False
        if self.old.failed:
            return not self.now.passed
        return (self.now.passed / self.now.total) ** (self.observed.before.passed + self.old.passed) <= _LUCK

    def fails_like(self, other: Verdicts) -> bool:
        """Whether these verdicts of the old setup have failures too, at a like rate."""
        return other.failed > 0 and other.failed / other.total >= _LIKE_RATE * self.now.failed / self.now.total


def changed_cases(comparison: Comparison, direction: Direction = "regressed") -> list[str]:
    """Return the compared cases that fail more often than they did or, for `fixed`, less often.

    A case that newly failed in the baseline, and that its gate let through, is not taken for a known failure.
    """
    if direction == "fixed":
        return [case for (case, _), (then, now) in comparison.pairs.items() if now.share > then.share]
    watched = _still_watched(comparison)
    return [
        case
        for (case, _), (then, now) in comparison.pairs.items()
        if now.share < then.share or (case in watched and not now.passed)
    ]


class Investigation:
    """Ask for `next_trials`, `add` the outcome of each, and repeat until there are none."""

    def __init__(self, comparison: Comparison, history: Sequence[RunEntry], directions: Collection[Direction]) -> None:
        cases = len(dict(comparison.new.last.roster))
        self.most_attempts = max(_FEWEST_ALLOWED, 2 * cases)
        self._most_of_a_case = round(_SHARE_FOR_ONE_CASE * self.most_attempts)
        self.has_old_setup = False
        """Whether the baseline's setup can be retested too."""
        self.old_may_be_new = False
        """Whether the target may answer the old setup's retests with an agent that it built for the new one."""
        self.old_setup = Availability()
        self._is_drop = False
        self._asked = 0
        self._suspects: dict[str, _Suspect] = {}
        self._before_old: list[_Suspect] = []
        self._others: dict[Direction, list[Observed]] = {}
        changed = {case: direction for direction in directions for case in changed_cases(comparison, direction)}
        if changed:
            self._gather(comparison, history, changed)

    @property
    def cases(self) -> list[str]:
        """The cases that changed."""
        return list(self._suspects)

    @property
    def is_drop(self) -> bool:
        """Whether the regressed cases together show that something broke."""
        return self._is_drop and any(each.conclusion in (None, "confirmed") for each in self._of("regressed"))

    @property
    def seems_taken_over(self) -> bool:
        """Whether the cases that only failed until the old setup first answered have only passed since."""
        pairs = [(each.now, self._suspects[each.case].now) for each in self._before_old if not each.now.passed]
        has_failed_since = any(now.failed > then.failed for then, now in pairs)
        return not has_failed_since and sum(now.passed for _, now in pairs) >= _PASSES_OF_A_TAKEOVER

    def go_on_without_old(self) -> None:
        """Forget every retest from the old setup's first on, and ask for no more of those."""
        self._suspects = {each.case: each for each in self._before_old}
        self._before_old = []
        self.has_old_setup = False

    def next_trials(self) -> list[Trial]:
        """Settle what can be settled, and return the next round of retests, which may be made side by side."""
        self.settle()
        trials = self._trials("regressed") or self._trials("fixed")  # Fixes get the attempts that are left.
        trials = trials[: self.most_attempts - self._asked]
        self._asked += len(trials)
        return trials

    def add(self, trial: Trial, status: Status) -> None:
        """Count a retest."""
        suspect = self._suspects[trial.case]
        verdict = _oriented(Verdicts(int(status == "passed"), int(status == "failed")), suspect.direction)
        if trial.setup == "old":
            self._before_old = self._before_old or [replace(each) for each in self._suspects.values()]
            suspect.old = suspect.old.plus(verdict)
            suspect.old_broken += not verdict.total
            self.old_setup.add(has_verdict=bool(verdict.total))
        else:
            suspect.now = suspect.now.plus(verdict)
            suspect.retests += verdict.total
            suspect.broken += not verdict.total

    def settle(self) -> None:
        """Conclude on each case for which the evidence so far is enough."""
        for direction, others in self._others.items():
            suspects = self._of(direction)
            chances = belief([*others, *(suspect.observed for suspect in suspects)])
            if direction == "regressed":
                has_retests = any(suspect.retests for suspect in suspects)
                self._is_drop = (has_retests and chances.in_any >= _SURE_TOGETHER) or self._only_fail(suspects)
            retests = sum(suspect.retests for suspect in suspects)
            is_certain = retests >= _ENOUGH_WITHOUT_NOISE and _is_steady(suspects, others)
            for suspect in suspects:
                chance = 1 if is_certain else chances.in_each[suspect.observed]
                suspect.conclusion = suspect.conclusion or self._conclusion(suspect, chance)

    def findings(self) -> list[Finding]:
        """Return what is known of each case that changed."""
        return [
            Finding(
                case_id=each.case,
                direction=each.direction,
                conclusion=each.conclusion or "undecided",
                before=_oriented(each.before, each.direction),
                old=_oriented(each.old, each.direction),
                new=_oriented(each.now, each.direction),
                broken=each.broken,
                is_set_aside=each.conclusion == "undecided",
            )
            for each in self._suspects.values()
        ]

    def _of(self, direction: Direction) -> list[_Suspect]:
        return [suspect for suspect in self._suspects.values() if suspect.direction == direction]

    def _only_fail(self, suspects: Sequence[_Suspect]) -> bool:
        """Cases that share the attempts are held to what one would be, whatever their history."""
        has_enough = sum(suspect.retests for suspect in suspects) >= self._most_of_a_case
        return has_enough and not any(suspect.now.passed for suspect in suspects)

    def _trials(self, direction: Direction) -> list[Trial]:
        return [trial for suspect in self._of(direction) for trial in self._trials_of(suspect)]

    def _conclusion(self, suspect: _Suspect, chance_it_broke: float) -> Conclusion | None:
        if suspect.retests >= self._most_of_a_case and not suspect.now.passed:
            return "confirmed"
        lacks_old = self._can_use_old(suspect) and suspect.old.total < _FEWEST_OLD
        if chance_it_broke >= _SURE and suspect.now.failed >= _FEWEST_FAILURES and not lacks_old:
            return "confirmed"
        if suspect.now.passed and chance_it_broke < _UNLIKELY:
            return self._conclusion_if_unlikely(suspect)
        if suspect.now.passed and suspect.retests >= _MOST_AFTER_A_PASS and chance_it_broke < _LIKELY:
            return "undecided"
        return None

    def _conclusion_if_unlikely(self, suspect: _Suspect) -> Conclusion | None:
        """The noise of other cases is a reason to stop retesting this one, but only its own makes it noise."""
        has_many = len(self._of(suspect.direction)) > _FEW_SUSPECTS
        if suspect.now.passed < 2 and not has_many:
            return None
        of_old = suspect.before.plus(suspect.old)
        if suspect.is_a_one_off or suspect.fails_like(suspect.before if self.old_may_be_new else of_old):
            return "noise"
        if has_many or suspect.fails_like(of_old) or suspect.retests >= _MOST_AFTER_A_PASS:
            return "undecided"
        if suspect.now.failed > 1 and not self._can_use_old(suspect):  # No further retest could make it noise.
            return "undecided"
        return None

    def _can_use_old(self, suspect: _Suspect) -> bool:
        return self.has_old_setup and suspect.has_use_for_old and not self.old_setup.is_retired

    def _trials_of(self, suspect: _Suspect) -> Iterator[Trial]:
        """Most noise soon shows on the new setup, so the old one waits for that. Rounds then grow."""
        if suspect.conclusion or suspect.broken >= TRIES_WHEN_BROKEN or suspect.retests >= self._most_of_a_case:
            return
        uses_old = self._can_use_old(suspect) and suspect.retests > 0 and suspect.now.failed > 1
        for _ in range(min(max(1, suspect.retests // 3), self._most_of_a_case - suspect.retests)):
            yield Trial(suspect.case, "new")
            if uses_old:
                yield Trial(suspect.case, "old")

    def _gather(self, comparison: Comparison, history: Sequence[RunEntry], changed: Mapping[str, Direction]) -> None:
        """A case that could not have changed in a direction says only how its old setup goes."""
        earlier = _letters_in(_runs_before(comparison, history), comparison.pairs)
        later = _letters_in(_runs_since(comparison, history), comparison.pairs)
        watched = _still_watched(comparison)
        self._others = {direction: [] for direction in changed.values()}
        for key, (then, now) in comparison.pairs.items():
            case = key[0]
            in_baseline = watched.get(case, _verdicts(then))
            before = in_baseline.plus(_since_last_fix(earlier.get(key, ""), passes_now=not in_baseline.failed))
            since = later.get(key, "")
            for direction, others in self._others.items():
                was = _oriented(before, direction)
                is_now = _oriented(_verdicts(now), direction)
                settled = since.rstrip("f" if direction == "regressed" else "p")
                if changed.get(case) == direction:
                    is_now = is_now.plus(Verdicts(failed=len(since) - len(settled)))
                    meanwhile = _oriented(_counted(settled), direction)
                    self._suspects[case] = _Suspect(case, direction, was, meanwhile, is_now)
                elif _oriented(_verdicts(then), direction).passed:
                    others.append(Observed(was, new=is_now.plus(_oriented(_counted(since), direction))))
                else:
                    others.append(Observed(was))


def _is_steady(suspects: Sequence[_Suspect], others: Sequence[Observed]) -> bool:
    """Whether every case has always gone one way, until the suspects turned."""
    if any(_goes_both_ways(case.before.plus(case.new)) for case in others):
        return False
    return all(suspect.has_turned for suspect in suspects)


def _goes_both_ways(verdicts: Verdicts) -> bool:
    return bool(verdicts.passed and verdicts.failed)


def _verdicts(counts: Counts) -> Verdicts:
    return Verdicts(counts.passed, counts.failed)


def _oriented(verdicts: Verdicts, direction: Direction) -> Verdicts:
    return verdicts.mirrored() if direction == "fixed" else verdicts


def _still_watched(comparison: Comparison) -> dict[str, Verdicts]:
    """With how each went when it last passed."""
    confirmation = comparison.base.last.confirmation
    watched = dict.fromkeys(comparison.base.last.let_through, Verdicts(1, 1))
    for finding in confirmation.findings if confirmation else ():
        if finding.direction == "regressed" and finding.conclusion != "confirmed":
            watched[finding.case_id] = finding.new if finding.new.passed else finding.before
    return watched


def _runs_before(comparison: Comparison, history: Sequence[RunEntry]) -> list[RunEntry]:
    base = comparison.base.last
    first = comparison.base.runs[0].created_at
    earlier = [run for run in current(history) if run.created_at < first and run.passed_gate is not False]
    return [run for run in earlier if has_same_setup(run, base)]


def _runs_since(comparison: Comparison, history: Sequence[RunEntry]) -> list[RunEntry]:
    """Where the hashes show no change, as behind a URL, nothing says which runs had the new setup."""
    base = comparison.base.last
    new = comparison.new.last
    if has_same_setup(base, new):
        return []
    first = comparison.new.runs[0].created_at
    return [run for run in current(history) if base.created_at < run.created_at < first and has_same_setup(run, new)]


def _letters_in(runs: Sequence[RunEntry], keys: Collection[CaseKey]) -> dict[CaseKey, str]:
    return verdict_sequences(runs[-_RUNS_OF_HISTORY:], keys)


def _since_last_fix(letters: str, *, passes_now: bool) -> Verdicts:
    """If all its failures are one streak that has ended, that was a fault, and says nothing of the case's noise."""
    fault = _ONE_FAULT.fullmatch(letters)
    if fault and passes_now:
        return _counted(fault[1])
    return _counted(letters)


def _counted(letters: str) -> Verdicts:
    return Verdicts(letters.count("p"), letters.count("f"))
