"""Attempts outside a run's plan, which are chosen as earlier ones come in."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from holodeck.agent.answer import Responder
from holodeck.agent.targets.base import TargetResponder
from holodeck.agent.tool_loop import ToolLoop
from holodeck.config.prompt import inline_prompt
from holodeck.runner.attempt import Job
from holodeck.runner.budget import Budget
from holodeck.runner.late_spans import break_if_late, wait_for_late_spans
from holodeck.runner.plan import Plan
from holodeck.runner.recorded_attempt import recorded_attempt
from holodeck.runs.results import TestResult
from holodeck.runs.tally import total_cost
from holodeck.tracing.slots import Slot, Slots
from holodeck.usercode.fresh_import import ImportTurns


def cost_of(result: TestResult) -> float | None:
    """Return what an attempt cost with its judges and its simulated user, if that is known."""
    return total_cost([result.cost, result.judge_cost, result.user_cost])


class Pacer:
    """Keeps extra attempts, under whichever setups, within the concurrency and `--max-cost`."""

    def __init__(self, budget: Budget, concurrency: int) -> None:
        self._budget = budget
        self._slots = Slots(concurrency)
        self._one_finished = asyncio.Event()
        self.turns = ImportTurns()

    async def attempt(
        self, setup: "LiveSetup", case_id: str, files: Path, prompt: str | None = None
    ) -> TestResult | None:
        """Make one attempt, or return None if the budget has no room for it. `prompt` replaces the setup's own."""
        job = setup.next_job(case_id, prompt)
        async with self.turns.of(setup.plan.own_import), Slot(self._slots, may_be_lent=setup.plan.lends_slots):
            while not self._budget.begin(turns=job.case.case.most_turns):
                if self._budget.ended_because:
                    return None
                self._one_finished.clear()
                await self._one_finished.wait()
            suite = setup.plan.suite
            result, _, _, watches = await recorded_attempt(job, setup.responder, suite, files, learns_secrets=True)
            self._budget.finish(result, job.case.case.most_turns)
            self._one_finished.set()
        await wait_for_late_spans(watches)
        break_if_late(result, watches)
        return result


class LiveSetup:
    """A setup whose servers are running, and that can answer any of its cases."""

    def __init__(self, plan: Plan, responder: Responder) -> None:
        self.plan = plan
        self.responder = responder
        self._cases = {job.case.id: job.case for job in plan.jobs}
        self._made = dict.fromkeys(self._cases, 0)

    def next_job(self, case_id: str, prompt: str | None = None) -> Job:
        """Return another attempt at a case, numbered from 1."""
        self._made[case_id] += 1
        return Job(self._cases[case_id], self._made[case_id], self._responder_with(prompt))

    def has_case(self, case_id: str) -> bool:
        """Return whether the setup has a case of this id."""
        return case_id in self._cases

    def _responder_with(self, prompt: str | None) -> Responder:
        """It shares the setup's model and tools, so nothing is started again."""
        if prompt is None or not isinstance(self.responder, ToolLoop | TargetResponder):
            return self.responder
        file = replace(self.plan.suite.file, prompt=inline_prompt(prompt))
        return replace(self.responder, prompt_for=file.prompt_for)


@asynccontextmanager
async def live(plan: Plan) -> AsyncIterator[LiveSetup]:
    """Start a plan's servers for extra attempts."""
    async with plan.running() as responder:
        yield LiveSetup(plan, responder)
