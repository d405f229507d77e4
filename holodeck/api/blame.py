"""`holodeck test blame`: find by experiment which edits between two runs broke which cases."""

import logging
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from holodeck.analysis import blaming
from holodeck.analysis.blamable import broken_cases, cases_to_blame, noisy_cases
from holodeck.analysis.blaming import Mixture, Search
from holodeck.api.blame_result import BlameResult
from holodeck.api.experiments import BlameObserver, Experiments, OldModelError, StoppedError
from holodeck.api.fixed_prompt import FixedPrompt
from holodeck.api.mixtures import Mixtures
from holodeck.api.options import RunOptions
from holodeck.api.rebuilding import AgentLoader, announce_imports
from holodeck.api.session import AgentSession
from holodeck.api.two_runs import TwoRuns
from holodeck.reports.blame import Estimate, Repair
from holodeck.runner.extra_attempts import cost_of
from holodeck.runner.stoppable import Stoppable
from holodeck.runs.blame import Blame, Culprit, Limit, Reason, Stop, Unexplained, blame_file, save_blame

log = logging.getLogger(__name__)


class BlameSession(AgentSession):
    """Two saved runs, and today's agent to experiment on. No run is added to the history."""

    def __init__(
        self, load: AgentLoader, base: str, new: str, options: RunOptions, agent_path: str, write: Path | None = None
    ) -> None:
        file = load(params=options.params)
        file.require_variables()
        super().__init__(load, file, options, agent_path)
        self.sides = TwoRuns(self.project, base, new)
        self.cases = cases_to_blame(self.sides.comparison)
        self._fixed = None
        if write:
            self._fixed = FixedPrompt(write, self.project.cached_run(self.sides.new).metadata.prompt_version, file)

    def without_a_search(self) -> BlameResult:
        """Return the outcome when there are no `cases` to explain."""
        comparison = self.sides.comparison
        return BlameResult(Blame(broken=broken_cases(comparison)), noisy_cases(comparison))

    def plan(self) -> "PendingBlame":
        """Split the difference into edits. This imports the user's code, calls no model, and raises ConfigError."""
        runs = self.sides.base, self.sides.new
        announce_imports(self.file, "each mixture of the setups")
        mixtures = Mixtures(self._rebuilder(self.file, self.options.params), *runs)
        return PendingBlame(mixtures, self._sorted_cases(mixtures), blame_file(self.project.folder, *runs), self._fixed)

    def _sorted_cases(self, mixtures: Mixtures) -> "_Cases":
        comparison = self.sides.comparison
        today = {(job.case.id, job.case.hash) for job in mixtures.new_plan.jobs}
        unedited = {case for case, _ in today.intersection(comparison.pairs)}
        labels = self.project.compare(comparison.base, comparison.new).labels
        return _Cases(
            searched=[case for case in self.cases if case in unedited],
            edited=[case for case in self.cases if case not in unedited],
            broken=broken_cases(comparison),
            noise=noisy_cases(comparison),
            flaky={case for case, label in labels.items() if label == "flaky"},
            dearest=self._dearest(),
        )

    def _dearest(self) -> float | None:
        cases = set(self.cases)
        runs = map(self.project.read_run, (self.sides.base, self.sides.new))
        costs = [cost_of(result) for run in runs for result in run.report.results if result.case_id in cases]
        return max(filter(None, costs), default=None)


@dataclass(frozen=True)
class _Cases:
    searched: list[str]
    edited: list[str]
    broken: list[str]
    noise: list[str]
    flaky: set[str]
    dearest: float | None
    """The cost of one attempt."""


class PendingBlame:
    """A search that is planned."""

    def __init__(self, mixtures: Mixtures, cases: _Cases, file: Path, fixed: FixedPrompt | None) -> None:
        self._mixtures = mixtures
        self._cases = cases
        self._file = file
        self._fixed = fixed
        self._work = Stoppable()

    @property
    def estimate(self) -> Estimate:
        """What the search will take."""
        edits = self._mixtures.edits
        cases = len(self._cases.searched) if edits else 0
        usual = blaming.usual_calls(len(edits)) + bool(self._fixed)
        most = blaming.MOST_CALLS + (blaming.MOST_CHECK_CALLS if self._fixed else 0)
        limit = self._mixtures.new_plan.suite.invocation.budget.limit
        return Estimate(cases, edits, cases * usual, cases * most, self._cases.dearest, limit)

    def stop(self) -> None:
        """Interrupt the search, from any thread or a signal handler. What it has found is kept."""
        self._work.stop()

    async def execute(self, observer: BlameObserver) -> BlameResult:
        """Search, store the outcome for Compare, and write the fixed prompt if that was asked for."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            experiments = Experiments(self._mixtures, observer, Path(folder, "files"))
            inquiry = _Inquiry(self._mixtures, self._cases, experiments, observer, self._work)
            await inquiry.run(checks_fix=bool(self._fixed))
        blame = self._mixtures.new_plan.suite.scrubber.scrub(inquiry.outcome())
        if blame.culprits or blame.is_finished:
            try:
                save_blame(blame, self._file)
            except OSError as error:
                log.warning("The outcome could not be saved for Compare: %s.", error.strerror)
        repair = self._repair(self._fixed, inquiry) if self._fixed else None
        return BlameResult(blame, self._cases.noise, repair, experiments.last_error)

    def _repair(self, fixed: FixedPrompt, inquiry: "_Inquiry") -> Repair:
        if inquiry.stopped:
            return Repair(fixed.path, "stopped")
        if inquiry.not_passing is None:
            return Repair(fixed.path, "no harmful text")
        if inquiry.not_passing:
            return Repair(fixed.path, "check failed", inquiry.not_passing)
        new_text = self._mixtures.prompt(self._mixtures.every_edit) or ""
        repair = fixed.write(self._mixtures.prompt(inquiry.harmless) or "", new_text)
        scrub = self._mixtures.new_plan.suite.scrubber.text
        diff = list(map(scrub, repair.diff))
        added = [self._mixtures.edits[at].new for at in sorted(self._mixtures.in_place_of(inquiry.guilty))]
        displaced = list(map(scrub, added)) if repair.outcome == "written" else []
        return repair._replace(cases=self._cases.searched, diff=diff, displaced=displaced)


class _Inquiry:
    """A search as it goes: for the culprits, and then whether the cases pass without them."""

    def __init__(
        self, mixtures: Mixtures, cases: _Cases, experiments: Experiments, observer: BlameObserver, work: Stoppable
    ) -> None:
        self._mixtures = mixtures
        self._cases = cases
        self._experiments = experiments
        self._observer = observer
        self._work = work
        self._is_old_model_gone = False
        self._search = self._new_search()
        self.stopped: Stop | None = None
        self.not_passing: list[str] | None = None
        """The cases that failed the check of the fixed prompt, if that was made."""

    @property
    def guilty(self) -> Mixture:
        return Mixture().union(*self._search.culprits())

    @property
    def harmless(self) -> Mixture:
        """No attempt can show whether a text contradicts the one that it replaced, so both edits are undone."""
        return self._mixtures.every_edit - self.guilty - self._mixtures.in_place_of(self.guilty)

    async def run(self, *, checks_fix: bool) -> None:
        await self._work.run(self._experiment(checks_fix=checks_fix))
        if self._work.interrupted:
            self.stopped = "interrupted"

    def outcome(self) -> Blame:
        edits = self._mixtures.edits
        limits: list[Limit] = ["old model gone"] if self._is_old_model_gone else []
        return Blame(
            edits=len(edits),
            culprits=[
                Culprit(edits=[edits[at] for at in sorted(culprit)], cases=cases)
                for culprit, cases in self._search.culprits().items()
            ],
            unexplained=[Unexplained(case=case, reason=why) for case, why in self._unexplained().items()],
            broken=self._cases.broken,
            limits=[*self._mixtures.limits, *limits],
            calls=self._experiments.calls,
            cost=self._experiments.cost,
            stopped=self.stopped,
        )

    def _unexplained(self) -> dict[str, Reason]:
        found = self._search.unexplained()
        if not self._search.edits:
            found = dict.fromkeys(self._cases.searched, "no edits")
        truer: dict[Reason, Reason] = {}
        if self.stopped == "outage":
            truer["stopped"] = "broke"
        if self._mixtures.new_plan.may_keep_a_setup:
            truer |= {"old fails": "may keep a setup", "new passes": "may keep a setup"}
        if {"other provider", "prompt not taken"}.intersection(self._mixtures.limits):
            truer["old fails"] = "old not rebuilt"
        if self._is_old_model_gone:
            truer["old fails"] = "old model gone"
        edited: dict[str, Reason] = dict.fromkeys(self._cases.edited, "case changed")
        return {case: truer.get(why, why) for case, why in found.items()} | edited

    def _new_search(self) -> Search:
        always_made = self._mixtures.model_edits if self._is_old_model_gone else frozenset()
        edits = self._mixtures.every_edit - always_made
        cases = self._cases.searched if edits else []
        most_calls = blaming.MOST_CALLS - self._experiments.calls
        return Search(edits, cases, partial(self._ask, always_made), self._cases.flaky, most_calls)

    async def _experiment(self, *, checks_fix: bool) -> None:
        try:
            await self._find_culprits()
            if checks_fix and any(self._mixtures.edits[at].is_of_prompt for at in self.guilty):
                self.not_passing = await self._search.not_passing(self.harmless)
            if self.not_passing and self._experiments.is_breaking:
                self.stopped = "outage"
        except StoppedError as error:
            self.stopped = error.stop
        finally:
            await self._experiments.close()

    async def _find_culprits(self) -> None:
        """If the old model is retired, the other edits are still tried, on the new one."""
        try:
            await self._search.run()
        except OldModelError:
            if not self._experiments.has_any_verdict:
                raise StoppedError("outage") from None
            self._is_old_model_gone = True
            self._search = self._new_search()
            await self._search.run()

    async def _ask(self, always_made: Mixture, case: str, mixture: Mixture) -> bool | None:
        if self._work.interrupted:  # The user's async code may have swallowed the cancellation.
            raise StoppedError("interrupted")
        has_passed = await self._experiments.ask(case, mixture | always_made)
        self._observer.update(self._experiments.calls, self._search.done)
        return has_passed
