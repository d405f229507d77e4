"""`holodeck test blame`: find by experiment which edits between two runs broke which cases."""

import logging
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from holodeck.analysis import blaming
from holodeck.analysis.blamable import cases_to_blame
from holodeck.analysis.blaming import Mixture, Search
from holodeck.api.mended_prompt import MendedPrompt
from holodeck.api.mixtures import Mixtures
from holodeck.api.options import RunOptions
from holodeck.api.rebuilding import AgentLoader
from holodeck.api.session import AgentSession
from holodeck.errors import ConfigError
from holodeck.reports.blame import Estimate, Repair
from holodeck.runner.extra_attempts import Pacer, cost_of
from holodeck.runner.plan import Plan
from holodeck.runner.setup_pool import SetupPool
from holodeck.runner.stoppable import Stoppable
from holodeck.runs.blame import Blame, Culprit, Reason, Stop, Unexplained, blame_file, save_blame
from holodeck.runs.reasons import reasons
from holodeck.runs.results import TestResult
from holodeck.runs.tally import total_cost

log = logging.getLogger(__name__)

_BROKEN_IN_AN_OUTAGE = 12
"""So many attempts in a row with no verdict end the search."""


class BlameObserver(Protocol):
    """Whoever follows a search."""

    def update(self, calls: int, cases_done: int) -> None:
        """An attempt has finished."""

    def pause(self, until: float) -> None:
        """A rate limit holds calls back until this `time.monotonic()`."""


@dataclass(frozen=True)
class BlameResult:
    """What a search found, without secrets."""

    blame: Blame = field(default_factory=Blame)
    repair: Repair | None = None
    """What came of `--write`."""
    last_error: str | None = None
    """Why the last attempt that broke did so."""


class _StoppedError(Exception):
    def __init__(self, stop: Stop) -> None:
        self.stop: Stop = stop


class _OldModelError(Exception):
    """Every attempt with the old model has broken."""


class BlameSession(AgentSession):
    """Two saved runs, and today's agent to experiment on. No run is added to the history."""

    def __init__(
        self, load: AgentLoader, base: str, new: str, options: RunOptions, agent_path: str, write: Path | None = None
    ) -> None:
        file = load(params=options.params)
        file.require_variables()
        super().__init__(load, file, options, agent_path)
        self.report = self.project.compare(base, new)
        comparison = self.report.comparison
        self.cases = cases_to_blame(comparison)
        self._runs = comparison.base.last, comparison.new.last
        for name, run in zip((base, new), self._runs, strict=True):
            if run.agent_name != file.name:
                raise ConfigError(f"{name} is a run of {run.agent_name!r}, not of {file.name!r}.")
        self._mended = None
        if write:
            version = self.project.cached_run(comparison.new.last).metadata.prompt_version
            self._mended = MendedPrompt(write, version, file.prompt.version.file_path)

    def plan(self) -> "PendingBlame":
        """Split the difference into edits. This imports the user's code, calls no model, and raises ConfigError."""
        mixtures = Mixtures(self._rebuilder(self.file, self.options.params), *self._runs)
        today = {(job.case.id, job.case.hash) for job in mixtures.new_plan.jobs}
        unedited = {case for case, _ in today.intersection(self.report.comparison.pairs)}
        set_aside: dict[str, Reason] = {case: "case changed" for case in self.cases if case not in unedited}
        flaky = {case for case, label in self.report.labels.items() if label == "flaky"}
        cases = _Cases([case for case in self.cases if case in unedited], set_aside, flaky, self._dearest())
        return PendingBlame(mixtures, cases, blame_file(self.project.folder, *self._runs), self._mended)

    def _dearest(self) -> float | None:
        cases = set(self.cases)
        results = [result for run in self._runs for result in self.project.read_run(run).report.results]
        return max(filter(None, (cost_of(result) for result in results if result.case_id in cases)), default=None)


@dataclass(frozen=True)
class _Cases:
    searched: list[str]
    set_aside: dict[str, Reason]
    flaky: set[str]
    dearest: float | None
    """The cost of one attempt."""


class PendingBlame:
    """A search that is planned."""

    def __init__(self, mixtures: Mixtures, cases: _Cases, file: Path, mended: MendedPrompt | None) -> None:
        self._mixtures = mixtures
        self._cases = cases
        self._file = file
        self._mended = mended
        self._suite = mixtures.new_plan.suite
        self._work = Stoppable()
        self._stopped: Stop | None = None
        self._limits = list(mixtures.limits)
        self._always_made: Mixture = frozenset()
        self._search = self._new_search()
        self._costs: list[float | None] = []
        self._calls = 0
        self._broken_in_a_row = 0
        self._has_any_verdict = False
        self._last_error: str | None = None
        self._not_passing: list[str] | None = None
        self._model_edits = frozenset(at for at, edit in enumerate(mixtures.edits) if edit.changes_the_model)
        self._broken_with_old_model: int | None = 0 if self._model_edits else None
        """None once it has answered."""

    @property
    def estimate(self) -> Estimate:
        """What the search will take."""
        edits = len(self._mixtures.edits)
        cases = len(self._cases.searched) if edits else 0
        usual = blaming.usual_calls(edits) + bool(self._mended)
        most = blaming.MOST_CALLS + (blaming.MOST_CHECK_CALLS if self._mended else 0)
        limit = self._suite.invocation.budget.limit
        return Estimate(cases, edits, cases * usual, cases * most, self._cases.dearest, limit)

    def stop(self) -> None:
        """Interrupt the search, from any thread or a signal handler. What it has found is kept."""
        self._work.stop()

    async def execute(self, observer: BlameObserver) -> BlameResult:
        """Search, store the outcome for Compare, and write the mended prompt if that was asked for."""
        self._observer = observer
        self._pacer = Pacer(self._suite.invocation.budget, self._suite.settings.parallel_test_cases)
        self._pool = SetupPool(self._plan_of)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            self._recorded = Path(folder, "files")
            await self._work.run(self._experiment())
        if self._work.interrupted:
            self._stopped = "interrupted"
        blame = self._suite.scrubber.scrub(self._outcome())
        if blame.culprits or blame.is_finished:
            try:
                save_blame(blame, self._file)
            except OSError as error:
                log.warning("The outcome could not be saved for Compare: %s.", error.strerror)
        return BlameResult(blame, self._repair(), self._last_error)

    def _new_search(self, calls_made: int = 0) -> Search:
        edits = self._mixtures.every_edit - self._always_made
        cases = self._cases.searched if edits else []
        return Search(edits, cases, self._ask, self._cases.flaky, blaming.MOST_CALLS - calls_made)

    def _plan_of(self, settings: Mixture) -> Plan:
        plan = self._mixtures.plan(settings)
        plan.suite.throttles.on_pause = self._observer.pause
        return plan

    async def _experiment(self) -> None:
        try:
            await self._find_culprits()
            if self._mended and self._guilty_of_prompt:
                self._not_passing = await self._search.not_passing(self._harmless)
            if self._not_passing and self._broken_in_a_row >= blaming.TRIES_WHEN_BROKEN:
                self._stopped = "outage"
        except _StoppedError as error:
            self._stopped = error.stop
        finally:
            await self._pool.close()

    async def _find_culprits(self) -> None:
        """If the old model is retired, the other edits are still tried, on the new one."""
        try:
            await self._search.run()
        except _OldModelError:
            if not self._has_any_verdict:
                raise _StoppedError("outage") from None
            self._limits.append("old model gone")
            self._always_made = self._model_edits
            self._search = self._new_search(calls_made=self._calls)
            await self._search.run()

    async def _ask(self, case: str, mixture: Mixture) -> bool | None:
        if self._work.interrupted:  # The user's async code may have swallowed the cancellation.
            raise _StoppedError("interrupted")
        if self._broken_in_a_row >= _BROKEN_IN_AN_OUTAGE:
            raise _StoppedError("outage")
        mixture |= self._always_made
        result = await self._attempt(case, mixture)
        has_verdict = result is not None and result.status in ("passed", "failed")
        self._broken_in_a_row = 0 if has_verdict else self._broken_in_a_row + 1
        self._has_any_verdict |= has_verdict
        self._observer.update(self._calls, self._search.done)
        if mixture.isdisjoint(self._model_edits):
            self._watch_old_model(has_answered=has_verdict)
        return result.passed if result and has_verdict else None

    async def _attempt(self, case: str, mixture: Mixture) -> TestResult | None:
        """None if today's agent cannot run with this mixture."""
        try:
            async with self._pool.using(self._mixtures.settings_in(mixture)) as setup:
                if not setup.has_case(case):
                    raise ConfigError(f"with other params, there is no case {case!r}")
                result = await self._pacer.attempt(setup, case, self._recorded, self._mixtures.prompt(mixture))
        except ConfigError as error:
            self._last_error = self._suite.scrubber.text(str(error))
            return None
        if result is None:
            raise _StoppedError("max cost")
        self._calls += 1
        if result.broken_by != "agent":
            self._costs.append(cost_of(result))
        if result.broken_by:
            self._last_error = next(iter(reasons(result)), None)
        return result

    def _watch_old_model(self, *, has_answered: bool) -> None:
        if has_answered or self._broken_with_old_model is None:
            self._broken_with_old_model = None
            return
        self._broken_with_old_model += 1
        if self._broken_with_old_model >= blaming.TRIES_WHEN_BROKEN:
            raise _OldModelError

    @property
    def _harmless(self) -> Mixture:
        return self._mixtures.every_edit.difference(*self._search.culprits())

    @property
    def _guilty_of_prompt(self) -> bool:
        return any(self._mixtures.edits[at].is_of_prompt for culprit in self._search.culprits() for at in culprit)

    def _outcome(self) -> Blame:
        edits = self._mixtures.edits
        unexplained = self._search.unexplained()
        if not self._search.edits:
            unexplained = dict.fromkeys(self._cases.searched, "no edits")
        if self._stopped == "outage":
            unexplained = {case: "broke" if why == "stopped" else why for case, why in unexplained.items()}
        return Blame(
            edits=len(edits),
            culprits=[
                Culprit(edits=[edits[at] for at in sorted(culprit)], cases=cases)
                for culprit, cases in self._search.culprits().items()
            ],
            unexplained=[
                Unexplained(case=case, reason=why) for case, why in (unexplained | self._cases.set_aside).items()
            ],
            limits=self._limits,
            calls=self._calls,
            cost=total_cost(self._costs),
            stopped=self._stopped,
        )

    def _repair(self) -> Repair | None:
        if not self._mended:
            return None
        path = self._mended.path
        if self._stopped:
            return Repair(path, "stopped")
        if self._not_passing is None:
            return Repair(path, "no harmful text")
        if self._not_passing:
            return Repair(path, "check failed", self._not_passing)
        text = self._mixtures.prompt(self._harmless) or ""
        if not text.strip():
            return Repair(path, "empty")
        try:
            self._mended.write(text)
        except ConfigError as error:
            return Repair(path, "not writable", problem=str(error))
        return Repair(path, "written", self._cases.searched)
