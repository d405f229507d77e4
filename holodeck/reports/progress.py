"""Progress while cases run: a bar on a terminal, and an occasional plain line anywhere else."""

import math
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from holodeck.reports import formatting
from holodeck.runs.results import TestResult

SECONDS_BETWEEN_LINES = 10
_SLOWED_S = 1
"""How long after a pause it is still shown, so that a string of short ones does not flicker."""


class Progress:
    """Counts, and shows nothing."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.done = 0
        self._outcomes = Counter[str]()
        self._started = time.monotonic()
        self._paused_until = -math.inf

    def add(self, result: TestResult) -> None:
        self._outcomes[result.status] += 1
        self.done += 1

    def pause(self, until: float) -> None:
        """A rate limit holds calls back until this `time.monotonic()`."""
        self._paused_until = max(self._paused_until, until)

    def __str__(self) -> str:
        outcomes = self._outcomes
        parts = [f"{outcomes[outcome]:,} {outcome}" for outcome in ("passed", "failed", "broken")]
        if outcomes["unchecked"]:
            parts.append(f"{outcomes['unchecked']:,} unchecked")
        if self.done < self.total:
            parts += self._outlook()
        return f"{self.done:,}/{self.total:,}  {', '.join(parts)}"

    def _outlook(self) -> list[str]:
        now = time.monotonic()
        pause_s = self._paused_until - now
        if pause_s > 1:
            return [f"waiting {_seconds(pause_s)} for a rate limit"]
        if pause_s > -_SLOWED_S:
            return ["waiting for a rate limit"]
        if not self.done:
            return []
        return [f"about {_seconds((now - self._started) / self.done * (self.total - self.done))} left"]


class _Lines(Progress):
    def __init__(self, total: int) -> None:
        super().__init__(total)
        self._interval = 0.5 if os.environ.get("HOLODECK_FREQUENT_PROGRESS") else SECONDS_BETWEEN_LINES
        self._printed_at = time.monotonic()

    def add(self, result: TestResult) -> None:
        super().add(result)
        if time.monotonic() - self._printed_at >= self._interval:
            self._print()

    def pause(self, until: float) -> None:
        """The first is shown at once, and so is any that would otherwise leave a long silence."""
        before = self._paused_until
        super().pause(until)
        is_long = until - max(before, time.monotonic()) >= self._interval
        if before == -math.inf or is_long or time.monotonic() - self._printed_at >= self._interval:
            self._print()

    def _print(self) -> None:
        self._printed_at = time.monotonic()
        with suppress(OSError):  # A closed terminal is no reason to lose the run.
            click.echo(str(self))


@contextmanager
def progress(total: int, *, quiet: bool) -> Iterator[Progress]:
    if quiet:
        yield Progress(total)
    elif sys.stdout.isatty():
        with _bar(counted := Progress(total)):
            yield counted
    else:
        yield _Lines(total)


@contextmanager
def _bar(counted: Progress) -> Iterator[None]:
    """It is redrawn by the clock, so a wait counts down."""
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.spinner import Spinner
    from rich.table import Table
    from rich.text import Text

    spinner = Spinner("dots" if sys.stdout.encoding.lower().startswith("utf") else "line", style="progress.spinner")

    def line() -> Table:
        grid = Table.grid(padding=(0, 1))
        grid.add_row(spinner, ProgressBar(counted.total, counted.done, width=16), Text(str(counted)))
        return grid

    with Live(get_renderable=line, transient=True, refresh_per_second=10):
        yield


def _seconds(seconds: float) -> str:
    return formatting.duration(1000 * max(1, round(seconds))).replace(".0", "")
