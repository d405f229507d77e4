"""The outcomes of several runs, gathered by case."""

from collections.abc import Sequence
from dataclasses import dataclass

from holodeck.runs.entry import CaseKey, RunEntry


@dataclass(slots=True)
class Counts:
    passed: int = 0
    failed: int = 0
    broken: int = 0
    unchecked: int = 0

    @property
    def verdicts(self) -> int:
        return self.passed + self.failed

    @property
    def share(self) -> float:
        return self.passed / self.verdicts

    @property
    def status(self) -> str:
        """One word for all the attempts."""
        if not self.verdicts:
            return "broken" if self.broken else "unchecked"
        if not self.passed:
            return "failed"
        return "mixed" if self.failed else "passed"


def pool(runs: Sequence[RunEntry], *, cached: bool) -> dict[CaseKey, Counts]:
    """Cases come in the order of the last run, with those that only earlier runs have after them."""
    alike: dict[bytes, list[RunEntry]] = {}
    for run in reversed(runs):
        alike.setdefault(run.roster_json, []).append(run)
    pooled: dict[CaseKey, Counts] = {}
    for members in alike.values():
        # Runs with the same cases line up letter by letter, so a case is a column, which `count` reads quickly.
        letters, width = "".join(run.outcomes for run in members), len(members[0].outcomes)
        letters = letters.lower() if cached else letters
        for position, key in enumerate(members[0].roster):
            column = letters[position::width]
            counts = pooled.get(key) or pooled.setdefault(key, Counts())
            counts.passed += column.count("p")
            counts.failed += column.count("f")
            counts.broken += column.count("b")
            counts.unchecked += column.count("u")
    return pooled


def evidence(runs: Sequence[RunEntry]) -> dict[CaseKey, Counts]:
    """Over several runs a cached answer repeats one that is there already, so it counts only where none is."""
    every = pool(runs, cached=True)
    if len(runs) == 1 or all(run.outcomes.islower() for run in runs):
        return every
    return {key: fresh if fresh.verdicts else every[key] for key, fresh in pool(runs, cached=False).items()}
