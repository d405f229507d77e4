"""`holodeck test confirm`: retest the cases that changed between two saved runs."""

import logging
from collections.abc import Generator
from dataclasses import replace
from functools import partial

from holodeck.api.options import RunOptions
from holodeck.api.pending_run import PendingRun
from holodeck.api.rebuilding import AgentLoader
from holodeck.api.retester import Retester
from holodeck.api.session import Session
from holodeck.api.two_runs import TwoRuns
from holodeck.config.setups import NotRebuildableError
from holodeck.errors import ConfigError
from holodeck.runner.plan import Plan, carried_over
from holodeck.runner.resume import Unfinished, with_abandoned_retests
from holodeck.runner.suite import Suite
from holodeck.runs.files import files_folder

log = logging.getLogger(__name__)


class ConfirmSession(Session):
    """One new run, which has the answers of the run that is named, with its retests, and takes its place."""

    def __init__(self, load: AgentLoader, base: str, new: str, options: RunOptions, agent_path: str) -> None:
        file = load(params=options.params)
        file.require_variables()
        super().__init__(load, file, options.model_copy(update={"baseline": base}), agent_path)
        self._sides = TwoRuns(self.project, base, new)
        self._entry = self._sides.new
        self._source = self.project.read_run(self._entry)
        if not self._entry.complete:
            raise ConfigError(f"{self._entry.id} is incomplete. Finish it with `holodeck test --resume` first.")

    def runs(self) -> Generator[PendingRun, None, None]:
        for line in self._sides.lines():
            log.info("%s", line)
        rebuilder = self._rebuilder(self.file, self.options.params)
        try:
            plan = rebuilder.plan_setup_of(self._entry, is_first=True)
            changed = plan.suite.used_data.changed_since(self._source.metadata)
            if changed:
                raise NotRebuildableError(f"{changed[0]} has changed since")
            self._check_cases(plan)
        except NotRebuildableError as error:
            raise ConfigError(
                f"the setup of {self._entry.id} cannot be run again: {error}. Make a new run with --baseline."
            ) from None
        retester = None
        if plan.suite.settings.confirm:
            retester = Retester(replace(rebuilder, today=plan.suite.file), ["regressed", "fixed"])
        else:
            log.warning("execution.confirm is false, so the agent is not called, and only the gate is applied.")
        saved = Unfinished(self._source, [files_folder(self.project.path(self._entry))], self._entry.id)
        if retester:
            saved = with_abandoned_retests(saved, self.file.folder)
        make_plan = partial(self._carried_over, plan, saved)
        yield PendingRun(plan.suite, make_plan, self.options, self._baseline, retester, saved.journal)

    def _check_cases(self, plan: Plan) -> None:
        today = {(job.case.id, job.case.hash) for job in plan.jobs}
        results = self._source.report.results
        missing = next((each.case_id for each in results if (each.case_id, each.case_hash) not in today), None)
        if missing:
            raise NotRebuildableError(f"the case {missing!r} has been edited or removed since")

    def _carried_over(self, plan: Plan, saved: Unfinished, suite: Suite) -> Plan:
        source = saved.run
        today = {job.case.id: job.case for job in plan.jobs}
        changes = {
            "created_at": source.metadata.created_at or source.report.timestamp,
            "supersedes": self._sides.same_answers,
            "confirmation": None,
        }
        return Plan(
            suite,
            suite.scrubber.scrub(source.metadata.model_copy(update=changes)),
            [carried_over(result, today[result.case_id], suite) for result in source.report.results],
            recorded_in=saved.recorded_in,
            retests=[suite.scrubber.scrub(retest) for retest in source.report.retests],
            interrupted=suite.scrubber.scrub(source.report.interrupted),
            is_only_retested=True,
        )
