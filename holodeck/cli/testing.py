"""One run from the terminal's side: what is printed when, and the exit code."""

import logging
from dataclasses import dataclass
from pathlib import Path

from holodeck.analysis.comparison import since_previous
from holodeck.analysis.scores import idle_evaluations
from holodeck.cli import exits
from holodeck.cli.output import complain, say, set_up_logging
from holodeck.cli.signals import on_interrupt
from holodeck.cli.streams import scrubbed_output
from holodeck.config.document import shown
from holodeck.config.loader import AgentFile
from holodeck.config.schema.runtime import Execution
from holodeck.config.settings import settings_for
from holodeck.errors import ConfigError
from holodeck.reports import terminal, words
from holodeck.reports.files import write_report
from holodeck.reports.progress import progress
from holodeck.runner.journal import Journal
from holodeck.runner.keep import Kept, keep
from holodeck.runner.plan import Invocation, Plan
from holodeck.runner.schedule import Schedule
from holodeck.runs.entry import RunEntry, entry_of
from holodeck.runs.format import EvalRun
from holodeck.runs.index import RunIndex
from holodeck.runs.store import results_folder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Output:
    path: Path | None = None
    form: str | None = None
    with_failures: bool = True


def run_tests(file: AgentFile, flags: Execution, invocation: Invocation, output: Output) -> int:
    file.require_variables()
    if output.path and output.path.resolve() in file.own_files():
        raise ConfigError(f"--output would overwrite {output.path}, which the agent is read from. Name another file.")
    settings = settings_for(file, flags)
    plan = Plan(file, settings, invocation)
    set_up_logging(file.variables, plan.scrubber.text, verbose=settings.verbose, quiet=settings.quiet)
    try:
        plan.check()
        if not file.agent.test_cases:
            say(f"{words.visible(invocation.agent_path)} has no test cases, so nothing was run. Add 'test_cases'.")
            return exits.OK
        with scrubbed_output(plan.scrubber.text):
            plan.prepare()
            return _run(plan, output)
    except ConfigError as error:
        error.args = (plan.scrubber.text(str(error)),)
        raise


def _run(plan: Plan, output: Output) -> int:
    file, quiet = plan.file, plan.settings.quiet
    if not quiet:
        setup = f"{file.agent.name}: prompt {file.prompt.version.version} on {file.agent.model_name}"
        say(f"Testing {words.one_line(plan.scrubber.text(setup))}, {words.count(len(plan.cases), 'case')}")

    journal = Journal(file.folder, file.agent.name)
    schedule = Schedule(plan, journal)
    # The handler stays until the run is on disk.
    with on_interrupt(schedule.stop):
        try:
            with progress(len(plan.cases), quiet=quiet) as on_result:
                run = schedule.run(on_result)
        except ConfigError:  # A server did not start, so no case was run.
            journal.remove()
            raise
        if not run.report.results:
            journal.remove()
            say("Interrupted before any case finished. Nothing was saved.", err=True)
            return exits.INTERRUPTED
        _write_output(run, output)
        kept = keep(run, file.folder)
        journal.remove() if kept.path else journal.close()

    entry = entry_of(kept.path.stem if kept.path else "", run)
    _report(plan, run, entry, output)
    _say_where(kept, journal, plan)
    return _exit_code(run, entry)


def _write_output(run: EvalRun, output: Output) -> None:
    if output.path:
        try:
            write_report(run, output.path, output.form)
        except OSError as error:
            log.warning("could not write %s: %s.", output.path, error.strerror)


def _report(plan: Plan, run: EvalRun, entry: RunEntry, output: Output) -> None:
    settings = plan.settings
    if not settings.quiet and (output.with_failures or entry.tally.broken):
        say(["", *terminal.failures(run.report.results, everything=settings.verbose)])
    if not entry.complete:
        say(
            f"Interrupted after {entry.tally.total:,} of {words.count(len(plan.cases), 'case')}: the run is incomplete."
        )
    say(terminal.summary(entry.tally, entry.wall_time_ms))
    if not settings.quiet:
        history = RunIndex(results_folder(plan.file.folder, entry.agent_name), entry.agent_name).history()
        if comparison := since_previous(entry, history.runs):
            say(terminal.change(comparison))
    for name in _idle(entry):
        reason = next(m.not_applicable for r in run.report.results for m in r.metric_results if m.metric_name == name)
        complain(f"{name} applied to no case: {reason}. Give the cases what it needs, or remove it.")


def _say_where(kept: Kept, journal: Journal, plan: Plan) -> None:
    if kept.problem:
        folder = shown(results_folder(plan.file.folder, plan.file.agent.name))
        spare = kept.path or (journal.path if journal.path.exists() else None)
        where = f"It is kept in {spare}" if spare else "No other folder could be written either."
        log.warning("could not save the run in %s: %s. %s", folder, kept.problem, where)
    elif kept.path and not plan.settings.quiet:
        say(f"EvalRun persisted: {shown(kept.path)}")


def _idle(entry: RunEntry) -> list[str]:
    """Only a full run can show that an evaluation applies to no case."""
    is_full = entry.complete and not entry.subset and entry.tally.answered == entry.tally.total
    return idle_evaluations(entry.tally) if is_full else []


def _exit_code(run: EvalRun, entry: RunEntry) -> int:
    broken_by = {result.broken_by for result in run.report.results}
    if not entry.complete:
        return exits.INTERRUPTED
    if "agent" in broken_by:
        return exits.EXECUTION
    if "evaluation" in broken_by or _idle(entry):
        return exits.EVALUATION
    return exits.FAILED if entry.tally.failed else exits.OK
