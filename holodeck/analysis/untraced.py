"""Runs from before HoloDeck traced a target. What a later run shows of its tool calls and retrievals is no change."""

from collections.abc import Sequence

from holodeck.analysis.pooling import evidence
from holodeck.runs.entry import CaseKey, RunEntry
from holodeck.runs.tally import Counts


def untraced(runs: Sequence[RunEntry]) -> dict[RunEntry, set[str]]:
    """Return the runs that checked some cases with no sight of what another of the runs shows, with those cases."""
    older = [run for run in runs if not run.could_trace]
    if not older:
        return {}
    shows_calls = any(run.has_tool_calls for run in runs)
    most_context: dict[str, int] = {}
    for run in runs:
        if run.could_trace:
            most_context |= {case: n for case, n in run.turns_with_context.items() if n > most_context.get(case, 0)}
    found = {}
    for run in older:
        cases = {case for case, turns in run.turns_with_context.items() if turns < most_context.get(case, 0)}
        if shows_calls:
            cases.update(run.untraced_cases)
        if cases:
            found[run] = cases
    return found


def traced_evidence(runs: Sequence[RunEntry], beside: Sequence[RunEntry]) -> tuple[dict[CaseKey, Counts], set[str]]:
    """Return one side's `evidence`, and the cases that none of its runs saw as well as those beside it.

    Where only some of its runs saw a case so, it has the outcomes of those alone.
    """
    counts = evidence(runs)
    unseen = untraced([*runs, *beside])
    cases = {case for run in runs for case in unseen.get(run, ())}
    if not cases:
        return counts, cases
    traced = {
        key: each for key, each in evidence([run for run in runs if run not in unseen]).items() if key[0] in cases
    }
    kept = {case for case, _ in traced}
    return {key: each for key, each in counts.items() if key[0] not in kept} | traced, cases - kept
