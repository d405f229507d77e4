"""`--max-cost`: what one command may spend, over all its runs.

An attempt's cost is known only when it ends, so room is set aside for each before it begins: as much for each of its
turns as the costliest turn so far. A run starts with one attempt, and has at most as many under way as have ended.
Nothing predicts a turn that costs far more than any before it, so the limit can be passed by the attempts that are
under way together, and by no others.
"""

from dataclasses import dataclass

from holodeck.errors import ConfigError
from holodeck.runs.results import CUT_SHORT, TestResult

_MARGIN = 2
"""How many times the costliest turn so far a turn that is under way may yet come to."""


class UnpricedError(ConfigError):
    """`--max-cost` is given, and the price of a model is not known."""


@dataclass
class Budget:
    """What a command has spent, and whether another attempt fits under its limit."""

    limit: float | None = None
    """US dollars, or None for no limit."""
    spent: float = 0
    ended_because: str | None = None
    _max_turn_cost: float = 0
    _priced: int = 0
    """How many of this run's attempts have shown what one costs."""
    _attempts_under_way: int = 0
    _turns_under_way: int = 0

    def begin_run(self) -> None:
        """Reset the counts for a new run.

        The next run of a sweep may use a costlier model, so it starts slowly again.
        """
        self._priced = self._attempts_under_way = self._turns_under_way = 0

    def has_room(self, turns: int = 1) -> bool:
        """Return whether one more attempt of this many turns fits.

        Once none does, and no attempt is under way, the budget has ended.
        """
        set_aside = self._max_turn_cost * (turns + _MARGIN * self._turns_under_way)
        fits = not self.limit or round(self.spent + set_aside, 12) <= self.limit
        if not fits and not self._attempts_under_way:
            self.ended_because = self.ended_because or f"another attempt could exceed --max-cost (${self.limit:g})"
        return fits and not self.ended_because

    def begin(self, turns: int) -> bool:
        """Whether an attempt may begin now. If not, either `ended_because` says why none can, or one is under way."""
        if not self.limit:
            return True
        if self._attempts_under_way >= max(1, self._priced) or not self.has_room(turns):
            return False
        self._attempts_under_way += 1
        self._turns_under_way += turns
        return True

    def finish(self, result: TestResult, turns: int) -> None:
        """Count the cost of an attempt that has ended, and release the `turns` that were set aside for it."""
        if not self.limit:
            return
        cost = (result.cost or 0) + (result.judge_cost or 0) + (result.user_cost or 0)
        self.spent += cost
        self._attempts_under_way -= 1
        self._turns_under_way -= turns
        if None in (result.judge_cost, result.user_cost) or (result.cost is None and result.broken_by not in CUT_SHORT):
            self.ended_because = "a reply reported no usage, so --max-cost cannot be enforced"
        if cost and not result.cached and not result.broken_by:
            if not self._priced:  # What an earlier run of a sweep cost no longer counts.
                self._max_turn_cost = 0
            self._priced += 1
        self._max_turn_cost = max(self._max_turn_cost, cost / len(result.steps))
