"""Search for the harmful edits in the terminal: with the cost first, progress, and Ctrl+C."""

import asyncio
import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress

import click

from holodeck.api.blame import BlameResult, BlameSession, PendingBlame
from holodeck.cli import exit_codes, gc_tuning
from holodeck.cli.output import echo
from holodeck.cli.redaction import redacting_prints, without_secrets
from holodeck.cli.running import hearing_signals, ready_for_users_code
from holodeck.cli.signals import on_interrupt
from holodeck.config.settings import Settings, settings_for
from holodeck.errors import ConfigError
from holodeck.reports import blame as wording
from holodeck.reports import formatting
from holodeck.reports.blame_progress import BlameProgress

_SIDE_EFFECTS = "`execution.confirm: false` says that this agent's calls have side effects"


def blame_in_terminal(session: BlameSession, *, as_json: bool, is_agreed: bool) -> int:
    """Search and report, and return the exit code. This sets the process up for good."""
    settings = settings_for(session.file, session.options.execution)
    json_output = _take_stdout() if as_json else None
    result = BlameResult()
    with ready_for_users_code(session):
        if session.cases:
            with gc_tuning.loading():
                pending = session.plan()
            _announce(pending, settings, is_agreed=is_agreed)
            result = _search(pending, quiet=settings.quiet)
    echo(_report(result, session), err=as_json)
    if json_output is not None:
        with suppress(OSError), os.fdopen(json_output, "w", encoding="utf-8") as output:
            print(without_secrets(json.dumps(wording.data(result.blame), indent=2, allow_nan=False)), file=output)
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
    echo(wording.announcement(pending.estimate), err=True)
    if settings.confirm or is_agreed:
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise ConfigError(f"{_SIDE_EFFECTS}. To make these attempts all the same, add --yes.")
    try:
        click.confirm(f"{_SIDE_EFFECTS}. Go on?", abort=True, err=True)
    except click.Abort:
        raise KeyboardInterrupt from None


def _search(pending: PendingBlame, *, quiet: bool) -> BlameResult:
    progress = BlameProgress(pending.estimate.cases, quiet=quiet)
    with on_interrupt(pending.stop), redacting_prints():
        result = asyncio.run(hearing_signals(pending.execute(progress)))
    progress.clear()
    return result


def _report(result: BlameResult, session: BlameSession) -> Iterator[str]:
    blame = result.blame
    yield from wording.lines(blame)
    confirmation = session.report.comparison.confirmation
    if confirmation and confirmation.cases("noise"):
        yield f"Not searched, because retests found them to be noise: {formatting.names(confirmation.cases('noise'))}"
    if result.last_error and (_broke(result) or "old model gone" in blame.limits):
        yield f"The last error: {formatting.one_line(result.last_error, 400)}"
    if blame.calls:
        yield wording.usage(blame)
    if result.repair:
        yield wording.repair_words(result.repair, blame)


def _broke(result: BlameResult) -> bool:
    return result.blame.stopped == "outage" or any(each.reason == "broke" for each in result.blame.unexplained)


def _exit_code(result: BlameResult) -> int:
    if result.blame.stopped in ("interrupted", "max cost"):
        return exit_codes.INTERRUPTED
    if _broke(result):
        return exit_codes.EXECUTION
    if result.repair and result.repair.outcome != "written":
        return exit_codes.FAILED
    return exit_codes.OK
