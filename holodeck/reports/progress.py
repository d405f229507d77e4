"""Progress while cases run: a bar on a terminal, and an occasional plain line anywhere else."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from holodeck.reports import words
from holodeck.runs.results import TestResult

SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress(total: int, *, quiet: bool) -> Iterator[Callable[[TestResult], None]]:
    """Yields the function to call with each result."""
    outcomes = Counter[str]()
    started = time.monotonic()

    def status() -> str:
        done = outcomes.total()
        counts = ", ".join(f"{outcomes[outcome]:,} {outcome}" for outcome in ("passed", "failed", "broken"))
        counts += f", {outcomes['unchecked']:,} unchecked" if outcomes["unchecked"] else ""
        left_s = max(1, round((time.monotonic() - started) / done * (total - done))) if done else None
        left = f", about {words.duration(1000 * left_s).replace('.0', '')} left" if left_s and done < total else ""
        return f"{done:,}/{total:,}  {counts}{left}"

    with (_silence if quiet else _bar if sys.stdout.isatty() else _lines)(total, status) as show:

        def add(result: TestResult) -> None:
            outcomes[result.status] += 1
            show()

        yield add


@contextmanager
def _silence(_total: int, _status: Callable[[], str]) -> Iterator[Callable[[], None]]:
    yield lambda: None


@contextmanager
def _lines(_total: int, status: Callable[[], str]) -> Iterator[Callable[[], None]]:
    last = time.monotonic()
    pause = 0.5 if os.environ.get("HOLODECK_FREQUENT_PROGRESS") else SECONDS_BETWEEN_LINES

    def show() -> None:
        nonlocal last
        if time.monotonic() - last >= pause:
            last = time.monotonic()
            click.echo(status())

    yield show


@contextmanager
def _bar(total: int, status: Callable[[], str]) -> Iterator[Callable[[], None]]:
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    spinner = "dots" if sys.stdout.encoding.lower().startswith("utf") else "line"
    columns = SpinnerColumn(spinner), BarColumn(bar_width=24), TextColumn("{task.description}", markup=False)
    with Progress(*columns, transient=True) as bar:
        task = bar.add_task(status(), total=total)
        yield lambda: bar.update(task, advance=1, description=status())
