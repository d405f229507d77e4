"""Flaky cases and lasting changes, in words and as JSON data."""

from typing import Any

from holodeck.analysis.flakiness import Flaky, Streak
from holodeck.reports import formatting


def flaky_data(flaky: Flaky) -> dict[str, Any]:
    """Return a flaky case as JSON data."""
    return {"case": flaky.case, "passed": flaky.passed, "attempts": flaky.attempts}


def lasting_data(change: Streak) -> dict[str, Any]:
    """Return a lasting change as JSON data."""
    return {
        "case": change.case,
        "now": _outcome(change),
        "since": change.first_run.id,
        "streak": change.streak,
        "passed_before": change.passed_before,
        "attempts_before": change.attempts_before,
    }


def lasting_words(change: Streak) -> str:
    """Say how a case went before a lasting change, and how it has gone since."""
    run = change.first_run
    in_a_row = " in a row" if change.streak > 1 else ""
    return (
        f"{change.passed_before:,} of {change.attempts_before:,} passed, "
        f"then {change.streak:,}{in_a_row} {_outcome(change)}, "
        f"from {formatting.when(run.created_at)} UTC, all with {formatting.setup_name(run)}"
    )


def _outcome(change: Streak) -> str:
    if change.passes_now:
        return "passed"
    return "failed"
