"""Make the planned attempts side by side, until they are done or something stops them."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from holodeck.agent.answer import Responder
from holodeck.cli import gc_tuning
from holodeck.models.messages import FatalError
from holodeck.models.retries import elapsed_ms
from holodeck.models.throttle import OnPause
from holodeck.recording import Recording, following_threads, recording_into
from holodeck.runner.attempt import Job, Mistake, run_attempt
from holodeck.runner.journal import Journal, Reading
from holodeck.runner.plan import Plan
from holodeck.runner.records import add_records
from holodeck.runs.files import copy_files
from holodeck.runs.format import EvalRun
from holodeck.runs.results import TestResult
from holodeck.usercode import calls, file_tracking

log = logging.getLogger(__name__)

OnResult = Callable[[TestResult], None]

MISTAKES_TO_STOP = 3


class Schedule:
    def __init__(self, plan: Plan, journal: Journal) -> None:
        self._plan, self._journal = plan, journal
        self.jobs = {index: slot for index, slot in enumerate(plan.slots) if isinstance(slot, Job)}
        self._pending = deque(self.jobs.items())
        self._one_finished = asyncio.Event()
        plan.suite.invocation.budget.begin_run()
        self._results = {index: slot for index, slot in enumerate(plan.slots) if isinstance(slot, TestResult)}
        self._task: asyncio.Task[None] | None = None
        self.interrupted = False
        self.stopped_because: str | None = None
        """Why no further attempt is begun. Those under way finish, since they are paid for."""
        self._mistakes: list[Mistake] | None = []
        """What the attempts so far have met in the setup. None once one has met nothing of the kind."""
        self._fatal: Mistake | None = None
        self._is_paused = False
        with suppress(OSError):
            copy_files(plan.inherited_files(), plan.recorded_in, journal.files)
        journal.add(plan.run_of([]))
        self._lines = {index: journal.add(result) for index, result in self._results.items()}

    def run(self, on_result: OnResult, on_pause: OnPause) -> EvalRun:
        """The run, with results in file order. It is incomplete if it was stopped."""
        started = time.perf_counter()
        self._plan.suite.throttles.on_pause = on_pause
        with suppress(asyncio.CancelledError), following_threads(), calls.contained():
            asyncio.run(self._run(on_result))
        gc_tuning.keep_what_exists()
        return self._plan.run_of([self._results[index] for index in sorted(self._results)], elapsed_ms(started))

    @property
    def lines(self) -> list[bytes]:
        """The run's results as JSON, which saving need not make again."""
        return [self._lines[index] for index in sorted(self._results)]

    @property
    def mistake(self) -> Mistake | None:
        """A fatal one, or a wrong key or the like that the first few attempts have all met. No more are begun."""
        if self._fatal:
            return self._fatal
        return self._mistakes[0] if self._mistakes and len(self._mistakes) >= MISTAKES_TO_STOP else None

    def stop(self) -> None:
        """Safe in a signal handler. Asking twice changes nothing, so a second Ctrl+C cannot lose the run."""
        if not self.interrupted:
            self.interrupted = True
            if self._task and not self._task.done():
                self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    async def _run(self, on_result: OnResult) -> None:
        self._task = asyncio.current_task()
        if self.interrupted or not self.jobs:
            return
        workers = min(self._plan.suite.settings.parallel_test_cases, len(self.jobs))
        async with self._plan.running() as responder:
            # Refusals come faster than answers. If an attempt under way gets through after all, the run goes on.
            while True:
                async with asyncio.TaskGroup() as group:
                    for _ in range(workers):
                        group.create_task(self._work(responder, on_result))
                if self._fatal:
                    self.stopped_because = "no further call could succeed"
                elif self.mistake:
                    self.stopped_because = "the first attempts all met a mistake in the setup"
                if self.mistake or not self._is_paused:
                    break
                self._is_paused = False

    async def _work(self, responder: Responder, on_result: OnResult) -> None:
        suite = self._plan.suite
        budget = suite.invocation.budget
        while pending := await self._next_job():
            index, job = pending
            with recording_into(recording := Recording()):
                result, mistake = await run_attempt(job, responder, suite.attachments)
            if earlier := job.earlier:  # What its agent recorded stands; its graders have recorded afresh.
                result.metrics = [each for each in earlier.metrics if not each.by_grader]
                result.outputs, result.facts = (
                    [each for each in earlier.outputs if not each.by_grader],
                    dict(earlier.facts),
                )
            add_records(result, list(recording.entries), self._journal.files, suite.scrubber.text)
            # Scrubbed only now: the checks must see the answer as it was given.
            result = suite.scrubber.scrub(result)
            log.debug("%s: %s in %d ms", result.case_id, result.outcome, result.execution_time_ms)
            self._results[index] = result
            if file_tracking.has_news():
                self._journal.add(Reading(files_read=self._plan.files_read()))
            self._lines[index] = self._journal.add(result)
            budget.finish(result)
            self._one_finished.set()
            self._count_mistake(mistake and mistake._replace(text=suite.scrubber.text(mistake.text)))
            with suppress(OSError):  # A closed terminal is no reason to lose the run.
                on_result(result)
            await asyncio.sleep(0)  # Cached attempts never wait, and would keep Ctrl+C from being heard.

    async def _next_job(self) -> tuple[int, Job] | None:
        """Waits until the budget has room for it. None when there is none to begin."""
        budget = self._plan.suite.invocation.budget
        while self._pending and not (self.stopped_because or self._is_paused):
            if budget.begin(turns=len(self._pending[0][1].case.case.questions)):
                return self._pending.popleft()
            self.stopped_because = budget.ended_because
            if not self.stopped_because:
                self._one_finished.clear()
                await self._one_finished.wait()
        return None

    def _count_mistake(self, mistake: Mistake | None) -> None:
        if mistake and issubclass(mistake.kind, FatalError):
            self._fatal = self._fatal or mistake
        self._mistakes = [*self._mistakes, mistake] if mistake and self._mistakes is not None else None
        self._is_paused |= self.mistake is not None
