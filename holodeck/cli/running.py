"""Make a session's runs in the terminal: with progress, Ctrl+C, and no secret in what is printed."""

import asyncio
import sys
from collections.abc import Awaitable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import Any, TypeVar

from holodeck.api.options import RunOptions
from holodeck.api.pending_run import PendingRun
from holodeck.api.results import EvalResult, idle_sentence
from holodeck.api.session import AgentSession, Session
from holodeck.api.verdict import Status
from holodeck.cli import exit_codes, gc_tuning
from holodeck.cli.output import echo, set_up_logging
from holodeck.cli.redaction import redact_output, redacting_prints
from holodeck.cli.run_report import Detail, heading, print_result, stopped_words
from holodeck.cli.shutdown import guard_os_exit
from holodeck.cli.signals import on_interrupt, was_interrupted
from holodeck.config.settings import settings_for
from holodeck.reports.progress import progress
from holodeck.reports.progress_file import progress_file
from holodeck.usercode import file_tracking
from holodeck.usercode.calls import CodeRunner, running_code

T = TypeVar("T")

_until_exit = ExitStack()
"""The user's exit handlers and threads still need their variables and modules after the last run."""

EXIT_CODES = {
    Status.PASSED: exit_codes.OK,
    Status.FAILED: exit_codes.FAILED,
    Status.EVALUATION_BROKE: exit_codes.EVALUATION,
    Status.AGENT_BROKE: exit_codes.EXECUTION,
    Status.STOPPED: exit_codes.INTERRUPTED,
}


def run_options(given: Mapping[str, Any]) -> RunOptions:
    """Return the options of a command as click has parsed them."""
    renamed = {"outputs": "output", "form": "format"}
    return RunOptions(**{renamed.get(name, name): value for name, value in given.items()}, cli_args=tuple(sys.argv[1:]))


@contextmanager
def ready_for_users_code(session: AgentSession) -> Iterator[None]:
    """Set the process up, for good, to call the user's code within this."""
    settings = settings_for(session.file, session.options.execution)
    redact_output()
    set_up_logging(session.file.variables, verbose=settings.verbose, quiet=settings.quiet)
    guard_os_exit()
    progress_file()  # Before the user's code can see its variable.
    _until_exit.enter_context(file_tracking.tracking(for_good=True))
    runner = CodeRunner(has_own_loop=True)
    _until_exit.enter_context(session.scope(gc_tuning.before_users_code))
    with running_code(runner):
        yield


def run_in_terminal(session: Session, *, lists_failures: bool = True) -> int:
    """Make and report each run, and return the exit code. This sets the process up for good."""
    settings = settings_for(session.file, session.options.execution)
    detail = Detail(quiet=settings.quiet, verbose=settings.verbose, lists_failures=lists_failures)
    statuses: list[Status] = []
    with ready_for_users_code(session), closing(session.runs()) as runs:
        while len(statuses) < session.run_count and not (statuses and was_interrupted()):
            with gc_tuning.loading():
                pending = next(runs, None)
            if not pending:
                break
            if statuses:
                echo("\n")
            statuses.append(_run_one(pending, session, detail).verdict.status)
    if len(statuses) < session.run_count:
        echo(f"{stopped_words(session.stopped_because)} after {len(statuses)} of the sweep's {session.run_count} runs.")
        if session.budget.ended_because or was_interrupted():
            return exit_codes.INTERRUPTED
    return EXIT_CODES[max(statuses)]


def _run_one(pending: PendingRun, session: Session, detail: Detail) -> EvalResult:
    """From the journal's first line to the report's last, an interruption stops the attempts and nothing else."""
    is_quiet = detail.quiet or not pending.plan.slots
    with on_interrupt(pending.stop):
        if was_interrupted():
            pending.stop()
        if not is_quiet:
            echo(heading(pending.plan))
        # The bar breaks what is printed into lines, so a secret must go before the bar sees it.
        # Leaving it also puts back the streams that the user's code may have replaced.
        with (
            progress(len(pending.plan.jobs), quiet=is_quiet) as observer,
            progress_file().following(observer, _swept_params(pending, session), session.run_count),
            redacting_prints(),
        ):
            result = asyncio.run(hearing_signals(pending.execute(observer)))
        _record_ending(result)
        gc_tuning.keep_what_exists()
        print_result(result, session.project, detail)
    return result


def _swept_params(pending: PendingRun, session: Session) -> dict[str, str]:
    return {name: value for name, value in pending.plan.metadata.params.items() if name in session.options.sweep}


def _record_ending(result: EvalResult) -> None:
    file = progress_file()
    idle = [idle_sentence(name, reason) for name, reason in result.verdict.idle_evaluations.items()]
    for problem in (result.stop.mistake, *idle, *result.write_problems()):
        if problem:
            file.add_problem(problem)
    is_in_results = result.path and not result.saved.problem
    file.end_run(result.id if is_in_results else None)


async def hearing_signals(work: Awaitable[T]) -> T:
    """Await the work in a loop that never sleeps through Ctrl+C."""
    waking = asyncio.create_task(_stay_awake())
    try:
        return await work
    finally:
        waking.cancel()


async def _stay_awake() -> None:
    """A signal that comes just as the loop begins to wait, or on another thread, is handled when it next wakes."""
    while True:
        await asyncio.sleep(0.1)
