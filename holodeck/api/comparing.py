"""What the Compare page shows: the two sides under its facets, the attempts to set side by side, and the grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from holodeck.analysis.case_history import appearances
from holodeck.analysis.facets import Facets
from holodeck.analysis.series import trend
from holodeck.analysis.sides import Side, find_side
from holodeck.api.project import Project
from holodeck.errors import ConfigError
from holodeck.runs.entry import RunEntry
from holodeck.runs.results import Outcome, TestResult

MOST_GRID_RUNS = 5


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
        return list(dict.fromkeys(run.prompt_version for run in reversed(self._poolable)))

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

    def grid_runs(self, run_ids: Sequence[str], base: Side, new: Side) -> tuple[list[RunEntry], list[str]]:
        """Return the grid's runs, oldest first, and the ids that no run has.

        With no ids, they are the two sides and the runs that came before the new one.
        """
        by_id = {run.id: run for run in self.runs}
        wanted = list(dict.fromkeys(run_ids))[:MOST_GRID_RUNS]
        if wanted:
            runs = [by_id[run_id] for run_id in wanted if run_id in by_id]
        else:
            earlier = [run for run in trend(self._admitted) if run.created_at < new.last.created_at]
            runs = list(dict.fromkeys([base.last, new.last, *reversed(earlier)]))[:MOST_GRID_RUNS]
        runs.sort(key=lambda run: run.created_at)
        return runs, [run_id for run_id in wanted if run_id not in by_id]


class Example(NamedTuple):
    """One attempt at a case, with its run."""

    run: RunEntry
    result: TestResult


def examples_of_change(
    agent: Project, base: Side, new: Side, case: str, *, is_fixed: bool
) -> tuple[Example | None, Example | None]:
    """Return an attempt from each side that shows the change, or None for a side that lacks the case."""
    if is_fixed:
        return _example(agent, base, case, "failed"), _example(agent, new, case, "passed")
    return _example(agent, base, case, "passed"), _example(agent, new, case, "failed")


def _example(agent: Project, side: Side, case: str, preferred: Outcome) -> Example | None:
    """Return the newest attempt with the preferred outcome, or else one from the newest run that has the case."""
    seen = appearances(case, reversed(side.runs))
    if not seen:
        return None
    run = next((each.run for each in seen if getattr(each.counts, preferred)), seen[0].run)
    return Example(run, agent.attempt(run, case, preferred))
