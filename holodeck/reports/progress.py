"""Progress while cases run: a bar on a terminal, and an occasional plain line anywhere else."""

import math
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import click

from holodeck.reports import formatting
from holodeck.runs.results import TestResult
from holodeck.runs.tally import Counts

SECONDS_BETWEEN_LINES = 10
_SLOWED_S = 1
"""How long after a pause it is still shown, so that a string of short ones does not flicker."""


@dataclass(frozen=True)
class ProgressState:
    """How far a run has come, at one moment."""

    total: int
    passed: int = 0
    failed: int = 0
    broken: int = 0
    unchecked: int = 0
    seconds_left: float | None = None
    """None until there is a pace to go by."""
    pause_s: float | None = None
    """How much longer a rate limit holds calls back. None if none does."""

    @property
    def done(self) -> int:
        """The number of attempts that have ended."""
        return self.passed + self.failed + self.broken + self.unchecked

    @property
    def outcomes(self) -> str:
        """The count of each outcome, in words."""
        return formatting.outcome_counts(Counts(self.passed, self.failed, self.broken, self.unchecked))

    @property
    def outlook(self) -> str:
        """What the run waits for or how long it has left, in words. Empty if there is nothing to say."""
        if self.done >= self.total:
            return ""
        if self.pause_s is not None and self.pause_s > 1:
            return f"waiting {_seconds(self.pause_s)} for a rate limit"
        if self.pause_s is not None:
            return "waiting for a rate limit"
        if self.seconds_left is None:
            return ""
        return f"about {_seconds(self.seconds_left)} left"


class Progress:
    """Counts, and shows nothing."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.done = 0
        self._outcomes = Counter[str]()
        self._started = time.monotonic()
        self._paused_until = -math.inf
        self._retests = 0
        self._most_retests = 0

    def add(self, result: TestResult) -> None:
        """Count a finished attempt."""
        self._outcomes[result.status] += 1
        self.done += 1

    def pause(self, until: float) -> None:
        """Note that a rate limit holds calls back until this `time.monotonic()`."""
        self._paused_until = max(self._paused_until, until)

    def expect_retests(self, most: int) -> None:
        """Note that up to this many retests follow."""
        self._most_retests = most

    def add_retest(self) -> None:
        """Count a finished retest."""
        self._retests += 1

    def state(self) -> ProgressState:
        """Return the counts and the outlook as they are now."""
        now = time.monotonic()
        seconds_left = pause_s = None
        if self.done:
            seconds_left = (now - self._started) / self.done * (self.total - self.done)
        if self._paused_until - now > -_SLOWED_S:
            pause_s = self._paused_until - now
        return ProgressState(self.total, seconds_left=seconds_left, pause_s=pause_s, **self._outcomes)

    def __str__(self) -> str:
        state = self.state()
        line = f"{state.done:,}/{state.total:,}  {state.outcomes}"
        if state.outlook:
            line += f", {state.outlook}"
        if self._most_retests:
            line += f", {self._retests:,} of at most {self._most_retests:,} retests"
        return line


class _Lines(Progress):
    """Prints a line at most once in an interval, apart from pauses."""

    def __init__(self, total: int) -> None:
        super().__init__(total)
        self._printed_at = time.monotonic()

    def add(self, result: TestResult) -> None:
        super().add(result)
        if self._is_due():
            self._print()

    def add_retest(self) -> None:
        super().add_retest()
        if self._is_due():
            self._print()

    def pause(self, until: float) -> None:
        """The first is reported at once, and so is any that would otherwise leave a long silence."""
        before = self._paused_until
        super().pause(until)
        is_long = until - max(before, time.monotonic()) >= SECONDS_BETWEEN_LINES
        if before == -math.inf or is_long or self._is_due():
            self._print()

    def _print(self) -> None:
        self._printed_at = time.monotonic()
        with suppress(OSError):  # A closed terminal or a full disk is no reason to lose the run.
            click.echo(str(self))

    def _is_due(self) -> bool:
        return time.monotonic() - self._printed_at >= SECONDS_BETWEEN_LINES


@contextmanager
def progress(total: int, *, quiet: bool) -> Iterator[Progress]:
    """Give a counter for so many attempts, which shows itself in the way that suits where the output goes."""
    if quiet:
        yield Progress(total)
    elif sys.stdout.isatty():
        counted = Progress(total)
        with _bar(counted):
            yield counted
    else:
        yield _Lines(total)


@contextmanager
def _bar(counted: Progress) -> Iterator[None]:
    """Show a bar. It is redrawn by the clock, so a wait counts down."""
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
