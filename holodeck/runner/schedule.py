"""Make the planned attempts side by side, until they are done or something stops them."""

import asyncio
import logging
import time
from collections import deque
from contextlib import nullcontext, suppress
from typing import Protocol

from holodeck.agent.answer import Responder
from holodeck.models.messages import FatalError
from holodeck.models.retries import elapsed_ms
from holodeck.raw_spans import LateSpans
from holodeck.runner.attempt import InterruptedAttempt, Job, Mistake
from holodeck.runner.journal import FilesRead, Journal
from holodeck.runner.late_spans import break_if_late, wait_for_late_spans
from holodeck.runner.plan import Plan
from holodeck.runner.recorded_attempt import recorded_attempt
from holodeck.runner.records import redacted_again
from holodeck.runner.stoppable import Stoppable
from holodeck.runs.files import copy_files
from holodeck.runs.format import EvalRun
from holodeck.runs.results import TestResult
from holodeck.runs.tally import Tally, tally
from holodeck.tracing.slots import MAX_WAITING, Slot, Slots
from holodeck.usercode import file_tracking

log = logging.getLogger(__name__)

MISTAKES_TO_STOP = 3
_YIELD_EVERY_S = 0.01
_SHARE_OF_TIME_FOR_KEYS = 0.01
_ALWAYS_FREE = nullcontext()


class Observer(Protocol):
    """Whoever follows a run, such as a progress bar."""

    def add(self, result: TestResult) -> None:
        """An attempt has finished."""

    def pause(self, until: float) -> None:
        """A rate limit holds calls back until this `time.monotonic()`."""

    def expect_retests(self, most: int) -> None:
        """The run's own attempts are done, and up to this many retests follow."""

    def add_retest(self) -> None:
        """A retest has finished."""


class Schedule:
    """The attempts of one run. Each result goes into the journal as it comes."""

    def __init__(self, plan: Plan, journal: Journal) -> None:
        self._plan = plan
        self._journal = journal
        jobs = [(index, slot) for index, slot in enumerate(plan.slots) if isinstance(slot, Job)]
        self._pending = deque(sorted(jobs, key=lambda pending: plan.ranks.get(pending[1].case.id, 0)))
        self._results = {index: slot for index, slot in enumerate(plan.slots) if isinstance(slot, TestResult)}
        self._one_finished = asyncio.Event()
        self._slots = Slots(plan.suite.settings.parallel_test_cases)
        self._work = Stoppable()
        self._yielded_at = 0.0
        self.stopped_because: str | None = None
        """Why no further attempt is begun. Those under way finish, since they are paid for."""
        self._mistakes: list[Mistake] | None = []
        """What the attempts so far have met in the setup. None once one has met nothing of the kind."""
        self._fatal: Mistake | None = None
        self._is_paused = False
        self._next_look_for_keys = 0.0
        self._watches: dict[int, list[LateSpans]] = {}
        self._failed_cases: set[str] = set()
        plan.suite.invocation.budget.begin_run()
        with suppress(OSError):
            copy_files(plan.inherited_files(), plan.recorded_in, journal.files)
        journal.add(plan.empty_run())
        self._lines = {index: journal.add(result) for index, result in self._results.items()}

    async def run(self, observer: Observer) -> tuple[EvalRun, Tally]:
        """Return the run and its counts. If this is stopped or cancelled, the run is incomplete."""
        started = time.perf_counter()
        self._plan.suite.throttles.on_pause = observer.pause
        await self._work.run(self._run(observer))
        took_ms = elapsed_ms(started)
        for index, watches in self._watches.items():
            if break_if_late(self._results[index], watches):
                self._lines[index] = self._results[index].model_dump_json().encode()
                self._add_to_journal(index)
        for note in self._plan.suite.lost_records.notes():
            self._plan.suite.note(note)
        self._redact_new_secrets()
        results = [self._results[index] for index in sorted(self._results)]
        counts = tally(results)
        return self._plan.run_of(results, counts, took_ms), counts

    @property
    def lines(self) -> list[bytes]:
        """The run's results as JSON, which saving need not make again."""
        return [self._lines[index] for index in sorted(self._results)]

    @property
    def mistake(self) -> Mistake | None:
        """A fatal one, or a wrong key or the like that the first few attempts have all met. No more are begun."""
        if self._fatal:
            return self._fatal
        if self._mistakes and len(self._mistakes) >= MISTAKES_TO_STOP:
            return self._mistakes[0]
        return None

    @property
    def lacks_saved_answers(self) -> bool:
        """Whether it stopped before it had scored every answer that an earlier run gave."""
        slots = enumerate(self._plan.slots)
        return any(isinstance(slot, Job) and slot.earlier and index not in self._results for index, slot in slots)

    def stop(self) -> None:
        """Interrupt the run, from any thread or a signal handler. Asking twice changes nothing."""
        self._work.stop()

    async def _run(self, observer: Observer) -> None:
        if not self._pending:
            return
        waiting = MAX_WAITING if self._plan.lends_slots else 0
        workers = min(self._plan.suite.settings.parallel_test_cases + waiting, len(self._pending))
        async with self._plan.running() as responder:
            # Refusals come faster than answers. If an attempt under way gets through after all, the run goes on.
            while True:
                async with asyncio.TaskGroup() as group:
                    for _ in range(workers):
                        group.create_task(self._make_attempts(responder, observer))
                if self._fatal:
                    self.stopped_because = "no further call could succeed"
                elif self.mistake:
                    self.stopped_because = "the first attempts all hit a configuration error"
                if self.mistake or not self._is_paused:
                    break
                self._is_paused = False
            await self._listen_on()

    async def _listen_on(self) -> None:
        try:
            await wait_for_late_spans(watch for watches in self._watches.values() for watch in watches)
        except asyncio.CancelledError:
            self._plan.suite.note("The run was interrupted while it listened for late spans, so calls may be missing.")
            raise

    async def _make_attempts(self, responder: Responder, observer: Observer) -> None:
        while True:
            # Unless slots are lent, there are only as many workers as slots.
            async with Slot(self._slots, may_be_lent=True) if self._plan.lends_slots else _ALWAYS_FREE:
                pending = await self._next_job()
                if not pending:
                    return
                await self._make_attempt(*pending, responder, observer)
            # Cached attempts never wait, and would keep Ctrl+C from being heard.
            if time.monotonic() - self._yielded_at > _YIELD_EVERY_S:
                await asyncio.sleep(0)
                self._yielded_at = time.monotonic()

    async def _make_attempt(self, index: int, job: Job, responder: Responder, observer: Observer) -> None:
        try:
            result, line, mistake, watches = await recorded_attempt(
                job, responder, self._plan.suite, self._journal.files
            )
        except InterruptedAttempt as interrupted:
            self._keep_interrupted(interrupted.result)
            raise
        self._results[index] = result
        self._lines[index] = line
        self._look_for_keys()
        self._add_to_journal(index)
        if watches:
            self._watches[index] = watches
        budget = self._plan.suite.invocation.budget
        budget.finish(result, job.case.case.most_turns)
        if job.earlier and budget.limit:  # Its answers show what an attempt costs, but an earlier command paid.
            budget.spent -= (result.cost or 0) + (result.user_cost or 0)
        self._one_finished.set()
        self._count_mistake(mistake)
        self._count_failure(result)
        with suppress(OSError):  # A closed terminal is no reason to lose the run.
            observer.add(result)

    def _look_for_keys(self) -> None:
        """One that the user's code has just fetched must not reach the journal."""
        started = time.perf_counter()
        if started >= self._next_look_for_keys:
            self._redact_new_secrets()
            self._next_look_for_keys = started + (time.perf_counter() - started) / _SHARE_OF_TIME_FOR_KEYS

    def _redact_new_secrets(self) -> None:
        """The user's code may have fetched some while it ran."""
        if not self._plan.suite.learn_secrets():
            return
        scrubber = self._plan.suite.scrubber
        for index, result in self._results.items():
            redacted = redacted_again(result, self._journal.files, scrubber)
            self._results[index] = redacted
            self._lines[index] = redacted.model_dump_json().encode()
        self._plan.interrupted = scrubber.scrub(self._plan.interrupted)

    def _keep_interrupted(self, result: TestResult) -> None:
        has_done_something = result.tool_invocations or result.token_usage
        if has_done_something and self._plan.agent_factory:  # A rescoring only replays.
            self._plan.interrupted.append(result)

    def _add_to_journal(self, index: int) -> None:
        result = self._results[index]
        log.debug("%s: %s in %d ms", result.case_id, result.outcome, result.execution_time_ms)
        if file_tracking.has_news():
            self._journal.add(FilesRead(**self._plan.suite.used_data.files(self._plan.metadata)))
        self._journal.add_line(self._lines[index])

    async def _next_job(self) -> tuple[int, Job] | None:
        """Waits until the budget has room for it. None when there is none to begin."""
        budget = self._plan.suite.invocation.budget
        # The user's async code may have swallowed the cancellation that an interruption sends.
        while self._pending and not (self.stopped_because or self._is_paused or self._work.interrupted):
            _, job = self._pending[0]
            if budget.begin(turns=job.case.case.most_turns):
                return self._pending.popleft()
            self.stopped_because = budget.ended_because
            if not self.stopped_because:
                self._one_finished.clear()
                await self._one_finished.wait()
        return None

    def _count_mistake(self, mistake: Mistake | None) -> None:
        if not mistake:
            self._mistakes = None
            return
        if issubclass(mistake.kind, FatalError):
            self._fatal = self._fatal or mistake
        if self._mistakes is not None:
            self._mistakes.append(mistake)
        self._is_paused |= self.mistake is not None

    def _count_failure(self, result: TestResult) -> None:
        most = self._plan.suite.invocation.max_failures
        if most and not result.passed:
            self._failed_cases.add(result.case_id)
            if len(self._failed_cases) >= most:
                self.stopped_because = self.stopped_because or "enough cases had failed"
