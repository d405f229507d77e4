"""One run, from its plan to its verdict: open the journal, make the attempts, save, and decide."""

import logging
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from holodeck.analysis.comparison import Comparison
from holodeck.api.baseline import NamedBaseline
from holodeck.api.exporting import refuse_to_overwrite
from holodeck.api.options import RunOptions
from holodeck.api.regrader import Regrader
from holodeck.api.results import EarlyStop, EvalResult
from holodeck.api.retester import Retester
from holodeck.api.saving import SavedRun, save_anywhere, write_reports
from holodeck.api.verdict import (
    GateRules,
    Status,
    Verdict,
    decide,
    decide_without_cases,
    outage_in,
    record_gate,
    with_baseline,
)
from holodeck.config.document import display_path
from holodeck.errors import ConfigError
from holodeck.models.messages import FatalError, SweepError
from holodeck.reports.files import check_writable
from holodeck.runner.journal import Journal, SavingMark, abandoned_journals, staging_folders
from holodeck.runner.plan import Plan
from holodeck.runner.schedule import Observer, Schedule
from holodeck.runner.suite import Suite
from holodeck.runs.format import EvalRun, tally_of
from holodeck.runs.indexing import entry_of
from holodeck.runs.metadata import ReportSummary
from holodeck.runs.tally import Tally, tally

log = logging.getLogger(__name__)


def check_outputs(options: RunOptions, inputs: Collection[Path], baseline: NamedBaseline | None) -> None:
    """Raise ConfigError if a report could not be written, or would overwrite a file that is read."""
    refuse_to_overwrite(options.output, inputs)
    if baseline and options.output:
        refuse_to_overwrite(options.output, baseline.files)
    for path in options.output:
        check_writable(path, options.format)


class PendingRun:
    """A run that is planned. Making one raises ConfigError for any mistake that can be found without a model call."""

    def __init__(
        self,
        suite: Suite,
        make_plan: Callable[[Suite], Plan],
        options: RunOptions,
        baseline: NamedBaseline | None,
        retester: Retester | None = None,
        resumed_journal: Path | None = None,
        *,
        regrader: Regrader | None = None,
    ) -> None:
        if options.output:
            check_outputs(options, suite.file.own_files(), baseline)
        try:
            self.plan = make_plan(suite)
        finally:
            suite.learn_variables()
        self._options = options
        self._retester = retester
        self._regrader = regrader
        self._resumed_journal = resumed_journal
        self._rules = GateRules(None, options.fail_under, self.plan.unrun_must_pass)
        if baseline:
            self.plan.metadata.had_baseline = True
        if baseline and self.plan.slots:
            resolved = baseline.resolve(entry_of("", self.plan.empty_run()), self.plan.cases_to_report)
            self._rules = replace(self._rules, baseline=resolved)
        self._schedule: Schedule | None = None
        self._is_stopped = False

    @property
    def met_a_fatal_error(self) -> bool:
        """Whether its account took no more calls, as one without credit does."""
        if not (self._schedule and self._schedule.mistake):
            return False
        return issubclass(self._schedule.mistake.kind, FatalError)

    def stop(self) -> None:
        """Interrupt the run, from any thread or a signal handler. What is done is still saved."""
        self._is_stopped = True
        if self._schedule:
            self._schedule.stop()
        if self._regrader:
            self._regrader.stop()
        if self._retester:
            self._retester.stop()

    async def execute(self, observer: Observer) -> EvalResult:
        """Make the attempts and save the run. If this is cancelled, it still saves what is done, and returns that."""
        if not self.plan.slots:
            return self._without_cases()
        file = self.plan.suite.file
        if not self._resumed_journal:
            _mention_killed_run(file.folder, file.name)
        journal = Journal(file.folder, file.name, self._resumed_journal)
        schedule = Schedule(self.plan, journal)
        self._schedule = schedule
        if self._is_stopped:
            schedule.stop()
        try:
            run, counts = await schedule.run(observer)
            if schedule.mistake and schedule.mistake.kind is SweepError:
                raise ConfigError(schedule.mistake.text)
        except ConfigError:  # A server did not start or a sweep is refused, so no case was answered.
            self._leave(journal)
            raise
        except BaseException:
            journal.close()
            raise
        try:
            if self._regrader and not await self._regrader.settle(run, self.plan, self._rules.baseline):
                self.stop()
            comparison = await self._compare_and_retest(run, counts, journal, observer)
        except BaseException:
            journal.close()
            raise
        if run.report.retests or self.plan.retests:
            counts = tally_of(run.report)
            run.report.summary = ReportSummary.of(counts, run.report.summary.not_run)
        return self._finish(run, counts, comparison, schedule, journal)

    def _leave(self, journal: Journal) -> None:
        """Nothing was added to it, and what an earlier process wrote there is kept."""
        if self._resumed_journal:
            journal.close()
        else:
            journal.remove()

    async def _compare_and_retest(
        self, run: EvalRun, counts: Tally, journal: Journal, observer: Observer
    ) -> Comparison | None:
        """There are no retests after an outage, which has decided the verdict already."""
        baseline = self._rules.baseline
        comparison = with_baseline(run, baseline)
        if not (self._retester and baseline and comparison) or (self.plan.jobs and outage_in(run, counts)):
            return comparison
        await self._retester.confirm(run, comparison, baseline.history, journal, observer)
        confirmation = run.metadata.confirmation
        if not confirmation:
            return comparison
        if confirmation.is_unfinished and self.plan.case_ids:
            run.metadata.planned = self.plan.case_ids
        return with_baseline(run, baseline)

    def _without_cases(self) -> EvalResult:
        """The reports say that nothing ran, or those of an earlier run would be taken for this one's."""
        run = self.plan.empty_run()
        has_cases = bool(self.plan.suite.file.agent.test_cases)
        verdict = decide_without_cases(has_gate=self._options.has_gate, agent_has_cases=has_cases)
        saved = self._with_reports(SavedRun(None), run, None)
        return EvalResult(run, tally([]), verdict, saved, self._rules)

    def _finish(
        self, run: EvalRun, counts: Tally, comparison: Comparison | None, schedule: Schedule, journal: Journal
    ) -> EvalResult:
        mistake = schedule.mistake
        stop = EarlyStop(schedule.stopped_because, mistake.text if mistake else None)
        # Without all the saved answers, it would take the place of a run that has more.
        if schedule.lacks_saved_answers or not (run.report.results or run.report.interrupted):
            status = Status.EVALUATION_BROKE if mistake else Status.STOPPED
            return EvalResult(run, counts, Verdict(status), self._unsaved(schedule, journal), self._rules, stop)
        verdict = decide(run, counts, self._rules, comparison, met_a_mistake=bool(mistake))
        if self._rules.baseline:
            record_gate(run, verdict)
        if self.plan.is_only_retested and not run.metadata.confirmation:  # No case changed, so nothing was added.
            self._leave(journal)
            saved = SavedRun(None)
        else:
            saved = self._save(run, schedule, journal)
        return EvalResult(run, counts, verdict, self._with_reports(saved, run, comparison), self._rules, stop)

    def _unsaved(self, schedule: Schedule, journal: Journal) -> SavedRun:
        if schedule.lacks_saved_answers and self.plan.agent_factory:  # The next `--resume` needs them.
            journal.close()
            return SavedRun(None, journal=journal.path)
        journal.remove()
        return SavedRun(None)

    def _with_reports(self, saved: SavedRun, run: EvalRun, comparison: Comparison | None) -> SavedRun:
        unwritten = write_reports(run, self._options, self.plan.suite.file.folder, saved.path, comparison)
        return replace(saved, unwritten=unwritten)

    def _save(self, run: EvalRun, schedule: Schedule, journal: Journal) -> SavedRun:
        can_be_resumed = journal.is_open and self.plan.agent_factory is not None
        journal.add(SavingMark(saving=run.report.timestamp))
        recorded_in = [*self.plan.recorded_in, *staging_folders(journal.files)]
        saved = save_anywhere(run, self.plan.suite.file.folder, recorded_in, schedule.lines)
        # `--resume` looks in the results folder and in the journal, and nowhere else.
        if saved.path and (run.metadata.complete or not saved.problem or not can_be_resumed):
            journal.remove()
        else:
            journal.close()
            if can_be_resumed:
                saved = replace(saved, journal=journal.path)
        return saved


def _mention_killed_run(project: Path, agent_name: str) -> None:
    killed = abandoned_journals(project, agent_name)
    if killed:
        advice = "`holodeck test --resume` finishes it, if the agent has not changed. To drop it, delete %s."
        log.info(f"An earlier run was killed. {advice}", display_path(killed[-1].path))
