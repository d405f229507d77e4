"""What failing attempts have in common that passing ones lack. A pattern is not a cause."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from holodeck.runs.causes import key_for
from holodeck.runs.entry import RunEntry
from holodeck.runs.reviews import AttemptKey

PatternKind = Literal["tool_error", "flag", "tool_called", "section", "tag"]

LEVEL = 0.03
"""The most that chance alone may show a pattern. It leaves a margin below the 5% that is promised."""
FEWEST_CASES = 3
"""With a trait, and without it."""
MOST_PATTERNS = 10
_PHRASES: dict[PatternKind, str] = {
    "tool_error": "in which {} gave an error",
    "flag": "with the flag {}",
    "tool_called": "that called {}",
    "section": "in the section {}",
    "tag": "with the tag {}",
}

_Trait = tuple[PatternKind, str]


@dataclass(frozen=True)
class Pattern:
    """A trait whose attempts failed more often than chance explains. Attempts without a verdict are left out."""

    key: str
    """The same in every run, and safe in an address."""
    kind: PatternKind
    name: str
    """That of the tool, flag, section or tag."""
    attempts: list[AttemptKey]
    """All that have the trait, failed or passed."""
    failed: int
    others: int
    others_failed: int
    p_value: float
    """Adjusted for every trait that was tried."""

    @property
    def cases(self) -> list[str]:
        """The names of its attempts' cases."""
        return list(dict.fromkeys(case for case, _ in self.attempts))

    @property
    def title(self) -> str:
        """The pattern as a sentence, without its full stop."""
        phrase = _PHRASES[self.kind].format(self.name)
        return f"{self.failed:,} of the {len(self.attempts):,} attempts {phrase} failed"


def find_patterns(run: RunEntry) -> list[Pattern]:
    """Return the patterns of a run, the clearest first. Most runs have none."""
    statuses = run.statuses
    failed = {
        position: status == "failed" for position, status in enumerate(statuses) if status in ("passed", "failed")
    }
    total_failed = sum(failed.values())
    if total_failed in (0, len(failed)):
        return []
    attempts = run.attempts
    cases = {position: attempts[position].case for position in failed}
    traits = _worth_trying(run, cases)
    if not traits:
        return []
    from holodeck.analysis.trait_test import trait_test

    patterns = []
    for ((kind, name), positions), test in zip(traits.items(), trait_test(failed, cases, traits.values()), strict=True):
        own_failed = sum(failed[position] for position in positions)
        others, others_failed = len(failed) - len(positions), total_failed - own_failed
        if test.p_value <= LEVEL and own_failed * others > others_failed * len(positions):
            keys = [attempts[position].key for position in positions]
            key = key_for("pattern", kind, name)
            patterns.append((test.z, Pattern(key, kind, name, keys, own_failed, others, others_failed, test.p_value)))
    return [pattern for _, pattern in sorted(patterns, key=lambda each: -each[0])[:MOST_PATTERNS]]


def _worth_trying(run: RunEntry, cases: dict[int, str]) -> dict[_Trait, list[int]]:
    """Return the traits that enough cases have, and enough lack. Of those with the same attempts, one is kept."""
    found: dict[_Trait, dict[int, None]] = {}
    for trait, position in _traits(run):
        if position in cases:
            found.setdefault(trait, {})[position] = None
    sizes = Counter(cases.values())
    kept: dict[tuple[int, ...], _Trait] = {}
    for trait, positions in found.items():
        having = Counter(cases[position] for position in positions)
        lacking = len(sizes) - sum(count == sizes[case] for case, count in having.items())
        if min(len(having), lacking) >= FEWEST_CASES:
            kept.setdefault(tuple(positions), trait)
    return {trait: list(positions) for positions, trait in kept.items()}


def _traits(run: RunEntry) -> Iterator[tuple[_Trait, int]]:
    for tool, positions in run.causes.erred.items():
        yield from ((("tool_error", tool), position) for position in positions)
    for tool, positions in run.causes.called.items():
        yield from ((("tool_called", tool), position) for position in positions)
    for position, attempt in enumerate(run.attempts):
        for name, _, _ in attempt.flags:
            yield ("flag", name), position
        if attempt.section:
            yield ("section", attempt.section), position
        for tag in attempt.tags:
            yield ("tag", tag), position
