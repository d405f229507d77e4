"""Progress of `holodeck test blame`, on standard error: one line that is redrawn, or an occasional plain one."""

import sys
import time
from contextlib import suppress

import click

from holodeck.reports import formatting
from holodeck.reports.progress import SECONDS_BETWEEN_LINES


class BlameProgress:
    """Shows how many cases have been searched, and with how many attempts."""

    def __init__(self, cases: int, *, quiet: bool) -> None:
        self._cases = cases
        self._quiet = quiet
        self._is_redrawn = sys.stderr.isatty()
        self._line = ""
        self._width = 0
        self._cases_shown = 0
        self._shown_at = time.monotonic()

    def update(self, calls: int, cases_done: int) -> None:
        """Note that an attempt has finished."""
        self._line = f"{cases_done:,}/{self._cases:,} cases searched, {formatting.count(calls, 'attempt')}"
        is_a_tenth_further = cases_done - self._cases_shown >= self._cases / 10
        if self._is_redrawn or is_a_tenth_further or self._is_due():
            self._cases_shown = cases_done
            self._show(self._line)

    def pause(self, until: float) -> None:
        """Note that a rate limit holds calls back until this `time.monotonic()`."""
        if self._is_redrawn or self._is_due() or until - time.monotonic() >= SECONDS_BETWEEN_LINES:
            self._show(", ".join(filter(None, [self._line, "waiting for a rate limit"])))

    def clear(self) -> None:
        """Take the line off a terminal."""
        if self._width:
            self._write(f"\r{' ' * self._width}\r")

    def _is_due(self) -> bool:
        return time.monotonic() - self._shown_at >= SECONDS_BETWEEN_LINES

    def _show(self, line: str) -> None:
        self._shown_at = time.monotonic()
        if self._is_redrawn:
            self._width = max(self._width, len(line))
            self._write(f"\r{line.ljust(self._width)}")
        else:
            self._write(f"{line}\n")

    def _write(self, text: str) -> None:
        if not self._quiet:
            with suppress(OSError):  # A closed terminal is no reason to lose the search.
                click.echo(text, nl=False, err=True)
