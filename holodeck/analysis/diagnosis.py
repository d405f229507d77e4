"""Why a run's attempts did not pass: its groups, its patterns, and what changed since its baseline."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from holodeck.analysis.cause_changes import CauseChange, cause_changes
from holodeck.analysis.comparison import Comparison
from holodeck.analysis.failure_groups import FailureGroup, failure_groups
from holodeck.analysis.patterns import Pattern, find_patterns
from holodeck.runs.entry import RunEntry
from holodeck.runs.results import TestResult
from holodeck.runs.reviews import AttemptKey


class Diagnosis:
    """One run's causes of failure. Each part is worked out when it is first asked for."""

    def __init__(
        self,
        run: RunEntry,
        comparison: Comparison | None = None,
        tags: Mapping[AttemptKey, Sequence[str]] | None = None,
    ) -> None:
        """`comparison` is that of the run with its baseline, and `tags` are the causes that reviewers gave."""
        self.run = run
        self.comparison = comparison
        self._tags = tags

    @cached_property
    def groups(self) -> list[FailureGroup]:
        """The groups by cause, largest first."""
        return failure_groups(self.run, self._tags)

    @cached_property
    def patterns(self) -> list[Pattern]:
        """What failing attempts have in common that passing ones lack."""
        return find_patterns(self.run)

    @cached_property
    def changes(self) -> dict[str, CauseChange]:
        """By key, how each cause changed since the baseline. One that only added or edited cases have is absent."""
        if self.comparison is None:
            return {}
        return {change.key: change for change in cause_changes(self.comparison)}

    def find(self, key: str) -> FailureGroup | Pattern | None:
        """Return the group or pattern that a link names, if this run has it. Its `attempts` are the filter."""
        group = next((group for group in self.groups if group.key == key), None)
        return group or next((pattern for pattern in self.patterns if pattern.key == key), None)

    def groups_of(self, attempt: AttemptKey) -> list[FailureGroup]:
        """Return the groups that an attempt is in, largest first."""
        return self._by_attempt.get(attempt, [])

    def words_for(self, attempt: AttemptKey, first: str | None = None) -> str:
        """Say in a few words why an attempt did not pass. Empty if it passed, and nobody tagged it.

        `first` is the key of the group to name, if the attempt is in it.
        """
        groups = sorted(
            self.groups_of(attempt), key=lambda group: (group.key != first, not group.broken, group.kind != "tag")
        )
        if len(groups) > 1:
            return f"{groups[0].title}, and {len(groups) - 1} more"
        return groups[0].title if groups else ""

    def grouped(self, results: Sequence[TestResult]) -> list[tuple[FailureGroup, list[TestResult]]]:
        """Sort some of the run's attempts into their groups, the one with most of them first."""
        members: dict[str, list[TestResult]] = {}
        for result in results:
            for group in self.groups_of((result.case_id, result.repeat)):
                members.setdefault(group.key, []).append(result)
        found = [(group, members[group.key]) for group in self.groups if group.key in members]
        return sorted(found, key=lambda each: -len(each[1]))

    @cached_property
    def _by_attempt(self) -> dict[AttemptKey, list[FailureGroup]]:
        found: dict[AttemptKey, list[FailureGroup]] = {}
        for group in self.groups:
            for attempt in group.attempts:
                found.setdefault(attempt, []).append(group)
        return found
