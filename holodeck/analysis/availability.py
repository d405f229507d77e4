"""Whether a setup or a model still answers, from the attempts that are made with it."""

from dataclasses import dataclass

TRIES_WHEN_BROKEN = 3


@dataclass
class Availability:
    """How many attempts in a row have broken, and whether any ever had a verdict."""

    broken: int = 0
    has_answered: bool = False

    def add(self, *, has_verdict: bool) -> None:
        """Count an attempt."""
        self.broken = 0 if has_verdict else self.broken + 1
        self.has_answered |= has_verdict

    @property
    def is_breaking(self) -> bool:
        """Whether the last few attempts all broke."""
        return self.broken >= TRIES_WHEN_BROKEN

    @property
    def is_retired(self) -> bool:
        """Whether every attempt has broken, and there were enough to tell."""
        return self.is_breaking and not self.has_answered
