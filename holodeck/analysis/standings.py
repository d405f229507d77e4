"""How each series stands. One verdict for several models would be that of whichever ran last."""

from collections.abc import Sequence
from dataclasses import dataclass

from holodeck.analysis.changes import Change
from holodeck.analysis.comparison import Comparison, severity, since_previous
from holodeck.analysis.confirmed_changes import Confirmed, confirmed_fixes, confirmed_regressions
from holodeck.analysis.series import by_series, trend
from holodeck.analysis.sides import find_side
from holodeck.runs.entry import RunEntry, SeriesKey

_MOST_COMPARED = 30


@dataclass(frozen=True)
class Standing:
    """A series' latest run, and the changes that lead up to it."""

    name: str
    latest: RunEntry
    changes: Sequence[Change]
    """Oldest first."""
    is_current: bool
    """Whether it has been run with the newest prompt."""
    regressions: Sequence[Confirmed] = ()
    """Those that retests have confirmed, and that have not passed since."""
    fixes: Sequence[Confirmed] = ()

    @property
    def real_change(self) -> Change | None:
        """The latest change that is more than noise."""
        return next((change for change in reversed(self.changes) if change.is_real), None)

    @property
    def unclear_since(self) -> Comparison | None:
        """The latest change of setup, if it made no clear difference."""
        if self.changes and not self.changes[-1].is_real:
            return self.changes[-1].comparison
        return None

    @property
    def is_outage(self) -> bool:
        """Whether at least as many attempts of the latest run broke as got a verdict."""
        counts = self.latest.tally
        return counts.broken > 0 and counts.broken >= counts.verdicts


def standings(
    runs: Sequence[RunEntry], changes: Sequence[Change] = (), history: Sequence[RunEntry] = ()
) -> list[Standing]:
    """Return how each series of these runs stands, worst first. Those left behind on an older prompt come last.

    `history` is where to look for retests, of which a filter on `runs` must hide none.
    """
    on_trend = trend(history) if any(run.confirmation for run in history) else []
    shown = set(runs)
    changes_of: dict[SeriesKey, list[Change]] = {}
    for change in changes:
        if not shown.isdisjoint(change.comparison.new.runs):
            changes_of.setdefault(change.first_run.series, []).append(change)
    found = []
    for name, members in by_series(runs).items():
        latest = members[-1]
        is_current = latest.prompt_hash == runs[-1].prompt_hash
        regressions = confirmed_regressions(latest, on_trend, is_current=is_current)
        fixes = confirmed_fixes(latest, on_trend)
        found.append(Standing(name, latest, changes_of.get(latest.series, ()), is_current, regressions, fixes))
    found.sort(key=lambda standing: (standing.latest.created_at, standing.latest.id), reverse=True)
    return sorted(found, key=_rank)


def latest_comparisons(runs: Sequence[RunEntry]) -> dict[str, Comparison]:
    """Compare each series' latest run with the one before, by name and worst first. Only the newest prompt counts."""
    latest = trend(runs) or find_side("latest", runs).runs
    found = {}
    for standing in standings(latest)[:_MOST_COMPARED]:
        since = since_previous(standing.latest, runs) if standing.is_current else None
        if since:
            found[standing.name] = since
    return dict(sorted(found.items(), key=lambda item: (not item[1].broken, severity(item[1]))))


def _rank(standing: Standing) -> tuple[bool, bool, int, tuple[int, float]]:
    change = standing.real_change
    is_left_behind = not (standing.is_current or standing.regressions)
    worst_change = severity(change.comparison if change else None)
    return is_left_behind, not standing.is_outage, -len(standing.regressions), worst_change
