"""Carry out a plan from the terminal, with progress, Ctrl+C and no secret in what is printed."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from holodeck.cli import exit_codes
from holodeck.cli.ending import Ending
from holodeck.cli.output import complain, say, set_up_logging
from holodeck.cli.redaction import hide_secrets, scrubbing_prints
from holodeck.cli.signals import on_interrupt, was_interrupted
from holodeck.config.document import shown
from holodeck.config.loader import AgentFile
from holodeck.config.schema.runtime import Execution
from holodeck.config.settings import settings_for
from holodeck.errors import ConfigError
from holodeck.models.messages import SweepError
from holodeck.reports import formatting
from holodeck.reports.progress import progress
from holodeck.runner.journal import Journal, Saving, abandoned_journals, waiting_places
from holodeck.runner.plan import Plan
from holodeck.runner.schedule import Schedule
from holodeck.runner.suite import Invocation, Suite

log = logging.getLogger(__name__)

MakePlan = Callable[[Suite], Plan]


def carry_out(
    file: AgentFile,
    flags: Execution,
    invocation: Invocation,
    make_plan: MakePlan,
    ending: Ending,
    taken_over: Path | None = None,
) -> int:
    """`taken_over` is the journal of the run that this one resumes."""
    plan, ending = _prepare(Suite(file, settings_for(file, flags), invocation), make_plan, ending)
    if not plan.slots:
        return ending.report_nothing(plan.run_of([]), has_cases=bool(file.agent.test_cases))
    if not taken_over and (killed := abandoned_journals(file.folder, file.name)):
        advice = "`holodeck test --resume` finishes it, if the agent has not changed. To drop it, delete %s."
        log.info(f"An earlier run was killed. {advice}", shown(killed[-1].path))
    return _Running(plan, ending).to_the_end(taken_over)


def rehearse(file: AgentFile, flags: Execution, invocation: Invocation, make_plan: MakePlan, ending: Ending) -> None:
    """Raise what `carry_out` would raise before its first model call."""
    _prepare(Suite(file, settings_for(file, flags), invocation, says_notes=False), make_plan, ending)


def _prepare(suite: Suite, make_plan: MakePlan, ending: Ending) -> tuple[Plan, Ending]:
    file, settings = suite.file, suite.settings
    hide_secrets(suite.secrets)
    set_up_logging(file.variables, verbose=settings.verbose, quiet=settings.quiet)
    ending.refuse_to_overwrite(file.own_files() if ending.outputs else ())
    try:
        plan = make_plan(suite)
    finally:
        suite.learn_variables()
        hide_secrets(suite.secrets)
    if plan.slots:
        ending = ending.settled(plan.run_of([]), plan.cases_to_report, plan.unrun_must_pass)
    return plan, replace(ending, quiet=settings.quiet, verbose=settings.verbose)


class _Running:
    """From the journal's first line to the report's last, an interruption stops the attempts and nothing else."""

    def __init__(self, plan: Plan, ending: Ending) -> None:
        self._plan, self._ending, self._file = plan, ending, plan.suite.file
        self._schedule: Schedule | None = None

    def to_the_end(self, taken_over: Path | None) -> int:
        with on_interrupt(self._stop):
            journal = Journal(self._file.folder, self._file.name, taken_over)
            self._schedule = Schedule(self._plan, journal)
            if was_interrupted():
                self._stop()
            try:
                return self._run(self._schedule, journal)
            except ConfigError:  # A server did not start or a sweep is refused, so no case was answered.
                journal.close() if taken_over else journal.remove()
                raise

    def _stop(self) -> None:
        if self._schedule:
            self._schedule.stop()

    def _run(self, schedule: Schedule, journal: Journal) -> int:
        plan, ending = self._plan, self._ending
        if not ending.quiet:
            say(_heading(plan, len(schedule.jobs)))
        # The bar breaks what is printed into lines, so a secret must go before the bar sees it.
        with progress(len(schedule.jobs), quiet=ending.quiet) as display, scrubbing_prints():
            run = schedule.run(display.add, display.pause)
        mistake = schedule.mistake
        if mistake and mistake.kind is SweepError:
            raise ConfigError(mistake.text)
        stopped = f"Stopped, because {schedule.stopped_because}," if schedule.stopped_because else "Interrupted"
        # Half a rescoring would replace a whole run.
        if not run.report.results or (run.report.summary.not_run and not plan.subject):
            journal.remove()
            if mistake:
                complain(mistake.text)
                return exit_codes.EVALUATION
            say(f"{stopped} before this run had anything to keep.", err=True)
            return exit_codes.INTERRUPTED
        is_in_journal = journal.is_open and plan.subject is not None
        journal.add(Saving(saving=run.report.timestamp))
        kept = ending.save(run, self._file.folder, [*plan.recorded_in, *waiting_places(journal.files)], schedule.lines)
        # `--resume` looks in the results folder and in the journal, and nowhere else.
        if kept.path and (run.metadata.complete or not kept.problem or not is_in_journal):
            journal.remove()
        else:
            journal.close()
            kept = replace(kept, journal=journal.path if is_in_journal else None)
        return ending.report(run, kept, self._file.folder, stopped, mistake.text if mistake else None)


def _heading(plan: Plan, jobs: int) -> str:
    metadata = plan.metadata
    tested = formatting.prompt_on_model(metadata.prompt_version.version, metadata.params["model"])
    setup = f"{plan.suite.file.name}: {tested}"
    setup += "".join(
        f", {name}={value}" for name, value in (metadata.agent_config.params or {}).items() if name != "model"
    )
    size = formatting.count(jobs, "case" if metadata.repeat == 1 else "attempt")
    left = " left" if jobs < len(plan.slots) and plan.subject else ""
    return f"{'Testing' if plan.subject else 'Rescoring'} {formatting.one_line(setup)}, {size}{left}"
