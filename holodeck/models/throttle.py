"""Keep the calls of one account within its rate limits, which we learn of only by being refused.

A refusal pauses every call. When the pause ends one call goes, and more may run at once with each answer and with each
moment that brings no refusal. Calls wait in the order in which they were first made.
"""

import asyncio
import heapq
import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from holodeck.errors import StepError
from holodeck.models.messages import FatalError, SetupError

OnPause = Callable[[float], None]
"""Gets the `time.monotonic()` at which calls go on."""

_SHORTEST_PAUSE_S = 0.05
_LONGEST_GUESS_S = 5
_WINDOW_S = 61
"""Limits are set by the minute."""
_RAMP_S = 0.25
"""A refusal comes sooner than this, so a call that has had none by then was accepted."""
_REFUSALS_AT_THE_FRONT = 2
"""A large request needs the limit to refill for it, but one that never fits must not hold up the rest."""
_PAUSES_AT_THE_CAP = 10
"""For how many times a pause's length a cap on calls at once is kept to, before more are tried again."""
_REQUESTS_TO_BLAME_THE_ACCOUNT = 3


@dataclass(slots=True)
class Ticket:
    """One request's place in line, through all its tries."""

    number: int
    place: int
    refusals: int = 0
    answers_when_passed: int | None = None
    """How many answers the account had given when this was first sent to the back."""


class _CapOnCalls:
    """Tells a limit on calls at once from one on their rate: it is met again with as many calls under way."""

    def __init__(self) -> None:
        self.level = 0
        """How many calls were under way and accepted at the last pause."""
        self.peak = 0
        """The most that have been tried at once since then."""
        self.pause_s = 0.0
        self._accepted = 0
        self._until = 0.0

    def note_accepted(self, running: int) -> None:
        """During a pause, the calls that still run are those that were accepted."""
        self._accepted = max(self._accepted, running)

    def end_pause(self, running: int) -> None:
        self.note_accepted(running)
        # Where far more ran at once in between, the like numbers are chance.
        if 0 < self._accepted == self.level and self.peak <= 2 * self.level + 2:
            self._until = time.monotonic() + _PAUSES_AT_THE_CAP * self.pause_s
        self.level = self._accepted or self.level
        self._accepted = 0
        self.peak = 0

    def is_in_force(self) -> bool:
        return bool(self._until) and time.monotonic() < self._until


class Throttle:
    """The line in which one account's calls wait."""

    def __init__(self, name: str, most_at_once: int, timeout: float, on_pause: OnPause) -> None:
        """`timeout` is how many seconds the account may refuse every call."""
        self._name = name
        self._most_at_once = most_at_once
        self._timeout = timeout
        self._on_pause = on_pause
        self._places = itertools.count()
        self._waiting: list[tuple[int, asyncio.Future[None]]] = []
        self._running = 0
        self._allowed = most_at_once
        self._cap = _CapOnCalls()
        self._paused_until: float | None = None
        self._stated_until = 0.0
        self._timer: asyncio.TimerHandle | None = None
        """Ends the pause or, when there is none, allows one more call."""
        self._first_call_at: float | None = None
        self._answers = 0
        self._stalled_since: float | None = None
        self._refused_in_stall: set[int] = set()
        self._closed_by: FatalError | None = None

    def stop(self) -> None:
        """Leave no timer on the event loop, which may be the caller's."""
        if self._timer:
            self._timer.cancel()

    def ticket(self) -> Ticket:
        """Return a place at the back of the line."""
        place = next(self._places)
        return Ticket(place, place)

    async def acquire(self, ticket: Ticket) -> None:
        """Wait until a call may be made. Raises FatalError once the account is known to take none."""
        self._first_call_at = self._first_call_at or time.monotonic()
        if self._waiting or self._running >= self._limit():
            await self._wait_in_line(ticket)
        else:
            self._start_call()
        if self._closed_by:
            self.release()
            raise FatalError.of(self._closed_by, self._closed_by.advice)

    def release(self) -> None:
        """End a call that `acquire` has allowed."""
        self._running -= 1
        self._admit()

    def answered(self) -> None:
        """Note that a call, which is not yet released, has succeeded."""
        self._answers += 1
        self._stalled_since = None
        self._refused_in_stall.clear()
        if self._paused_until is None:
            self._allowed = min(self._allowed + 1, self._most_at_once)
            return
        self._cap.note_accepted(self._running)
        if time.monotonic() >= self._stated_until:  # The limit may be on calls at once, and one has just ended.
            self._resume()

    def refused(self, ticket: Ticket, error: StepError) -> float:
        """Note a 429, and return the seconds for which this request alone must wait.

        Raises FatalError if the account has refused every call for too long, or says that it will, and SetupError if
        it may be only this request that it never takes.
        """
        now = time.monotonic()
        self._stalled_since = self._stalled_since or now
        self._refused_in_stall.add(ticket.number)
        stalled_s = now - self._stalled_since
        stated_s = max(error.retry_after or 0, 0)
        self._give_up_if_hopeless(error, stated_s, stalled_s)
        others_get_through = ticket.answers_when_passed is not None and self._answers > ticket.answers_when_passed
        self._count_refusal(ticket)
        if not stated_s:
            self._pause(now, self._guess_pause(now, stalled_s))
        elif others_get_through:
            self._on_pause(now)
            return stated_s
        else:
            self._stated_until = max(self._stated_until, now + stated_s)
            self._pause(now, max(stated_s, stalled_s / 100))  # Tiny waits that go on are believed less and less.
        return 0

    def close(self, error: FatalError) -> None:
        """Make every call that waits, and every later one, raise this at once."""
        self._closed_by = error
        self._admit()

    def _give_up_if_hopeless(self, error: StepError, stated_s: float, stalled_s: float) -> None:
        limit = f"execution.rate_limit_timeout is {self._timeout:g}"
        stopped = f"The run stopped because {self._name}"
        if stated_s > self._timeout:
            raise FatalError.of(error, f"{stopped} asks for a wait of {stated_s:,.0f} s, and {limit}.")
        if stalled_s <= self._timeout or self._running > 1:
            return
        if len(self._refused_in_stall) >= _REQUESTS_TO_BLAME_THE_ACCOUNT:
            raise FatalError.of(error, f"{stopped} has refused every call for {stalled_s:,.0f} s, and {limit}.")
        self._stalled_since = None
        refusal = StepError(f"{error} (it was refused for {stalled_s:,.0f} s, and {limit})")
        raise SetupError.of(refusal, "The request may be larger than the whole limit.")

    def _count_refusal(self, ticket: Ticket) -> None:
        ticket.refusals += 1
        if ticket.refusals % _REFUSALS_AT_THE_FRONT == 0:
            ticket.place = next(self._places)
            if ticket.answers_when_passed is None:
                ticket.answers_when_passed = self._answers

    def _guess_pause(self, now: float, stalled_s: float) -> float:
        """A limit that refills evenly has room again within its pace. One that resets is met at most a tenth late."""
        if stalled_s > _WINDOW_S:  # Refused calls may count against the limit, and so keep it shut.
            return _WINDOW_S
        pace_s = 0.0
        if self._answers and self._first_call_at:
            pace_s = (now - self._first_call_at) / self._answers
        return min(max(pace_s / 2, stalled_s / 10), _LONGEST_GUESS_S)

    def _pause(self, now: float, seconds: float) -> None:
        self._cap.pause_s = seconds
        self._paused_until = max(self._paused_until or 0, now + max(seconds, _SHORTEST_PAUSE_S))
        self._set_timer(self._paused_until - now, self._resume)
        self._on_pause(self._paused_until)

    def _resume(self) -> None:
        self.stop()
        self._paused_until = None
        self._cap.end_pause(self._running)
        self._allowed = self._running
        self._ramp_up(steps_so_far=0)

    def _ramp_up(self, steps_so_far: int) -> None:
        """Allow one more call, and soon one more, then two, then four."""
        step = 2 ** max(0, steps_so_far - 1)
        self._allowed = min(self._allowed + step, self._most_at_once)
        if self._cap.is_in_force():
            self._set_timer(_RAMP_S, lambda: self._ramp_up(0))
        elif self._allowed < self._most_at_once:
            self._set_timer(_RAMP_S, lambda: self._ramp_up(steps_so_far + 1))
        self._admit()

    def _set_timer(self, seconds: float, then: Callable[[], None]) -> None:
        self.stop()
        self._timer = asyncio.get_running_loop().call_later(seconds, then)

    def _limit(self) -> float:
        """How many calls may run at once now."""
        if self._closed_by:
            return math.inf
        if self._paused_until is not None:
            return 0
        if self._cap.is_in_force():
            self._allowed = min(self._allowed, self._cap.level)
        return self._allowed

    async def _wait_in_line(self, ticket: Ticket) -> None:
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (ticket.place, turn))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.release()
            raise

    def _admit(self) -> None:
        while self._waiting and self._running < self._limit():
            _, turn = heapq.heappop(self._waiting)
            if not turn.cancelled():
                self._start_call()
                turn.set_result(None)

    def _start_call(self) -> None:
        self._running += 1
        self._cap.peak = max(self._cap.peak, self._running)


class Throttles:
    """One for each account of a run, whether the agent, a judge or the embeddings use it."""

    def __init__(self, timeout: float, note: Callable[[str], None]) -> None:
        self._timeout = timeout
        self._note = note
        self._by_account: dict[object, Throttle] = {}
        self.on_pause: OnPause = lambda _: None

    def of(self, account: object, name: str, most_at_once: int) -> Throttle:
        """Return an account's throttle. `name` is how messages speak of it."""

        def on_pause(until: float) -> None:
            self._note(
                f"The run hit a rate limit of {name}, and slowed down. The waiting does not count as the agent's time."
            )
            self.on_pause(until)

        if account not in self._by_account:
            self._by_account[account] = Throttle(name, most_at_once, self._timeout, on_pause)
        return self._by_account[account]

    def stop(self) -> None:
        """Stop each, once the run has ended."""
        for throttle in self._by_account.values():
            throttle.stop()
