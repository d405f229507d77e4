"""What retests have confirmed of a series, and that still holds in its latest run."""

from collections.abc import Sequence
from typing import NamedTuple

from holodeck.analysis.good_runs import ACCEPTED
from holodeck.analysis.pooling import evidence
from holodeck.analysis.series import has_same_setup
from holodeck.analysis.settled import baseline_among
from holodeck.runs.entry import RunEntry
from holodeck.runs.retests import Confirmation, Direction, Finding


class Confirmed(NamedTuple):
    """A case that was confirmed to have regressed, or to be fixed."""

    finding: Finding
    confirmation: Confirmation
    run: RunEntry
    """The one that holds the retests."""
    base: RunEntry | None
    """None if the baseline was a file from elsewhere."""


def confirmed_regressions(latest: RunEntry, history: Sequence[RunEntry], *, is_current: bool) -> list[Confirmed]:
    """Return the confirmed regressions that have not passed since, newest first. `history` is the trend.

    One ends too when its case is edited, removed or marked `known_failure`, and when the drop is accepted. Cases are
    followed by their content, so renaming one ends nothing.
    """
    series = _series_up_to(latest, history)
    if not series:
        return []
    known = set(latest.known_failures)
    watched = {case_hash for case, case_hash in latest.roster if case not in known}
    found = []
    for position, run in reversed(list(enumerate(series))):
        if run.label == ACCEPTED:
            break
        candidates = [(case_hash, each) for case_hash, each in _confirmed(run, "regressed") if case_hash in watched]
        if not candidates:
            continue
        assert run.confirmation
        later = series[position + 1 :]
        # After a switch of model or params, or once a series is left behind, the cure may be in another series.
        if not is_current or run.confirmation.baseline_created_at < series[0].created_at.isoformat():
            later = list(history[history.index(run) + 1 :])
        passed = {case_hash for (_, case_hash), counts in evidence(later).items() if counts.passed}
        base = baseline_among(run.confirmation, history)
        found += [Confirmed(each, run.confirmation, run, base) for key, each in candidates if key not in passed]
        watched -= {case_hash for case_hash, _ in candidates}
    return found


def confirmed_fixes(latest: RunEntry, history: Sequence[RunEntry]) -> list[Confirmed]:
    """Return the fixes that were last confirmed under a run's setup, and that have not failed since."""
    series = _series_up_to(latest, history)
    for position, run in reversed(list(enumerate(series))):
        if not has_same_setup(run, latest):
            break
        candidates = _confirmed(run, "fixed")
        if candidates:
            assert run.confirmation
            failed = {case_hash for (_, case_hash), counts in evidence(series[position + 1 :]).items() if counts.failed}
            base = baseline_among(run.confirmation, history)
            return [Confirmed(each, run.confirmation, run, base) for key, each in candidates if key not in failed]
    return []


def _series_up_to(latest: RunEntry, history: Sequence[RunEntry]) -> list[RunEntry]:
    return [run for run in history if run.series == latest.series and run.created_at <= latest.created_at]


def _confirmed(run: RunEntry, direction: Direction) -> list[tuple[str, Finding]]:
    """Each with its case's hash."""
    findings = run.confirmation.findings if run.confirmation else []
    wanted = [each for each in findings if each.conclusion == "confirmed" and each.direction == direction]
    if not wanted:
        return []
    hashes = dict(run.roster)
    return [(hashes[each.case_id], each) for each in wanted if each.case_id in hashes]
