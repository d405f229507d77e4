"""A run's causes of failure as words, and as plain data."""

from typing import Any

from holodeck.analysis.cause_changes import CauseChange
from holodeck.analysis.diagnosis import Diagnosis
from holodeck.analysis.failure_groups import FailureGroup
from holodeck.analysis.patterns import Pattern
from holodeck.reports import formatting
from holodeck.runs.examples import Example
from holodeck.runs.reasons import in_turn

Data = dict[str, Any]

PATTERN_NOTE = "A pattern is not a cause. These stand out after allowing for all that was tried."


def headline(diagnosis: Diagnosis) -> str:
    """Say how many attempts did not pass, and those that broke first."""
    counts = diagnosis.run.tally
    of_all = f"of {formatting.count(counts.total, 'attempt')}"
    if counts.broken and counts.failed:
        return f"{counts.broken:,} {of_all} broke and {counts.failed:,} failed"
    if counts.broken:
        return f"{counts.broken:,} {of_all} broke"
    if counts.failed:
        return f"{counts.failed:,} {of_all} failed"
    if counts.unchecked:
        return f"No attempt failed, but nothing checked {counts.unchecked:,} {of_all}"
    return "No attempt failed"


def size(group: FailureGroup) -> str:
    """Return a group's attempts and cases, such as "8 attempts in 3 cases"."""
    return f"{formatting.count(len(group.attempts), 'attempt')} in {formatting.count(len(group.cases), 'case')}"


def outlook(group: FailureGroup) -> str:
    """Say what fixing a group's cause would bring, as far as that is known."""
    if group.kind == "tag":
        return "tagged by reviewers"
    if group.would_pass is None:
        return "broken, so there is no verdict"
    how_many = f"{group.would_pass:,}" if group.would_pass else "none"
    return f"{how_many} would pass if this alone were fixed"


def change_words(change: CauseChange | None) -> str:
    """Say how a cause changed since the baseline, or nothing if it did not."""
    if change is None or change.trend == "same":
        return ""
    if change.trend in ("new", "gone"):
        return change.trend
    before, now = f"{change.before:,}", f"{change.now:,}"
    if change.attempts_before != change.attempts_now:
        before += f" of {change.attempts_before:,}"
        now += f" of {change.attempts_now:,}"
    return f"{change.trend} from {before} to {now}"


def example_name(example: Example, *, has_repeats: bool) -> str:
    """Return the case of an example, with its repeat where the run has several."""
    if has_repeats:
        return f"{example.case}, repeat {example.repeat}"
    return example.case


def example_reason(example: Example) -> str:
    """Return what went wrong in an example, after its turn."""
    if example.actual is not None:
        return in_turn(example.turn, f"expected {example.expected}, got {example.actual}")
    return in_turn(example.turn, example.message)


def pattern_sentence(pattern: Pattern) -> str:
    """Return a pattern with its cases, and how the other attempts went."""
    cases = formatting.count(len(pattern.cases), "case")
    return f"{pattern.title} ({cases}), against {pattern.others_failed:,} of the {pattern.others:,} others."


def brief_data(diagnosis: Diagnosis) -> Data:
    """Return what `holodeck test why --json` prints."""
    return {"groups": [_brief_group(group) for group in diagnosis.groups]}


def full_data(diagnosis: Diagnosis) -> Data:
    """Return the groups with their examples and changes, the causes that are gone, and the patterns."""
    comparison = diagnosis.comparison
    changes = diagnosis.changes
    gone = [change for change in changes.values() if change.trend == "gone"]
    return {
        "run": diagnosis.run.id,
        "baseline": comparison.base.name if comparison else None,
        "groups": [group_data(group, changes.get(group.key)) for group in diagnosis.groups],
        "gone": [{"key": each.key, "kind": each.kind, "title": each.title, "before": each.before} for each in gone],
        "patterns": [pattern_data(pattern) for pattern in diagnosis.patterns],
    }


def group_data(group: FailureGroup, change: CauseChange | None) -> Data:
    """Return one group in full, but for the list of its attempts."""
    since = None
    if change:
        names = ("trend", "before", "attempts_before", "now", "attempts_now", "new_cases")
        since = {name: getattr(change, name) for name in names}
    return {
        **_brief_group(group),
        "key": group.key,
        "check": group.check,
        "broken": group.broken,
        "would_pass": group.would_pass,
        "since_baseline": since,
        "example": group.example._asdict(),
    }


def pattern_data(pattern: Pattern) -> Data:
    """Return one pattern, but for the list of its attempts."""
    names = ("key", "kind", "name", "title", "failed", "cases", "others", "others_failed", "p_value")
    return {name: getattr(pattern, name) for name in names} | {"attempts": len(pattern.attempts)}


def _brief_group(group: FailureGroup) -> Data:
    return {
        "kind": group.kind,
        "title": group.title,
        "tool": group.tool,
        "argument": group.argument,
        "attempts": len(group.attempts),
        "cases": group.cases,
    }
