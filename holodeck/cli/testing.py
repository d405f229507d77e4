"""Carry out a plan from the terminal, with progress, Ctrl+C and no secret in what is printed."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from holodeck.cli import exits
from holodeck.cli.ending import Ending
from holodeck.cli.output import say, set_up_logging
from holodeck.cli.signals import on_interrupt
from holodeck.cli.streams import scrubbed_output
from holodeck.config.loader import AgentFile
from holodeck.config.schema.runtime import Execution
from holodeck.config.settings import settings_for
from holodeck.errors import ConfigError
from holodeck.reports import words
from holodeck.reports.progress import progress
from holodeck.runner.journal import Journal, abandoned_journals, remove_journal
from holodeck.runner.plan import Plan
from holodeck.runner.schedule import Schedule
from holodeck.runner.suite import Invocation, Suite

log = logging.getLogger(__name__)


def carry_out(
    file: AgentFile,
    flags: Execution,
    invocation: Invocation,
    make_plan: Callable[[Suite], Plan],
    ending: Ending,
    taken_over: Path | None = None,
) -> int:
    """`taken_over` is the journal of the run that this one resumes."""
    ending.refuse_to_overwrite(file.own_files() if ending.outputs else ())
    settings = settings_for(file, flags)
    suite = Suite(file, settings, invocation)
    set_up_logging(file.variables, suite.scrubber.text, verbose=settings.verbose, quiet=settings.quiet)
    try:
        with scrubbed_output(suite.scrubber.text):
            plan = make_plan(suite)
            if not plan.slots:
                return ending.report_nothing(plan.run_of([]), has_cases=bool(file.agent.test_cases))
            ending = ending.settled(plan.run_of([]), plan.cases_to_report, plan.unrun_must_pass)
            return _run(plan, replace(ending, quiet=settings.quiet, verbose=settings.verbose), taken_over)
    except ConfigError as error:
        error.args = (suite.scrubber.text(str(error)),)
        raise


def _run(plan: Plan, ending: Ending, taken_over: Path | None) -> int:
    file, metadata = plan.suite.file, plan.metadata
    if any(path != taken_over for path in abandoned_journals(file.folder, file.name)):
        log.info("An earlier run was killed. `holodeck test --resume` finishes it, if the agent has not changed.")
    journal = Journal(file.folder, file.name)
    schedule = Schedule(plan, journal)
    if taken_over and journal.is_open:  # Its results are in the new journal now.
        remove_journal(taken_over)
    if not ending.quiet:
        setup = f"{file.name}: prompt {metadata.prompt_version.version} on {metadata.params['model']}"
        setup += "".join(
            f", {name}={value}" for name, value in (metadata.agent_config.params or {}).items() if name != "model"
        )
        size = words.count(len(schedule.jobs), "case" if metadata.repeat == 1 else "attempt")
        left = " left" if len(schedule.jobs) < len(plan.slots) and plan.subject else ""
        say(f"{'Testing' if plan.subject else 'Rescoring'} {words.one_line(setup)}, {size}{left}")

    # The handler stays until the run is on disk.
    with on_interrupt(schedule.stop):
        try:
            with progress(len(schedule.jobs), quiet=ending.quiet) as on_result:
                run = schedule.run(on_result)
        except ConfigError:  # A server did not start, so no case was run.
            journal.close() if taken_over else journal.remove()
            raise
        # Half a rescoring would replace a whole run.
        if not run.report.results or (run.report.summary.not_run and not plan.subject):
            journal.remove()
            say("Interrupted before this run had anything to keep.", err=True)
            return exits.INTERRUPTED
        kept = ending.save(run, file.folder, [journal.files])
        journal.remove() if kept.path else journal.close()
    if taken_over and kept.path:
        remove_journal(taken_over)
    stopped = f"Stopped, because {schedule.stopped_because}," if schedule.stopped_because else "Interrupted"
    return ending.report(run, kept, file.folder, stopped)
