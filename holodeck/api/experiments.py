"""Make attempts on mixtures of two setups, count them, and notice when they keep breaking."""

from pathlib import Path
from typing import Protocol

from holodeck.analysis.availability import Availability
from holodeck.analysis.blaming import Mixture
from holodeck.api.mixtures import Mixtures
from holodeck.errors import ConfigError
from holodeck.runner.extra_attempts import Pacer, cost_of
from holodeck.runner.plan import Plan
from holodeck.runner.setup_pool import SetupPool
from holodeck.runs.blame import Stop
from holodeck.runs.reasons import reasons
from holodeck.runs.results import CUT_SHORT, TestResult
from holodeck.runs.tally import total_cost

_BROKEN_IN_AN_OUTAGE = 12
"""So many attempts in a row with no verdict end the search."""


class BlameObserver(Protocol):
    """Whoever follows a search."""

    def update(self, calls: int, cases_done: int) -> None:
        """An attempt has finished."""

    def pause(self, until: float) -> None:
        """A rate limit holds calls back until this `time.monotonic()`."""


class StoppedError(Exception):
    """No more attempts can be made."""

    def __init__(self, stop: Stop) -> None:
        self.stop: Stop = stop


class OldModelError(Exception):
    """Every attempt with the old model has broken."""


class Experiments:
    """The attempts of one search. `close` stops the servers that they started."""

    def __init__(self, mixtures: Mixtures, observer: BlameObserver, recorded: Path) -> None:
        """`recorded` is a folder for the files that attempts record."""
        self._mixtures = mixtures
        self._observer = observer
        self._recorded = recorded
        suite = mixtures.new_plan.suite
        self._pacer = Pacer(suite.invocation.budget, suite.settings.parallel_test_cases)
        self._pool = SetupPool(self._plan_of, self._pacer.turns)
        self._costs: list[float | None] = []
        self._of_any_model = Availability()
        self._of_old_model = Availability()
        self.calls = 0
        self.last_error: str | None = None
        """Why the last attempt that broke did so."""

    @property
    def cost(self) -> float | None:
        """What the attempts have cost, if that is known."""
        return total_cost(self._costs)

    @property
    def has_any_verdict(self) -> bool:
        """Whether any attempt has passed or failed."""
        return self._of_any_model.has_answered

    @property
    def is_breaking(self) -> bool:
        """Whether the last few attempts all broke."""
        return self._of_any_model.is_breaking

    async def ask(self, case: str, mixture: Mixture) -> bool | None:
        """Return whether an attempt passed, or None if it has no verdict. Raises StoppedError or OldModelError."""
        if self._of_any_model.broken >= _BROKEN_IN_AN_OUTAGE:
            raise StoppedError("outage")
        result = await self._attempt(case, mixture)
        has_verdict = result is not None and result.status in ("passed", "failed")
        self._of_any_model.add(has_verdict=has_verdict)
        if self._mixtures.has_old_model(mixture):
            self._of_old_model.add(has_verdict=has_verdict)
            if self._of_old_model.is_retired:
                raise OldModelError
        return result.passed if result and has_verdict else None

    async def close(self) -> None:
        """Stop every setup's servers."""
        await self._pool.close()

    def _plan_of(self, setup: Mixture) -> Plan:
        plan = self._mixtures.plan(setup)
        plan.suite.throttles.on_pause = self._observer.pause
        return plan

    async def _attempt(self, case: str, mixture: Mixture) -> TestResult | None:
        """None if today's agent cannot run with this mixture."""
        try:
            async with self._pool.using(self._mixtures.setup_of(mixture)) as setup:
                if not setup.has_case(case):
                    raise ConfigError(f"with other params, there is no case {case!r}")
                result = await self._pacer.attempt(setup, case, self._recorded, self._mixtures.prompt(mixture))
        except ConfigError as error:
            self.last_error = self._mixtures.new_plan.suite.scrubber.text(str(error))
            return None
        if result is None:
            raise StoppedError("max cost")
        self.calls += 1
        if result.broken_by not in CUT_SHORT:
            self._costs.append(cost_of(result))
        if result.broken_by:
            self.last_error = next(iter(reasons(result)), None)
        return result
