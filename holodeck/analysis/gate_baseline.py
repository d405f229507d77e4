"""Find again the baseline that a run was gated against."""

from collections.abc import Sequence

from holodeck.analysis.sides import Side, run_side
from holodeck.runs.entry import RunEntry


def gate_baseline(run: RunEntry, history: Sequence[RunEntry]) -> Side | None:
    """Return those runs of the baseline that the history holds, each in its last form. None if it holds none."""
    wanted = set(run.baseline_runs)
    if run.confirmation and not wanted:  # Merged shards, and older files, name it only with their retests.
        wanted = {run.confirmation.baseline_created_at}
    if not wanted:
        return None
    last_forms = {each.created_at.isoformat(): each for each in history}
    runs = [each for created_at, each in last_forms.items() if created_at in wanted]
    if len(runs) > 1:
        return Side(f"version:{runs[-1].prompt_version}", "version", runs)
    return run_side(runs[0]) if runs else None
