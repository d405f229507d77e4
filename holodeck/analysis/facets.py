"""The filters that choose which runs a page reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from holodeck.analysis.scores import percent_digits
from holodeck.config.prompt import NO_PROMPT
from holodeck.runs.entry import RunEntry


@dataclass(frozen=True)
class Facets:
    """Filters on runs, all of which must hold. Days are UTC days, so that a link selects the same runs for everyone."""

    first_day: date | None = None
    last_day: date | None = None
    versions: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    min_pass: int = 0
    """Percent."""
    tags: tuple[str, ...] = ()
    branches: tuple[str, ...] = ()

    def admits(self, run: RunEntry) -> bool:
        """Return whether a run matches every filter."""
        day = run.created_at.date()
        return (
            (self.first_day or day) <= day <= (self.last_day or day)
            and (not self.versions or run.prompt_version in self.versions)
            and (not self.models or run.model in self.models)
            and (not self.branches or run.git_branch in self.branches)
            and self._passes_enough(run)
            and (not self.tags or any(tag in self.tags for tag in run.prompt_tags))
        )

    def _passes_enough(self, run: RunEntry) -> bool:
        """By the rate as it is shown, so that a run at "67%" is at least 67%. One without a rate meets no minimum."""
        if not self.min_pass:
            return True
        rate = run.tally.pass_rate
        return rate is not None and round(100 * rate, percent_digits(rate)) >= self.min_pass

    def select(self, runs: Sequence[RunEntry]) -> list[RunEntry]:
        """Return the runs that match every filter."""
        if self == Facets():
            return list(runs)
        return [run for run in runs if self.admits(run)]


@dataclass(frozen=True)
class FacetValues:
    """What the runs offer to choose from. Versions and branches are newest first."""

    versions: list[str]
    models: list[str]
    tags: list[str]
    branches: list[str]


def facet_values(runs: Sequence[RunEntry]) -> FacetValues:
    """Return the versions, models, tags and branches that these runs have."""
    versions = list(dict.fromkeys(run.prompt_version for run in reversed(runs)))
    if versions == [NO_PROMPT]:
        versions = []
    return FacetValues(
        versions=versions,
        models=sorted({run.model for run in runs}),
        tags=sorted({tag for run in runs for tag in run.prompt_tags}),
        branches=list(dict.fromkeys(run.git_branch for run in reversed(runs) if run.git_branch)),
    )
