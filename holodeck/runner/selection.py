"""Which cases a run takes."""

import fnmatch
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from holodeck.config.problems import suggest
from holodeck.errors import ConfigError
from holodeck.runner.attempt import PlannedCase


@dataclass(frozen=True)
class Selection:
    """A case must meet every kind of rule that is given, and one rule of each kind."""

    patterns: Sequence[str] = ()
    tags: Sequence[str] = ()
    sections: Sequence[str] = ()
    among: Collection[str] | None = None
    """Ids of cases."""
    positions: Sequence[int] | None = None
    """Places in the agent's list of cases. Attempts begin in this order."""
    limit: int | None = None
    shard: tuple[int, int] | None = None
    """Its number from 1, and how many there are."""

    def choose(self, cases: Sequence[PlannedCase]) -> list[PlannedCase]:
        """Return the cases that are selected, before sharding. Raises ConfigError if a rule matches none."""
        if self.positions is not None:
            cases = [cases[position] for position in sorted(self.positions)]
        _require("--tag", self.tags, [tag for each in cases for tag in each.case.tags])
        _require("--section", self.sections, [each.case.section for each in cases if each.case.section])
        chosen = [
            each
            for each in cases
            if (not self.patterns or any(_matches(pattern, each.id) for pattern in self.patterns))
            and (not self.tags or any(tag in self.tags for tag in each.case.tags))
            and (not self.sections or each.case.section in self.sections)
        ]
        if not chosen:  # In CI, a slip here must not pass as "nothing failed".
            advice = ""
            if self.patterns:
                advice = suggest(self.patterns[0], [each.id for each in cases[:1000]])
            raise ConfigError(f"no case matches the selection. {advice}".strip())
        return [each for each in chosen if self.among is None or each.id in self.among][: self.limit]


def _matches(pattern: str, case_id: str) -> bool:
    pattern, case_id = pattern.casefold(), case_id.casefold()
    return pattern in case_id or fnmatch.fnmatchcase(case_id, pattern)


def _require(option: str, wanted: Sequence[str], known: list[str]) -> None:
    for value in wanted:
        if value not in known:
            raise ConfigError(f"no case has {option} {value!r}. {suggest(value, list(dict.fromkeys(known)))}".strip())
