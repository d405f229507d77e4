"""Retry a step after a transient error, and wait out a rate limit."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeVar

from holodeck.errors import StepError
from holodeck.models.messages import FatalError, UsageTracker
from holodeck.models.throttle import Throttle, Ticket
from holodeck.recording import Recording, current_recording, recording_into
from holodeck.redaction.scrubber import KNOWN
from holodeck.runs.results import Try

T = TypeVar("T")
log = logging.getLogger(__name__)

FIRST_WAIT_S = 0.5
LONGEST_BACKOFF_S = 30
LONGEST_WAIT_S = 120


class RetryPolicy(NamedTuple):
    timeout: float
    """Seconds for each try."""
    retries: int
    throttle: Throttle
    waits_out_limits: bool = True
    """False where a 429 may have come halfway through the work, and so counts as one of the retries."""


def elapsed_ms(started: float) -> int:
    return round(1000 * (time.perf_counter() - started))


async def with_retries(
    step: str,
    work: Callable[[], Awaitable[T]],
    policy: RetryPolicy,
    tracker: UsageTracker,
    had_side_effects: Callable[[], Awaitable[bool]] | None = None,
) -> T:
    """Do the work, again if need be. The tracker gets the time of the try that counts, and a record of the others.

    `had_side_effects` is asked after a try broke. Work that is known to have had any is not done again.
    """
    throttle = policy.throttle
    ticket = throttle.ticket()
    recordings = _Recordings(is_target=step == "target")
    began = time.perf_counter()
    retries = 0
    while True:
        await throttle.acquire(ticket)
        started = time.perf_counter()
        try:
            with recording_into(recordings.begin_try()):
                async with asyncio.timeout(policy.timeout):
                    result = await work()
        except (TimeoutError, StepError) as raised:
            error = _as_step_error(raised, policy)
            wait = _tell_throttle(throttle, ticket, error)
        else:
            throttle.answered()
            recordings.keep_try()
            tracker.time_ms += elapsed_ms(started)
            tracker.waited_ms += round(1000 * (started - began))
            return result
        finally:
            throttle.release()

        broken = Try(step=step, error=str(error), duration_ms=elapsed_ms(started))
        if had_side_effects and await had_side_effects():
            raise error
        if error.is_rate_limit and policy.waits_out_limits:
            if ticket.refusals == 1:
                tracker.tries.append(broken)
        elif not error.transient or retries == policy.retries:
            raise error
        else:
            wait = max(wait, _backoff(error, retries))
            log.debug("%s broke; trying again in %.1f s: %s", step, wait, KNOWN.text(str(error)))
            recordings.drop_try(broken)
            tracker.tries.append(broken)
            retries += 1
        if wait:
            await asyncio.sleep(wait)


def _as_step_error(error: TimeoutError | StepError, policy: RetryPolicy) -> StepError:
    if isinstance(error, StepError):
        return error
    return StepError(f"timeout: no reply within {policy.timeout:g} s (--timeout)", transient=True)


def _tell_throttle(throttle: Throttle, ticket: Ticket, error: StepError) -> float:
    """Returns the seconds for which this request alone must wait."""
    try:
        if isinstance(error, FatalError):
            raise error
        return throttle.refused(ticket, error) if error.is_rate_limit else 0
    except FatalError as fatal:
        throttle.close(fatal)
        raise


def _backoff(error: StepError, retries: int) -> float:
    backoff = min(FIRST_WAIT_S * 2**retries, LONGEST_BACKOFF_S) * random.uniform(0.75, 1)
    if error.is_rate_limit:  # The throttle sees to the wait that the server asks for.
        return backoff
    wait = max(error.retry_after or 0, backoff)
    if wait > LONGEST_WAIT_S:
        raise StepError(f"{error} (the server asks to wait {wait:,.0f} s; the limit is {LONGEST_WAIT_S} s)")
    return wait


class _Recordings:
    """A target is run again from its start, so what it recorded in a try that broke belongs to that try."""

    def __init__(self, *, is_target: bool) -> None:
        self._attempt, self._is_target = current_recording(), is_target
        self._entries = self._attempt.entries if self._attempt and is_target else []
        self._before = len(self._entries)

    def begin_try(self) -> Recording | None:
        self._own = Recording(self._entries, attempt=self._attempt)
        return self._own if self._is_target else self._attempt

    def keep_try(self) -> None:
        if self._attempt:
            self._attempt.size += self._own.size

    def drop_try(self, broken: Try) -> None:
        self._own.entries = []  # A function that timed out may run on, and must not record into the next try.
        for entry in self._entries[self._before :]:
            if entry.what == "metric":
                broken.metrics.setdefault(entry.name, []).append(entry.value)
        del self._entries[self._before :]
