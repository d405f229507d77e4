"""Retest the cases that changed since a baseline, on both setups where that can be done."""

import asyncio
import logging
from collections.abc import Collection, Sequence
from contextlib import AsyncExitStack
from itertools import dropwhile

from holodeck.analysis.comparison import Comparison
from holodeck.analysis.gate import without_known_failures
from holodeck.analysis.retesting import Investigation, Trial
from holodeck.analysis.series import has_same_setup
from holodeck.api.rebuilding import Rebuilder, announce_imports
from holodeck.config.setups import NotRebuildableError
from holodeck.errors import ConfigError
from holodeck.reports import retests as wording
from holodeck.runner.extra_attempts import LiveSetup, Pacer, live
from holodeck.runner.journal import Journal
from holodeck.runner.plan import Plan
from holodeck.runner.schedule import Observer
from holodeck.runner.stoppable import Stoppable
from holodeck.runs.entry import RunEntry
from holodeck.runs.format import EvalRun, tally_of_retests
from holodeck.runs.identity import files_that_differ
from holodeck.runs.reasons import reasons
from holodeck.runs.retests import Confirmation, Direction, Retest, Setup, StopReason
from holodeck.usercode.calls import in_thread

log = logging.getLogger(__name__)


class Retester:
    """The retests of one run. The rebuilder's agent file has that run's setup."""

    def __init__(self, rebuilder: Rebuilder, directions: Collection[Direction]) -> None:
        self._rebuilder = rebuilder
        self._directions = directions
        self._work = Stoppable()
        self._one_sided_because: str | None = None
        self._stopped: StopReason | None = None

    def stop(self) -> None:
        """Interrupt the retests, from any thread or a signal handler. Those that are done are kept."""
        self._work.stop()

    async def confirm(
        self, run: EvalRun, comparison: Comparison, history: Sequence[RunEntry], journal: Journal, observer: Observer
    ) -> None:
        """Add retests to a run, and what they show. With no case changed, nothing is called and nothing is added."""
        investigation = Investigation(without_known_failures(comparison), history, self._directions)
        if not investigation.cases:
            return
        await self._work.run(self._retest(run, comparison, investigation, journal, observer))
        investigation.settle()
        base = comparison.base.last
        old_name, new_name = wording.setup_names(base, comparison.new.last)
        spent = tally_of_retests(run.report.retests)
        run.metadata.confirmation = Confirmation(
            baseline=base.id,
            baseline_created_at=base.created_at.isoformat(),
            old_name=old_name,
            new_name=new_name,
            one_sided_because=self._one_sided_because,
            old_may_be_new=investigation.old_may_be_new,
            findings=investigation.findings(),
            is_drop=investigation.is_drop,
            stopped="interrupted" if self._work.interrupted else self._stopped,
            error=_first_error(run.report.retests),
            attempts=spent.total,
            cost=spent.cost,
            judge_cost=spent.judge_cost,
            user_cost=spent.user_cost,
        )

    async def _retest(
        self, run: EvalRun, comparison: Comparison, investigation: Investigation, journal: Journal, observer: Observer
    ) -> None:
        plans = await asyncio.wrap_future(in_thread(lambda: self._plans(comparison, investigation.cases)))
        investigation.has_old_setup = "old" in plans
        investigation.old_may_be_new = "old" in plans and plans["old"].may_keep_a_setup
        _count_earlier_retests(run, plans, investigation)
        trials = investigation.next_trials()
        if not trials:
            return
        self._announce(run, comparison.base.last, investigation)
        observer.expect_retests(investigation.most_attempts)
        suite = plans["new"].suite
        pacer = Pacer(suite.invocation.budget, suite.settings.parallel_test_cases)

        async def make(trial: Trial) -> None:
            setup = setups[trial.setup]
            result = await pacer.attempt(setup, trial.case, journal.files)
            if result is None:
                self._stopped = "max cost"
                return
            retest = Retest(setup=trial.setup, setup_hash=setup.plan.metadata.setup_hash, result=result)
            run.report.retests.append(retest)
            journal.add(retest)
            investigation.add(trial, result.status)
            observer.add_retest()

        async with AsyncExitStack() as stack:
            setups = await self._started(plans, stack, observer)
            investigation.has_old_setup = "old" in setups
            while trials and not (self._stopped or self._work.interrupted):
                async with asyncio.TaskGroup() as group:
                    for trial in trials:
                        if trial.setup in setups:
                            group.create_task(make(trial))
                if "old" in plans and plans["old"].own_import and investigation.seems_taken_over:
                    setups = await self._started(await self._without_old(run, investigation), stack, observer)
                trials = investigation.next_trials()
        if investigation.old_setup.is_retired:
            self._one_sided_because = "every attempt with it broke, as when a model is retired"

    async def _without_old(self, run: EvalRun, investigation: Investigation) -> dict[Setup, Plan]:
        """Two imports still share what they set in a library or a variable, so the old one may answer for both."""
        investigation.go_on_without_old()
        for retest in dropwhile(lambda each: each.setup == "new", run.report.retests):
            if retest.setup == "new":
                retest.setup_hash = ""  # No later command counts it either.
        self._one_sided_because = (
            "the new setup behaved like the old one after that had run, as if they shared a library's settings. "
            "Those retests were not counted"
        )
        announce_imports(self._rebuilder.today, "the new setup")
        plan = await asyncio.wrap_future(in_thread(lambda: self._rebuilder.plan_afresh(self._rebuilder.today)))
        return {"new": plan}

    def _plans(self, comparison: Comparison, cases: Collection[str]) -> dict[Setup, Plan]:
        plans: dict[Setup, Plan] = {"new": self._rebuilder.plan()}
        try:
            old = self._old_plan(comparison.base.last, comparison.new.last)
            if not _has_the_same_cases(old, plans["new"], cases):
                raise NotRebuildableError("its cases differ from today's")
            plans["old"] = old
        except NotRebuildableError as error:
            self._one_sided_because = plans["new"].suite.scrubber.text(str(error))
        return plans

    def _old_plan(self, base: RunEntry, new: RunEntry) -> Plan:
        target = self._rebuilder.today.agent.target
        if target and target.url:
            raise NotRebuildableError("the agent is behind a URL")
        if has_same_setup(base, new):
            raise NotRebuildableError("its prompt, model and code are the same as this run's")
        changed = files_that_differ(base.files_read, new.files_read)
        if changed:
            raise NotRebuildableError(f"{changed[0]} has changed since")
        switches = self._rebuilder.switches_of(base)
        if switches:
            raise NotRebuildableError(f"its param {switches[0]} is a switch, which may have side effects")
        announce_imports(self._rebuilder.today, "the old setup")
        return self._rebuilder.plan_setup_of(base)

    async def _started(
        self, plans: dict[Setup, Plan], stack: AsyncExitStack, observer: Observer
    ) -> dict[Setup, LiveSetup]:
        setups = {}
        for name, plan in plans.items():
            plan.suite.throttles.on_pause = observer.pause
            try:
                setups[name] = await stack.enter_async_context(live(plan))
            except ConfigError as error:
                if name == "new":
                    raise
                self._one_sided_because = plan.suite.scrubber.text(f"it did not start: {error}")
        return setups

    def _announce(self, run: EvalRun, base: RunEntry, investigation: Investigation) -> None:
        """An attempt is reckoned at what the dearest of these cases cost under either setup."""
        changed = set(investigation.cases)
        results = [result for result in run.report.results if result.case_id in changed]
        costs = [result.cost for result in results]
        if investigation.has_old_setup:
            costs += [attempt.cost for attempt in base.attempts if attempt.case in changed]
        of_others = max((result.judge_cost or 0) + (result.user_cost or 0) for result in results)
        dearest = max(filter(None, costs), default=0) + of_others
        most = investigation.most_attempts
        log.info("%s", wording.announcement(len(changed), most, dearest, self._one_sided_because))
        others = [f"{name}={value}" for name, value in base.series if run.metadata.params.get(name) != value]
        if others and investigation.has_old_setup:
            log.info("The old setup has %s.", ", ".join(others))


def _first_error(retests: Sequence[Retest]) -> str | None:
    broken = [each.result for each in retests if each.setup == "new" and each.result.outcome == "broken"]
    return "; ".join(reasons(broken[0])) if broken else None


def _has_the_same_cases(old: Plan, new: Plan, cases: Collection[str]) -> bool:
    hashes = [{job.case.id: job.case.hash for job in plan.jobs} for plan in (old, new)]
    return all(hashes[0].get(case) == hashes[1][case] for case in cases)


def _count_earlier_retests(run: EvalRun, plans: dict[Setup, Plan], investigation: Investigation) -> None:
    """Those of a run that is resumed or confirmed again. Any that broke get another try."""
    changed = set(investigation.cases)
    for retest in run.report.retests:
        plan = plans.get(retest.setup)
        is_of_these_setups = plan and plan.metadata.setup_hash == retest.setup_hash
        if is_of_these_setups and retest.result.case_id in changed and retest.result.outcome != "broken":
            investigation.add(Trial(retest.result.case_id, retest.setup), retest.result.status)
