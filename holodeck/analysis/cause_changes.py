"""Which causes of failure are new, grew, shrank or are gone, between the two sides of a comparison."""

from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Literal

from holodeck.analysis.comparison import Comparison
from holodeck.analysis.sides import Side
from holodeck.runs.causes import Cause
from holodeck.runs.entry import CaseKey

Trend = Literal["new", "grew", "same", "shrank", "gone"]
_TIE = 1e-9


@dataclass(frozen=True)
class CauseChange:
    """One cause on both sides, over the cases that they have in the same form."""

    key: str
    kind: str
    title: str
    trend: Trend
    before: int
    now: int
    """The attempts with this cause."""
    attempts_before: int
    attempts_now: int
    """The attempts that could have had it."""
    difference: float
    """The change in cases, where a case counts by the share of its attempts that have the cause."""
    new_cases: list[str]
    """The cases that have it now, and did not before."""


@dataclass
class _Counted:
    """A side's attempts by case."""

    attempts: Counter[CaseKey] = field(default_factory=Counter)
    verdicts: Counter[CaseKey] = field(default_factory=Counter)
    causes: dict[str, Cause] = field(default_factory=dict)
    having: dict[str, Counter[CaseKey]] = field(default_factory=dict)


def cause_changes(comparison: Comparison) -> list[CauseChange]:
    """Return each cause that the compared cases have on either side, those that grew most first.

    A case that was added or edited is left out, since what its checks find is no change in the agent.
    """
    base = _counted(comparison.base, {old: case for case, old in comparison.renamed.items()})
    new = _counted(comparison.new, {})
    _follow_moved_crashes(base, new)
    # A gate pairs a case that broke in the base with an earlier verdict, whose causes are not known here.
    judged = {key for key in comparison.pairs if key in base.verdicts}
    broken = {key for key in new.attempts if key in base.attempts and comparison.not_compared.get(key[0]) == "broken"}
    broken.update(key for key in comparison.pairs if key in base.attempts)
    # A cause that leaves no verdict can meet any attempt, and any other only one that has a verdict.
    scopes = {
        True: (_Scope(base.attempts, judged | broken), _Scope(new.attempts, judged | broken)),
        False: (_Scope(base.verdicts, judged), _Scope(new.verdicts, judged)),
    }
    changes = []
    for key, cause in (base.causes | new.causes).items():
        earlier, later = scopes[cause.broken]
        had, has = base.having.get(key, Counter()), new.having.get(key, Counter())
        before, share_before = earlier.count(had)
        now, share_now = later.count(has)
        if before or now:
            difference = share_now - share_before
            trend = _trend(before, now, difference)
            counts = before, now, earlier.total, later.total
            new_cases = [case[0] for case in has if case in later.attempts and case not in had]
            changes.append(CauseChange(key, cause.kind, cause.title, trend, *counts, difference, new_cases))
    return sorted(changes, key=lambda change: (-change.difference, change.title))


class _Scope:
    """The attempts of one side in which a cause is looked for."""

    def __init__(self, attempts: Mapping[CaseKey, int], cases: Set[CaseKey]) -> None:
        self.attempts = {case: count for case, count in attempts.items() if case in cases}
        self.total = sum(self.attempts.values())

    def count(self, having: Mapping[CaseKey, int]) -> tuple[int, float]:
        """Return how many of them have a cause, and the sum over the cases of the share that has it."""
        within = [(count, self.attempts[case]) for case, count in having.items() if case in self.attempts]
        return sum(count for count, _ in within), sum(count / attempts for count, attempts in within)


def _counted(side: Side, new_ids: Mapping[str, str]) -> _Counted:
    counted = _Counted()
    for run in side.runs:
        roster = [(new_ids.get(case, case), case_hash) for case, case_hash in run.roster]
        has_verdict = [status in ("passed", "failed") for status in run.statuses]
        counted.attempts.update(roster)
        counted.verdicts.update(case for case, counts in zip(roster, has_verdict, strict=True) if counts)
        for cause in run.causes.causes:
            counted.causes[cause.key] = cause
            cases = (roster[position] for position in cause.positions if cause.broken or has_verdict[position])
            counted.having.setdefault(cause.key, Counter()).update(cases)
    return counted


def _follow_moved_crashes(base: _Counted, new: _Counted) -> None:
    """An edit above a crash moves it to another line, which does not make it new."""
    gone = {cause.lineage: key for key, cause in base.causes.items() if key not in new.causes}
    for key, cause in new.causes.items():
        if key not in base.causes and cause.lineage in gone:
            old = gone.pop(cause.lineage)
            base.causes[key] = base.causes.pop(old)
            base.having[key] = base.having.pop(old)


def _trend(before: int, now: int, difference: float) -> Trend:
    if not before:
        return "new"
    if not now:
        return "gone"
    if abs(difference) < _TIE:
        return "same"
    return "grew" if difference > 0 else "shrank"
