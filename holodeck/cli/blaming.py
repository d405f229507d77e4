"""Search for the harmful edits in the terminal: with the cost first, progress, and Ctrl+C."""

import asyncio
import json
import os
import sys
from contextlib import suppress

import click

from holodeck.api.blame import BlameSession, PendingBlame
from holodeck.api.blame_result import BlameResult
from holodeck.cli import exit_codes, gc_tuning
from holodeck.cli.output import echo
from holodeck.cli.redaction import redacting_prints
from holodeck.cli.running import hearing_signals, ready_for_users_code
from holodeck.cli.signals import on_interrupt
from holodeck.config.settings import Settings, settings_for
from holodeck.errors import ConfigError
from holodeck.redaction.scrubber import KNOWN
from holodeck.reports import blame as wording
from holodeck.reports.blame_progress import BlameProgress


def blame_in_terminal(session: BlameSession, *, as_json: bool, is_agreed: bool) -> int:
    """Search and report, and return the exit code. This sets the process up for good."""
    settings = settings_for(session.file, session.options.execution)
    json_output = _take_stdout() if as_json else None
    result = session.without_a_search()
    with ready_for_users_code(session):
        echo(session.sides.lines(), err=True)
        if session.cases:
            with gc_tuning.loading():
                pending = session.plan()
            _announce(pending, settings, is_agreed=is_agreed)
            result = _search(pending, quiet=settings.quiet)
    echo(result.lines(), err=as_json)
    if json_output is not None:
        with suppress(OSError), os.fdopen(json_output, "w", encoding="utf-8") as output:
            print(KNOWN.text(json.dumps(result.to_dict(), indent=2, allow_nan=False)), file=output)
    return _exit_code(result)


def _take_stdout() -> int:
    """Send all that is printed from now on to standard error, even by a child, and return the real output."""
    sys.stdout.flush()
    real = os.dup(1)
    os.dup2(2, 1)
    return real


def _announce(pending: PendingBlame, settings: Settings, *, is_agreed: bool) -> None:
    if not pending.estimate.cases:
        return
    echo(wording.announcement(pending.estimate).splitlines(), err=True)
    if settings.confirm or is_agreed:
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise ConfigError(f"{wording.SIDE_EFFECTS}. To call it anyway, add --yes.")
    try:
        click.confirm(f"{wording.SIDE_EFFECTS}. Go on?", abort=True, err=True)
    except click.Abort:
        raise KeyboardInterrupt from None


def _search(pending: PendingBlame, *, quiet: bool) -> BlameResult:
    progress = BlameProgress(pending.estimate.cases, quiet=quiet)
    with on_interrupt(pending.stop), redacting_prints():
        result = asyncio.run(hearing_signals(pending.execute(progress)))
    progress.clear()
    return result


def _exit_code(result: BlameResult) -> int:
    if result.blame.stopped in ("interrupted", "max cost"):
        return exit_codes.INTERRUPTED
    if result.broke:
        return exit_codes.EXECUTION
    if result.repair and result.repair.outcome != "written":
        return exit_codes.FAILED
    return exit_codes.OK
