"""What tells an imported run from one that HoloDeck made."""

from collections.abc import Sequence

from holodeck.runs.entry import RunEntry

IMPORTED = "imported"
"""An imported run's `provider` param, which no other run can have, and the kind of its source's scores."""


def is_imported(run: RunEntry) -> bool:
    """Return whether a run was imported, or is a rescoring of one that was."""
    return run.params.get("provider") == IMPORTED


def without_imported(runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return the runs in which HoloDeck asked the agent itself."""
    return [run for run in runs if not is_imported(run)]
