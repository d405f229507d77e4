"""`--max-cost`: what one command may spend, over all its runs."""

from dataclasses import dataclass

from holodeck.runs.results import TestResult


@dataclass
class Budget:
    limit: float | None = None
    """US dollars, or None for no limit."""
    spent: float = 0
    ended_because: str | None = None

    def count(self, result: TestResult) -> None:
        if self.limit:
            self.spent += (result.cost or 0) + (result.judge_cost or 0)
            if result.judge_cost is None or (result.cost is None and result.broken_by != "agent"):
                self.ended_because = "a reply reported no usage, so --max-cost cannot be kept"
            elif self.spent >= self.limit:
                self.ended_because = f"it reached --max-cost (${self.limit:g})"
