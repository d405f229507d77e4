"""Run the planned cases side by side, until they are done or the user stops them."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from holodeck.agent.answer import Responder
from holodeck.agent.retries import elapsed_ms
from holodeck.runner.attempt import run_attempt
from holodeck.runner.journal import Journal
from holodeck.runner.plan import Plan
from holodeck.runs.format import EvalRun
from holodeck.runs.results import TestResult

log = logging.getLogger(__name__)

OnResult = Callable[[TestResult], None]


class Schedule:
    def __init__(self, plan: Plan, journal: Journal) -> None:
        self._plan, self._journal = plan, journal
        self._pending = enumerate(plan.cases)
        self._results: dict[int, TestResult] = {}
        self._task: asyncio.Task[None] | None = None
        self.interrupted = False

    def run(self, on_result: OnResult) -> EvalRun:
        """The run, with results in file order. It is incomplete if `stop` was called."""
        started = time.perf_counter()
        self._journal.add(self._plan.run_of([]))
        with suppress(asyncio.CancelledError):
            asyncio.run(self._run(on_result))
        return self._plan.run_of([self._results[index] for index in sorted(self._results)], elapsed_ms(started))

    def stop(self) -> None:
        """Safe in a signal handler. Asking twice changes nothing, so a second Ctrl+C cannot lose the run."""
        if not self.interrupted:
            self.interrupted = True
            if self._task and not self._task.done():
                self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    async def _run(self, on_result: OnResult) -> None:
        self._task = asyncio.current_task()
        if self.interrupted:
            return
        workers = min(self._plan.settings.parallel_test_cases, len(self._plan.cases))
        async with self._plan.running() as responder, asyncio.TaskGroup() as group:
            for _ in range(workers):
                group.create_task(self._work(responder, on_result))

    async def _work(self, responder: Responder, on_result: OnResult) -> None:
        for index, case in self._pending:
            # Scrubbed only now: the checks must see the answer as it was given.
            result = self._plan.scrubber.scrub(await run_attempt(case, responder, self._plan.attachments))
            log.debug("%s: %s in %d ms", result.case_id, result.outcome, result.execution_time_ms)
            self._results[index] = result
            self._journal.add(result)
            with suppress(OSError):  # A closed terminal is no reason to lose the run.
                on_result(result)
