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

from holodeck.errors import StepError
from holodeck.models.messages import FatalError

OnPause = Callable[[float], None]
"""Gets the `time.monotonic()` at which calls go on."""

_SHORTEST_PAUSE_S = 0.05
_LONGEST_GUESS_S = 5
_RAMP_S = 0.25
"""A refusal comes sooner than this, so a call that has had none by then was accepted."""


class Throttle:
    def __init__(self, name: str, most_at_once: int, timeout: float, on_pause: OnPause) -> None:
        """`timeout` is how many seconds the account may refuse every call."""
        self._name, self._most_at_once, self._timeout, self._on_pause = name, most_at_once, timeout, on_pause
        self._allowed = most_at_once
        self._running = 0
        self._places = itertools.count()
        self._waiting: list[tuple[int, asyncio.Future[None]]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._paused_until: float | None = None
        self._stated_until = 0.0
        self._first_call_at: float | None = None
        self._answers = 0
        self._stalled_since: float | None = None
        self._closed_by: FatalError | None = None

    def place_in_line(self) -> int:
        return next(self._places)

    async def acquire(self, place: int) -> None:
        """Wait until a call may be made. Raises FatalError once the account is known to take none."""
        if self._first_call_at is None:
            self._first_call_at = time.monotonic()
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (place, turn))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.release()
            raise
        if self._closed_by:
            self.release()
            raise FatalError.of(self._closed_by, self._closed_by.advice)

    def release(self) -> None:
        self._running -= 1
        self._admit()

    def answered(self) -> None:
        self._answers += 1
        self._stalled_since = None
        if self._paused_until is None:
            self._allowed = min(self._allowed + 1, self._most_at_once)
        elif time.monotonic() >= self._stated_until:  # The limit may be on calls at once, and one has just ended.
            self._resume()

    def refused(self, error: StepError) -> None:
        """Pause for a 429. Raises FatalError if the account has refused every call for too long, or says it will."""
        now = time.monotonic()
        self._stalled_since = self._stalled_since or now
        stalled_s = now - self._stalled_since
        stated_s = max(error.retry_after or 0, 0)
        if stated_s > self._timeout:
            raise self._give_up(error, f"asks for a wait of {stated_s:,.0f} s")
        if stalled_s > self._timeout and self._running == 1:
            raise self._give_up(error, f"has refused every call for {stalled_s:,.0f} s")
        # Of a server that goes on stating tiny waits, fewer and fewer are believed.
        pause_s = max(stated_s, stalled_s / 100) if stated_s else self._guess_pause(now, stalled_s)
        self._stated_until = max(self._stated_until, now + stated_s)
        self._paused_until = max(self._paused_until or 0, now + max(pause_s, _SHORTEST_PAUSE_S))
        self._set_timer(self._paused_until - now, self._resume)
        self._on_pause(self._paused_until)

    def close(self, error: FatalError) -> None:
        """Every call that waits, and every later one, raises this at once."""
        self._closed_by = error
        self._admit()

    def _give_up(self, error: StepError, what: str) -> FatalError:
        advice = f"The run stopped because {self._name} {what}, and execution.rate_limit_timeout is {self._timeout:g}."
        return FatalError.of(error, advice)

    def _guess_pause(self, now: float, stalled_s: float) -> float:
        """A limit that refills evenly has room again within its pace. One that resets is met at most a tenth late."""
        pace_s = (now - (self._first_call_at or now)) / self._answers if self._answers else 0
        return min(max(pace_s / 2, stalled_s / 10), _LONGEST_GUESS_S)

    def _resume(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._paused_until = None
        self._allowed = self._running
        self._ramp_up()

    def _ramp_up(self) -> None:
        self._allowed = min(self._allowed + 1, self._most_at_once)
        if self._allowed < self._most_at_once:
            self._set_timer(_RAMP_S, self._ramp_up)
        self._admit()

    def _set_timer(self, seconds: float, then: Callable[[], None]) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, then)

    def _admit(self) -> None:
        allowed = self._allowed if self._paused_until is None else 0
        while self._waiting and self._running < (math.inf if self._closed_by else allowed):
            _, turn = heapq.heappop(self._waiting)
            if not turn.cancelled():
                self._running += 1
                turn.set_result(None)


class Throttles:
    """One for each account of a run, whether the agent, a judge or the embeddings use it."""

    def __init__(self, timeout: float, note: Callable[[str], None]) -> None:
        self._timeout, self._note = timeout, note
        self._by_account: dict[object, Throttle] = {}
        self.on_pause: OnPause = lambda _: None

    def of(self, account: object, name: str, most_at_once: int) -> Throttle:
        def on_pause(until: float) -> None:
            self._note(f"The run met a rate limit of {name}, and slowed down. The waiting is not in the agent's time.")
            self.on_pause(until)

        if account not in self._by_account:
            self._by_account[account] = Throttle(name, most_at_once, self._timeout, on_pause)
        return self._by_account[account]
