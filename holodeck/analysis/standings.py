"""How each series stands. One verdict for several models would be that of whichever ran last."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from holodeck.analysis.changes import Change
from holodeck.analysis.comparison import Comparison, severity
from holodeck.analysis.confirmed_changes import Confirmed, confirmed_fixes, confirmed_regressions
from holodeck.analysis.series import by_series, trend
from holodeck.runs.entry import BUILT_IN_PARAMS, RunEntry, SeriesKey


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
    has_later_runs: bool = False
    """Whether a filter hides runs of it that came after `latest`."""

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
    runs: Sequence[RunEntry],
    changes: Sequence[Change] = (),
    history: Sequence[RunEntry] = (),
    *,
    with_params: bool = True,
) -> list[Standing]:
    """Return how each series of these runs stands, worst first. Those on an older prompt come last.

    `history` is where to look for retests, of which a filter on `runs` must hide none. `with_params` is for the names.
    """
    on_trend = trend(history)
    retested = on_trend if any(run.confirmation for run in history) else []
    shown = set(runs)
    changes_of: dict[SeriesKey, list[Change]] = {}
    for change in changes:
        if not shown.isdisjoint(change.comparison.new.runs):
            changes_of.setdefault(change.first_run.series, []).append(change)
    series = by_series(runs, with_params=with_params)
    newest = next((members for members in series.values() if members[-1] is runs[-1]), [])
    last_of = {run.series: run for run in on_trend}
    found = []
    for name, members in series.items():
        latest = members[-1]
        is_current = _is_current(latest, series.values(), newest)
        found.append(
            Standing(
                name,
                latest,
                changes_of.get(latest.series, ()),
                is_current,
                confirmed_regressions(latest, retested, is_current=is_current),
                confirmed_fixes(latest, retested),
                has_later_runs=last_of.get(latest.series, latest) is not latest,
            )
        )
    found.sort(key=lambda standing: (standing.latest.created_at, standing.latest.id), reverse=True)
    return sorted(found, key=_rank)


def _is_current(latest: RunEntry, series: Collection[Sequence[RunEntry]], newest: Sequence[RunEntry]) -> bool:
    """Return whether a series' latest run had today's prompt. `newest` is the series that ran last.

    A param may pick the prompt, so another text than the last run's need not be an older one.
    """
    last = newest[-1]
    if latest.prompt_hash == last.prompt_hash:
        return True
    if any(_has_replaced(other, latest) for other in series):
        return False
    is_in_the_same_round = len(newest) > 1 and latest.created_at > newest[-2].created_at
    return latest.prompt_version == last.prompt_version or is_in_the_same_round or _differ_in_a_param(latest, last)


def _has_replaced(other: Sequence[RunEntry], run: RunEntry) -> bool:
    """Return whether another series once had this run's prompt, and has run a different one since the run."""
    if other[-1].created_at <= run.created_at or other[-1].prompt_hash == run.prompt_hash:
        return False
    return any(each.prompt_hash == run.prompt_hash for each in other)


def _differ_in_a_param(one: RunEntry, other: RunEntry) -> bool:
    shared = (one.params.keys() & other.params.keys()) - set(BUILT_IN_PARAMS)
    return any(one.params[name] != other.params[name] for name in shared)


def _rank(standing: Standing) -> tuple[bool, bool, int, tuple[int, float]]:
    change = standing.real_change
    is_left_behind = not (standing.is_current or standing.regressions)
    worst_change = severity(change.comparison if change else None)
    return is_left_behind, not standing.is_outage, -len(standing.regressions), worst_change
