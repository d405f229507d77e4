"""Why a run's attempts did not pass: its groups, its patterns, and what changed since its baseline."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import TypeVar

from holodeck.analysis.cause_changes import CauseChange, cause_changes
from holodeck.analysis.comparison import Comparison
from holodeck.analysis.departures import Departure, may_have_departures
from holodeck.analysis.failure_groups import FailureGroup, failure_groups
from holodeck.analysis.patterns import Pattern, find_patterns
from holodeck.runs.entry import RunEntry
from holodeck.runs.reviews import AttemptKey

Found = FailureGroup | Pattern | Departure
"""Anything that has a `key`, a `title` and its `attempts`."""
_Group = TypeVar("_Group", FailureGroup, Departure)


class Diagnosis:
    """One run's causes of failure. Each part is worked out when it is first asked for."""

    def __init__(
        self,
        run: RunEntry,
        comparison: Comparison | None = None,
        tags: Mapping[AttemptKey, Sequence[str]] | None = None,
        find_departures: Callable[[], list[Departure]] = list,
    ) -> None:
        """`comparison` is that of the run with its baseline, and `tags` are the causes that reviewers gave.

        `find_departures` needs the whole run, so it is called only for a run that may have some.
        """
        self.run = run
        self.comparison = comparison
        self._tags = tags
        self._find_departures = find_departures

    @cached_property
    def groups(self) -> list[FailureGroup]:
        """The groups by cause, largest first."""
        return failure_groups(self.run, self._tags)

    @cached_property
    def patterns(self) -> list[Pattern]:
        """What failing attempts have in common that passing ones lack."""
        return find_patterns(self.run)

    @cached_property
    def departures(self) -> list[Departure]:
        """Where failing attempts first differ from passing repeats, if few failures of the run name a tool."""
        if not may_have_departures(self.run):
            return []
        return self._find_departures()

    @cached_property
    def never_passed(self) -> list[str]:
        """The cases that failed and have no passing repeat to be aligned with."""
        attempts = self.run.attempts
        passed = {attempt.case for attempt in attempts if attempt.outcome == "passed"}
        return list({each.case: None for each in attempts if each.outcome == "failed" and each.case not in passed})

    @cached_property
    def changes(self) -> dict[str, CauseChange]:
        """By key, how each cause changed since the baseline. One that only added or edited cases have is absent."""
        if self.comparison is None:
            return {}
        return {change.key: change for change in cause_changes(self.comparison)}

    def find(self, key: str) -> Found | None:
        """Return the group, departure or pattern that a link names, if this run has it."""
        group = next((group for group in self.groups if group.key == key), None)
        found = group or next((departure for departure in self.departures if departure.key == key), None)
        return found or next((pattern for pattern in self.patterns if pattern.key == key), None)

    def groups_of(self, attempt: AttemptKey) -> list[FailureGroup]:
        """Return the groups that an attempt is in, largest first."""
        return self._by_attempt.get(attempt, [])

    def words_for(self, attempt: AttemptKey, first: str | None = None) -> str:
        """Say in a few words why an attempt did not pass. Empty if it passed, and nobody tagged it.

        `first` is the key of the group to name, if the attempt is in it.
        """
        groups = sorted(self.groups_of(attempt), key=lambda group: (not group.broken, group.kind != "tag"))
        reasons: list[Found] = [*groups]
        departed = self._departures_by_attempt.get(attempt)
        if departed and self._has_one_bare_verdict:  # Every row would name that one cause.
            reasons = [*(group for group in groups if group.kind == "tag"), *departed]
        reasons.sort(key=lambda reason: reason.key != first)
        if len(reasons) > 1:
            return f"{reasons[0].title}, and {len(reasons) - 1} more"
        return reasons[0].title if reasons else ""

    def grouped(self, attempts: Sequence[AttemptKey]) -> list[tuple[Found, list[AttemptKey]]]:
        """Sort some of the run's attempts into their groups, the one with most of them first. Departures follow."""
        listed = set(attempts)
        return [*_members(self.groups, listed), *_members(self.departures, listed)]

    @cached_property
    def _has_one_bare_verdict(self) -> bool:
        return sum(not (cause.tool or cause.broken) for cause in self.run.causes.causes) == 1

    @cached_property
    def _by_attempt(self) -> dict[AttemptKey, list[FailureGroup]]:
        return _by_attempt(self.groups)

    @cached_property
    def _departures_by_attempt(self) -> dict[AttemptKey, list[Departure]]:
        return _by_attempt(self.departures)


def _by_attempt(groups: Sequence[_Group]) -> dict[AttemptKey, list[_Group]]:
    found: dict[AttemptKey, list[_Group]] = {}
    for group in groups:
        for attempt in group.attempts:
            found.setdefault(attempt, []).append(group)
    return found


def _members(groups: Sequence[Found], listed: set[AttemptKey]) -> list[tuple[Found, list[AttemptKey]]]:
    """Within a group, each case's first attempt comes before any second, so that the first few are of several cases."""
    found = []
    for group in groups:
        by_case: dict[str, list[AttemptKey]] = {}
        for attempt in group.attempts:
            if attempt in listed:
                by_case.setdefault(attempt[0], []).append(attempt)
        members = [attempt for row in zip_longest(*by_case.values()) for attempt in row if attempt]
        if members:
            found.append((group, members))
    return sorted(found, key=lambda each: -len(each[1]))
