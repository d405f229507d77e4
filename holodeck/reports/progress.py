"""Progress while cases run: a bar on a terminal, an occasional plain line anywhere else, or a file."""

import json
import math
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import click

from holodeck.reports import formatting
from holodeck.runs.results import TestResult

PROGRESS_FILE_VARIABLE = "HOLODECK_PROGRESS_FILE"
"""Names a file to keep a `ProgressRecord` in, in place of printing. The dashboard sets it for a run that it starts."""
SECONDS_BETWEEN_LINES = 10
_SECONDS_BETWEEN_WRITES = 0.5
_SLOWED_S = 1
"""How long after a pause it is still shown, so that a string of short ones does not flicker."""


class ProgressRecord(NamedTuple):
    """How far a run has come, for another process to read."""

    done: int = 0
    total: int = 0
    text: str = ""
    """The counts and the outlook, for people."""

    @property
    def fraction(self) -> float:
        """How much is done, from 0 to 1."""
        return min(1, self.done / max(1, self.total))

    @classmethod
    def read(cls, path: Path) -> Self:
        """Return the record in a file, or an empty one if none has been written yet."""
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError):
            return cls()

    def write(self, path: Path) -> None:
        """Replace the file in one step, so that a reader never sees a part of it."""
        draft = path.with_name(f"{path.name}.tmp")
        draft.write_text(json.dumps(self._asdict()), encoding="utf-8")
        draft.replace(path)


class Progress:
    """Counts, and shows nothing."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.done = 0
        self._outcomes = Counter[str]()
        self._started = time.monotonic()
        self._paused_until = -math.inf

    def add(self, result: TestResult) -> None:
        """Count a finished attempt."""
        self._outcomes[result.status] += 1
        self.done += 1

    def pause(self, until: float) -> None:
        """Note that a rate limit holds calls back until this `time.monotonic()`."""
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


class _Periodic(Progress):
    """Reports at most once in an interval, apart from pauses."""

    def __init__(self, total: int, interval_s: float, report: Callable[[Progress], None]) -> None:
        super().__init__(total)
        self._interval_s = interval_s
        self._report = report
        self._reported_at = time.monotonic()

    def add(self, result: TestResult) -> None:
        super().add(result)
        if self._is_due():
            self.report()

    def pause(self, until: float) -> None:
        """The first is reported at once, and so is any that would otherwise leave a long silence."""
        before = self._paused_until
        super().pause(until)
        is_long = until - max(before, time.monotonic()) >= self._interval_s
        if before == -math.inf or is_long or self._is_due():
            self.report()

    def report(self) -> None:
        """Report now."""
        self._reported_at = time.monotonic()
        with suppress(OSError):  # A closed terminal or a full disk is no reason to lose the run.
            self._report(self)

    def _is_due(self) -> bool:
        return time.monotonic() - self._reported_at >= self._interval_s


def _print_line(counted: Progress) -> None:
    click.echo(str(counted))


def _write_record(path: Path, counted: Progress) -> None:
    ProgressRecord(counted.done, counted.total, str(counted)).write(path)


@contextmanager
def progress(total: int, *, quiet: bool) -> Iterator[Progress]:
    """Give a counter for so many attempts, which shows itself in the way that suits where the output goes."""
    file = os.environ.get(PROGRESS_FILE_VARIABLE)
    if file:
        written = _Periodic(total, _SECONDS_BETWEEN_WRITES, partial(_write_record, Path(file)))
        written.report()
        yield written
        written.report()
    elif quiet:
        yield Progress(total)
    elif sys.stdout.isatty():
        counted = Progress(total)
        with _bar(counted):
            yield counted
    else:
        yield _Periodic(total, SECONDS_BETWEEN_LINES, _print_line)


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
