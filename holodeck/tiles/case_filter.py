"""Choosing and grouping attempts by their case's name, section and tags."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from holodeck.runs.entry import AttemptEntry

Grouping = Literal["section", "tag", "test"]

GROUPS: dict[Grouping, Callable[[AttemptEntry], Sequence[str]]] = {
    "section": lambda attempt: (attempt.section or "(no section)",),
    "tag": lambda attempt: list(dict.fromkeys(attempt.tags)) or ("(no tag)",),
    "test": lambda attempt: (attempt.case,),
}
"""For each way of grouping, the groups that an attempt is in."""


@dataclass(frozen=True)
class CaseFilter:
    """Each list that is not empty must hold the case's name, its section, or one of its tags."""

    tests: Sequence[str] = ()
    sections: Sequence[str] = ()
    tags: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.tests or self.sections or self.tags)

    def keeps(self, attempt: AttemptEntry) -> bool:
        """Return whether an attempt matches."""
        return (
            (not self.tests or attempt.case in self.tests)
            and (not self.sections or attempt.section in self.sections)
            and (not self.tags or any(tag in self.tags for tag in attempt.tags))
        )

    def found_in(self, attempts: Iterable[AttemptEntry]) -> "CaseFilter":
        """Return the filter without the names that none of these attempts has."""
        tests = set()
        sections = set()
        tags = set()
        for attempt in attempts:
            tests.add(attempt.case)
            sections.add(attempt.section)
            tags.update(attempt.tags)
        return CaseFilter(
            [name for name in self.tests if name in tests],
            [name for name in self.sections if name in sections],
            [name for name in self.tags if name in tags],
        )

    def data(self) -> dict[str, list[str]]:
        """Return the lists that are not empty, by name."""
        return {field: list(names) for field, names in vars(self).items() if names}
