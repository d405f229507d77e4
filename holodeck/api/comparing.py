"""What the Compare page shows: the two sides under its facets, the attempts to set side by side, and the grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from holodeck.analysis.branches import is_on_a_side_branch, lineage, main_line
from holodeck.analysis.case_history import Appearance, appearances
from holodeck.analysis.comparison import Comparison, since_fork
from holodeck.analysis.facets import Facets, facet_values
from holodeck.analysis.pooling import evidence
from holodeck.analysis.series import full_runs, newer_than, trend
from holodeck.analysis.settled import with_retests
from holodeck.analysis.sides import Side, find_side, run_side
from holodeck.api.project import Project
from holodeck.errors import ConfigError
from holodeck.runs.entry import RunEntry
from holodeck.runs.results import Outcome, TestResult
from holodeck.runs.tally import Counts

MOST_GRID_RUNS = 5


class Sides(NamedTuple):
    """The two sides of a comparison. Where one is None, `problem` says why."""

    base: Side | None
    new: Side | None
    problem: str | None


@dataclass(frozen=True)
class RunChoices:
    """The runs that can be compared under some facets. A name is never taken as a path here."""

    runs: Sequence[RunEntry]
    """The whole history, oldest first."""
    facets: Facets

    @cached_property
    def _admitted(self) -> list[RunEntry]:
        return self.facets.select(self.runs)

    @cached_property
    def _poolable(self) -> list[RunEntry]:
        """What a prompt version may pool. Naming a version overrides the version facet, and the others hold."""
        return replace(self.facets, versions=()).select(self.runs)

    def versions(self) -> list[str]:
        """Return the prompt versions that can be a side, newest first."""
        return facet_values(self._poolable).versions

    def side(self, name: str, after: Side | None = None) -> Side:
        """Return the side of this name. `latest` is among the admitted runs, and an id is found among all."""
        if name == "latest":
            if not self._admitted:
                raise ConfigError("no run matches these filters.")
            return find_side(name, self._admitted)
        side = find_side(name, self.runs, after)
        if side.kind != "version":
            return side
        version = side.last.prompt_version
        of_version = [run for run in self._poolable if run.prompt_version == version]
        if not of_version:
            raise ConfigError(f"these filters hide every run of prompt {version}. Clear them to compare it.")
        return find_side(side.name, of_version)

    def is_left_out(self, name: str | None) -> bool:
        """Return whether a name stands for runs of which the facets admit none."""
        if not name:
            return False
        try:
            side = find_side(name, self.runs)
        except ConfigError:
            return False
        admitted = self._poolable if side.kind == "version" else self._admitted
        return set(side.runs).isdisjoint(admitted)

    def sides(self, base_name: str | None, new_name: str | None, open_run: str | None) -> Sides:
        """Return the sides of these names, as far as they can be found.

        Without names, they are the open or latest run and the one before it. The first run has none before it, and is
        the base of the one after. A run that was retested afterwards gives way to its copy with the retests.
        """
        sides = self._named_sides(base_name, new_name, open_run)
        if not sides.new:
            return sides
        return sides._replace(new=with_retests(sides.new, sides.base, self.runs))

    def _named_sides(self, base_name: str | None, new_name: str | None, open_run: str | None) -> Sides:
        new, problem = self._try_side(new_name or open_run or "latest")
        if base_name:
            base, base_problem = self._try_side(base_name, new)
            return Sides(base, new, problem or base_problem)
        if new is None:
            return Sides(None, None, problem)
        if new.last not in main_line(Facets(branches=self.facets.branches).select(self.runs)):
            at_fork = since_fork(new.last, self.runs) if is_on_a_side_branch(new.last, self.runs) else None
            if at_fork:
                return Sides(at_fork.base, new, None)
        base, problem = self._try_side("previous", new)
        later = newer_than(new.last, trend(self._admitted))
        if base or not later:
            return Sides(base, new, problem)
        if new_name:
            return Sides(None, new, "there is no complete run before the new one. Choose a base run.")
        following = next((run for run in later if run.series == new.last.series), later[0])
        return Sides(new, run_side(following), None)

    def _try_side(self, name: str, after: Side | None = None) -> tuple[Side | None, str | None]:
        try:
            return self.side(name, after), None
        except ConfigError as error:
            return None, str(error)

    def grid_runs(self, run_ids: Sequence[str] | None, sides: Sides) -> tuple[list[RunEntry], list[str]]:
        """Return the grid's runs, oldest first, and the ids that no run has.

        With None for the ids, they are the two sides and the runs that came before the new one.
        """
        by_id = {run.id: run for run in self.runs}
        wanted = list(dict.fromkeys(run_ids or ()))[:MOST_GRID_RUNS]
        runs = [by_id[run_id] for run_id in wanted if run_id in by_id]
        if run_ids is None and sides.base and sides.new:
            new = sides.new.last
            earlier = [run for run in lineage(new, full_runs(self._admitted)) if run.created_at < new.created_at]
            runs = list(dict.fromkeys([sides.base.last, new, *reversed(earlier)]))[:MOST_GRID_RUNS]
        runs.sort(key=lambda run: run.created_at)
        return runs, [run_id for run_id in wanted if run_id not in by_id]


class Example(NamedTuple):
    """One attempt at a case, with its run and how the case went on its side as a whole."""

    run: RunEntry
    result: TestResult
    counts: Counts


def examples_of_change(agent: Project, comparison: Comparison, case: str) -> tuple[Example | None, Example | None]:
    """Return an attempt from each side that shows which way the case moved, or None for a side that lacks it."""
    series = comparison.series_that_moved(case)
    if series is not None:
        comparison = comparison.series[series]
    compared = next((case_hash for name, case_hash in comparison.pairs if name == case), None)
    old_id = comparison.renamed.get(case, case)
    before = _latest_form(comparison.base, old_id, compared)
    after = _latest_form(comparison.new, case, compared)
    then = _total(old_id, before)
    now = _total(case, after)
    old_outcome, new_outcome = _telling_outcomes(then, now)
    return _example(agent, old_id, before, then, old_outcome), _example(agent, case, after, now, new_outcome)


def _latest_form(side: Side, case: str, compared_hash: str | None) -> list[Appearance]:
    """Return a case's appearances, newest first, in the form that was compared or else in its newest."""
    seen = appearances(case, reversed(side.runs))
    return [each for each in seen if each.case_hash == (compared_hash or seen[0].case_hash)]


def _total(case: str, seen: Sequence[Appearance]) -> Counts:
    if not seen:
        return Counts()
    return evidence([each.run for each in reversed(seen)])[case, seen[0].case_hash]


def _telling_outcomes(then: Counts, now: Counts) -> tuple[Outcome, Outcome]:
    """A case that did not move shows the same outcome on both sides: its failure, if it has one."""
    if then.verdicts and now.verdicts:
        if now.share > then.share:
            return "failed", "passed"
        if now.share < then.share:
            return "passed", "failed"
    return "failed", "failed"


def _example(agent: Project, case: str, seen: Sequence[Appearance], counts: Counts, outcome: Outcome) -> Example | None:
    """Return the newest attempt with that outcome, or else one that passed, or else any."""
    if not seen:
        return None
    if not getattr(counts, outcome):
        outcome = "passed"
    run = next((each.run for each in seen if getattr(each.counts, outcome)), seen[0].run)
    return Example(run, agent.attempt(run, case, outcome), counts)
