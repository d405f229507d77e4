"""Which of a comparison's changed cases retests have settled, wherever those retests are kept."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from holodeck.analysis.comparison import Comparison, Verdict
from holodeck.analysis.sides import Side, run_side
from holodeck.runs.entry import RunEntry
from holodeck.runs.retests import Confirmation, Direction, Finding


@dataclass(frozen=True)
class Settled:
    """The cases that changed, by what is known of each."""

    regressed: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    noise: list[str] = field(default_factory=list)
    open: dict[str, Direction] = field(default_factory=dict)
    """Undecided, or never retested."""
    undecided: list[str] = field(default_factory=list)
    """Those of the open cases that were retested."""

    def __bool__(self) -> bool:
        return bool(self.regressed or self.fixed or self.noise or self.undecided)


def other_confirmation(comparison: Comparison) -> Confirmation | None:
    """Return the outcome of retests that set the new side against another base than this one."""
    if comparison.confirmation:
        return None
    return comparison.new.last.confirmation


def settled(comparison: Comparison) -> Settled:
    """Sort the changed cases. A case that was retested against another base counts if it moved the same way here."""
    moved: dict[str, Direction] = {}
    for (case, _), difference in zip(comparison.pairs, comparison.differences, strict=True):
        if difference:
            moved[case] = "regressed" if difference < 0 else "fixed"
    findings = comparison.findings or _borrowed_findings(comparison, moved)
    found = Settled(open={case: direction for case, direction in moved.items() if case not in findings})
    for case, finding in findings.items():
        if finding.conclusion == "undecided":
            found.open[case] = finding.direction
            found.undecided.append(case)
        elif finding.conclusion == "noise":
            found.noise.append(case)
        elif moved.get(case, finding.direction) == "regressed":
            found.regressed.append(case)
        else:
            found.fixed.append(case)
    return found


def _borrowed_findings(comparison: Comparison, moved: dict[str, Direction]) -> dict[str, Finding]:
    """From the same two sides the other way round, or else from the new side against another base."""
    of_base = comparison.base.last.confirmation
    if of_base and baseline_among(of_base, comparison.new.runs):
        return {each.case_id: each for each in of_base.findings if each.case_id in moved}
    other = other_confirmation(comparison)
    if not other:
        return {}
    return {each.case_id: each for each in other.findings if moved.get(each.case_id) == each.direction}


def tone(comparison: Comparison) -> Verdict:
    """Return how a comparison reads. A confirmed regression outweighs the pass rate, and a fix only its silence."""
    known = settled(comparison)
    if known.regressed or any(settled(part).regressed for part in comparison.series.values()):
        return "regressed"
    if comparison.series:
        return comparison.worst_verdict
    may_be_worse = "regressed" in known.open.values() or comparison.regressed_with_edited
    if comparison.verdict == "unclear" and known.fixed and not may_be_worse:
        return "improved"
    return comparison.verdict


def worth_retesting(comparison: Comparison) -> list[str]:
    """Return the changed cases that could be noise, and whose retests were never made or were cut short."""
    if comparison.verdict != "unclear" or comparison.is_reversed or not comparison.new.last.complete:
        return []
    confirmation = comparison.confirmation
    finished = () if confirmation and confirmation.is_unfinished else comparison.findings
    left_alone = {*finished, *comparison.dropped, *comparison.new.last.known_failures}
    return [case for case in settled(comparison).open if case not in left_alone]


def baseline_among(confirmation: Confirmation, runs: Sequence[RunEntry]) -> RunEntry | None:
    """Return the run against which retests were made, in its last form, if it is one of these."""
    wanted = confirmation.baseline_created_at
    return next((run for run in reversed(runs) if run.created_at.isoformat() == wanted), None)


def retested_copies(run: RunEntry, history: Sequence[RunEntry]) -> list[RunEntry]:
    """Return the runs that `holodeck test confirm` has saved in a run's place, oldest first."""
    heirs = [other for other in history if other.confirmation and run.id in other.supersedes]
    return [heir for heir in heirs if heir.rescored_from == run.rescored_from and heir.has_same_outcomes(run)]


def with_retests(new: Side, base: Side | None, history: Sequence[RunEntry]) -> Side:
    """Return a side's retested copy if it has one, and of several the last that was retested against this base."""
    if new.kind != "run":
        return new
    forms = [new.last, *retested_copies(new.last, history)]
    if base:
        forms = [run for run in forms if run.confirmation and baseline_among(run.confirmation, base.runs)] or forms
    return run_side(forms[-1])
