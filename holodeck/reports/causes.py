"""A run's causes of failure as words, and as plain data."""

from typing import Any

from holodeck.analysis.cause_changes import CauseChange
from holodeck.analysis.departures import Departure
from holodeck.analysis.diagnosis import Diagnosis, Found
from holodeck.analysis.failure_groups import FailureGroup
from holodeck.analysis.patterns import Pattern
from holodeck.reports import formatting, verdicts
from holodeck.runs.examples import Example
from holodeck.runs.imported import is_imported
from holodeck.runs.reasons import in_turn

Data = dict[str, Any]

PATTERN_NOTE = "A pattern is a correlation, not a cause. These remain significant after correcting for multiple tests."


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


def size(group: Found) -> str:
    """Return a group's attempts and cases, such as "8 attempts in 3 cases"."""
    return f"{formatting.count(len(group.attempts), 'attempt')} in {formatting.count(len(group.cases), 'case')}"


def departures_note(diagnosis: Diagnosis) -> str:
    """Say what the departures are, and how many of the failed attempts they cover."""
    covered = len({attempt for each in diagnosis.departures for attempt in each.attempts})
    failed = formatting.count(diagnosis.run.tally.failed, "failed attempt")
    note = f"The first difference from a passing repeat of the same case, found for {covered:,} of {failed}"
    stuck = diagnosis.never_passed
    if not stuck:
        return note
    return f"{note}. {formatting.count(len(stuck), 'case')} never passed: {formatting.names(stuck)}"


def next_step(diagnosis: Diagnosis) -> str | None:
    """Say how to get causes for an imported run that has only its source's verdicts. Backticks mark code."""
    run = diagnosis.run
    verdicts_only = sum(not cause.broken for cause in run.causes.causes) == 1
    if not (is_imported(run) and verdicts_only) or run.rescored_from:
        return None
    checks = "`expected_tools` and `forbidden_tools`" if run.has_tool_calls else "`evaluations`"
    return (
        f"An imported verdict does not say what went wrong. To get a cause for each failure, add {checks} under "
        "`imported_cases` in agent.yaml and run `holodeck test rescore latest`. You can also tag causes by hand in the "
        "Explorer."
    )


def baseline_note(diagnosis: Diagnosis) -> str | None:
    """Name the run since which causes are marked as new, grown or shrunk, if any of them is."""
    has_marks = any(change_words(diagnosis.changes.get(group.key)) for group in diagnosis.groups)
    if not (diagnosis.comparison and has_marks):
        return None
    return f"Changes are since {formatting.one_line(verdicts.side_name(diagnosis.comparison.base))}."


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
    """Return the groups with their examples and changes, the causes that are gone, the patterns and departures."""
    comparison = diagnosis.comparison
    changes = diagnosis.changes
    gone = [change for change in changes.values() if change.trend == "gone"]
    return {
        "run": diagnosis.run.id,
        "baseline": comparison.base.name if comparison else None,
        "regressed": list(comparison.regressed) if comparison else [],
        "groups": [group_data(group, changes.get(group.key)) for group in diagnosis.groups],
        "gone": [{"key": each.key, "kind": each.kind, "title": each.title, "before": each.before} for each in gone],
        "patterns": [pattern_data(pattern) for pattern in diagnosis.patterns],
        "differences": [_departure_data(departure) for departure in diagnosis.departures],
        "next_step": next_step(diagnosis),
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


def _departure_data(departure: Departure) -> Data:
    fields = {name: getattr(departure, name) for name in ("key", "title", "tool", "argument", "cases")}
    return fields | {"attempts": len(departure.attempts), "example": departure.example._asdict()}


def _brief_group(group: FailureGroup) -> Data:
    return {
        "kind": group.kind,
        "title": group.title,
        "tool": group.tool,
        "argument": group.argument,
        "attempts": len(group.attempts),
        "cases": group.cases,
    }
