"""What the Summary and the Overview say of a history, or of those of its runs that filters admit."""

from collections.abc import Sequence
from dataclasses import dataclass

from holodeck.analysis.changes import Change
from holodeck.analysis.comparison import Comparison, since_previous
from holodeck.analysis.series import EXPERIMENT, OTHER_BRANCH, off_trend, previous
from holodeck.analysis.standings import Standing, standings
from holodeck.runs.entry import RunEntry


@dataclass(frozen=True)
class Summary:
    """How the chosen runs stand."""

    history: Sequence[RunEntry]
    runs: list[RunEntry]
    """The chosen runs that are on the trend."""
    standings: list[Standing]
    real_changes: list[Change]
    """Those that begin with one of `runs`."""
    since_other_series: Comparison | None
    """Where the leading series has run just once, its comparison with the run that it follows."""
    of_other_branches: Sequence[RunEntry] = ()
    """The chosen full runs that are off the trend for their branch, or as experiments."""


def summarise(chosen: Sequence[RunEntry], history: Sequence[RunEntry], changes: Sequence[Change]) -> Summary:
    """Sum up the chosen runs. `changes` are the whole history's: a filter must not make or hide one."""
    left_out = off_trend(history)
    runs = [run for run in chosen if run.id not in left_out]
    found = standings(runs, changes, history)
    shown = set(runs)
    real_changes = [change for change in changes if change.is_real and change.first_run in shown]
    since = None
    if found:
        latest = found[0].latest
        before = previous(latest, history)
        if before and before.series != latest.series:
            since = since_previous(latest, history)
    apart = [run for run in chosen if left_out.get(run.id) in (OTHER_BRANCH, EXPERIMENT)]
    return Summary(history, runs, found, real_changes, since, apart)
