"""Which runs may be a baseline. If a red one could, running it again would turn the gate green."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import groupby

from holodeck.analysis.comparison import Comparison, compare
from holodeck.analysis.flakiness import Flips, flaky_cases
from holodeck.analysis.gate import Gate
from holodeck.analysis.pooling import evidence
from holodeck.analysis.series import current, has_same_setup
from holodeck.analysis.sides import run_side
from holodeck.runs.entry import CaseKey, RunEntry, verdict_sequences
from holodeck.runs.tally import Counts

ACCEPTED = "accepted"
"""The label that makes a run the baseline although it is red."""
_TOO_LONG_FOR_FLAKY = "f" * 5
_RUNS_OF_HISTORY = 20


def good_runs(runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return the runs that passed their gate, if they had one, and that would pass one against the last good run."""
    judged = since_acceptance(runs)
    kept = [run for run in runs[: len(runs) - len(judged)] if run.passed_gate is not False]
    if judged and judged[0].label == ACCEPTED:
        kept.append(judged.pop(0))
    flaky_since = _flaky_since(runs)
    for run in judged:
        if run.passed_gate is not False and (not kept or _is_no_worse(run, kept, flaky_since)):
            kept.append(run)
    return kept


def since_acceptance(runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return the runs from the last accepted one on, or all of them."""
    return list(runs[max((index for index, run in enumerate(runs) if run.label == ACCEPTED), default=0) :])


def _flaky_since(runs: Sequence[RunEntry]) -> dict[str, datetime]:
    """Return since when each flaky case has been known to be so."""
    found = {}
    for case, flaky in flaky_cases(runs).items():
        times = [run.created_at for run in map(_run_that_showed, flaky.setups) if run]
        if times:
            found[case] = min(times)
    return found


def _run_that_showed(flips: Flips) -> RunEntry | None:
    """One change between runs may be a fix that no hash shows, and a new label may name a new deployment."""
    by_label: dict[str | None, list[bool]] = {}
    for run in flips.setup:
        of_run = run.fresh_verdicts(flips.key)
        seen = by_label.setdefault(None if run.label == ACCEPTED else run.label, [])
        if run.passed_gate is not False:  # A red run may have met a real fault.
            seen += of_run
        if len(set(of_run)) > 1 or len(list(groupby(seen))) > 2:
            return run
    return None


def _is_no_worse(run: RunEntry, kept: Sequence[RunEntry], flaky_since: Mapping[str, datetime]) -> bool:
    if run.differs_only_by_passes(kept[-1]):
        return True
    comparison = compare(run_side(kept[-1]), run_side(run), last_verdicts(kept))
    flaky = {case for case, since in flaky_since.items() if since <= kept[-1].created_at}
    return not any(Gate(comparison, flaky=flaky).drops())


def flaky_in(baseline: Sequence[RunEntry], history: Sequence[RunEntry]) -> set[str]:
    """Return the cases that were known to be flaky under the baseline's setup by the time that it was run."""
    last = baseline[-1]
    own = {run.created_at: run for run in baseline}
    earlier = {run.created_at: run for run in current(history) if run.created_at < last.created_at}
    runs = [run for _, run in sorted((earlier | own).items()) if has_same_setup(run, last)]
    return set(_flaky_since(runs))


def failing_steadily(comparison: Comparison, history: Sequence[RunEntry]) -> set[str]:
    """Return the cases that have failed too many times in a row to be let through as flaky."""
    new = comparison.new.runs
    earlier = [run for run in current(history) if run.created_at < new[0].created_at and run.series == new[0].series]
    sequences = verdict_sequences([*earlier[-_RUNS_OF_HISTORY:], *new], comparison.pairs)
    return {case for (case, _), verdicts in sequences.items() if verdicts.endswith(_TOO_LONG_FOR_FLAKY)}


def last_verdicts(runs: Sequence[RunEntry]) -> dict[CaseKey, Counts]:
    """Return, for each case without a verdict in the last run, its outcomes in the latest run that judged it."""
    if not runs[-1].tally.broken and not runs[-1].tally.unchecked:
        return {}
    wanted = {key for key, counts in evidence(runs[-1:]).items() if not counts.verdicts}
    found: dict[CaseKey, Counts] = {}
    for run in reversed(runs[:-1]):
        wanted -= found.keys()
        if not wanted:
            break
        found |= {key: counts for key, counts in evidence([run]).items() if key in wanted and counts.verdicts}
    return found
