"""Why a run's attempts did not pass: its causes and patterns, and how the causes changed."""

import re
from collections.abc import Callable, Iterator, Sequence

from holodeck.analysis.cause_changes import CauseChange
from holodeck.analysis.diagnosis import Diagnosis, Found
from holodeck.analysis.failure_groups import FailureGroup
from holodeck.analysis.patterns import Pattern
from holodeck.reports import formatting
from holodeck.reports.causes import departures_note, next_step
from holodeck.reports.html.tags import Child, Html, chip, details, heading, link, muted, tag, with_code

_FIRST_CAUSES = 5
_FIRST_PATTERNS = 3
_MOST_CAUSES = 50
_TRENDS = {"new": "▲ new", "grew": "▲ grew", "shrank": "▼ shrank", "gone": "▼ gone"}

Row = Callable[[Found, str, Child], Html]
"""Wraps the cells of a group or pattern, with their class, in whatever leads to its attempts."""


def cause_title(found: Found) -> Child:
    """Show the title of a group or pattern, with the names of its tool and argument as code."""
    title = formatting.one_line(found.title)
    names = [found.name] if isinstance(found, Pattern) else [found.tool, found.argument]
    pattern = "|".join(re.escape(name) for name in names if name)
    if not pattern:
        return title
    parts = re.split(rf"(?<!\S)({pattern})(?!\S)", title)
    return [tag("code", "", part) if at % 2 else part for at, part in enumerate(parts)]


def linked_row(href: Callable[[str], str]) -> Row:
    """Make each row a link to the address that `href` gives for its key."""
    return lambda found, classes, cells: link(href(found.key), cells, classes=classes)


def causes(diagnosis: Diagnosis, row: Row, note: Child) -> Child:
    """Show a run's largest groups with the others folded below them, and then its patterns and departures."""
    groups = diagnosis.groups
    if not groups:
        return None
    largest = len(groups[0].attempts)
    rows = [
        row(group, "hd-cause-row", _cells(group, largest, diagnosis.changes.get(group.key)))
        for group in groups[:_MOST_CAUSES]
    ]
    if len(groups) > _MOST_CAUSES:
        rows.append(tag("small", "", f"And {formatting.count(len(groups) - _MOST_CAUSES, 'smaller cause')}."))
    head = tag(
        "div",
        "hd-cause-row hd-cause-head",
        [tag("span", "", title) for title in ("Cause", "Attempts", "Cases")],
        tag("span", "", "Would pass", title="The attempts that would pass if this cause alone were fixed"),
        aria_hidden=True,
    )
    rest = None
    if len(rows) > _FIRST_CAUSES:
        rest = details(_rest_title(diagnosis), rows[_FIRST_CAUSES:])
    first = rows[:_FIRST_CAUSES]
    clues = [_patterns(diagnosis.patterns, row), _departures(diagnosis, row)]
    listed = tag("section", "hd-causes", head, first, rest, clues, aria_label="Causes")
    advice = next_step(diagnosis)
    below = tag("p", "", muted(with_code(advice))) if advice else None
    return [heading("Why attempts did not pass", note), listed, below]


def _rest_title(diagnosis: Diagnosis) -> str:
    """A cause that is new must not hide among the small ones."""
    rest = diagnosis.groups[_FIRST_CAUSES:]
    title = formatting.count(len(rest), "more cause")
    trends = [change.trend for group in rest if (change := diagnosis.changes.get(group.key))]
    for trend, words in (("new", "new"), ("grew", "grown")):
        if trend in trends:
            title += f", {trends.count(trend):,} {words}"
    return title


def _cells(group: FailureGroup, largest: int, change: CauseChange | None) -> Iterator[Html]:
    labels: list[Child] = [chip("tag") if group.kind == "tag" else None, chip("broken") if group.broken else None]
    if change and change.trend in ("new", "grew"):
        labels.append(_trend(change, with_counts=change.trend == "grew"))
    yield tag("span", "", cause_title(group), labels)
    yield from _sizes(group, largest, "hd-broken" if group.broken else "hd-failed")
    would_pass = None
    if group.would_pass is not None:
        would_pass = [f"{group.would_pass:,}", tag("span", "hd-unit", " would pass if fixed")]
    yield tag("span", "hd-count", would_pass)


def _sizes(found: Found, largest: int, tone: str) -> Iterator[Html]:
    fill = tag("i", tone, style=f"width: {len(found.attempts) / largest:.0%}")
    yield tag("span", "hd-count", tag("span", "hd-share", fill), _number(len(found.attempts), "attempt"))
    yield tag("span", "hd-count", _number(len(found.cases), "case"))


def _number(number: int, noun: str) -> Html:
    """The noun is for screen readers and phones, which do not get the heads of the columns."""
    figure, _, unit = formatting.count(number, noun).partition(" ")
    return tag("span", "", figure, tag("span", "hd-unit", f" {unit}"))


def _trend(change: CauseChange, *, with_counts: bool) -> Html:
    tone = "hd-regressed" if change.trend in ("new", "grew") else "hd-improved"
    counts = f" {_before_and_now(change)}" if with_counts else ""
    return tag("span", f"hd-trend {tone}", _TRENDS[change.trend] + counts)


def _before_and_now(change: CauseChange) -> str:
    if change.attempts_before == change.attempts_now:
        return f"{change.before:,} → {change.now:,}"
    return f"{change.before:,} of {change.attempts_before:,} → {change.now:,} of {change.attempts_now:,}"


def _patterns(patterns: Sequence[Pattern], row: Row) -> Child:
    if not patterns:
        return None
    rows = []
    for pattern in patterns:
        against = muted(f", against {pattern.others_failed:,} of the other {pattern.others:,}")
        rows.append(row(pattern, "hd-pattern-row", tag("span", "", cause_title(pattern), against)))
    note = tag("p", "hd-cause-head", "Patterns that correlate with failure, but may not cause it")
    return [note, _first_few(rows, _FIRST_PATTERNS, "more pattern")]


def _departures(diagnosis: Diagnosis, row: Row) -> Child:
    departures = diagnosis.departures
    if not departures:
        return None
    largest = len(departures[0].attempts)
    rows = [
        row(each, "hd-cause-row", [tag("span", "", cause_title(each)), _sizes(each, largest, "hd-muted")])
        for each in departures[:_MOST_CAUSES]
    ]
    note = tag("p", "hd-cause-head", departures_note(diagnosis))
    return [note, _first_few(rows, _FIRST_CAUSES, "more difference")]


def _first_few(rows: Sequence[Html], shown: int, noun: str) -> Child:
    if len(rows) <= shown:
        return rows
    return [rows[:shown], details(formatting.count(len(rows) - shown, noun), rows[shown:])]


def changed_causes(changes: Sequence[CauseChange], href: Callable[[CauseChange], str]) -> Child:
    """Show the causes that are new, grew, shrank or are gone, the largest changes first."""
    if not changes:
        return None
    moved = sorted((each for each in changes if each.trend != "same"), key=lambda each: -abs(each.difference))
    title = heading("Causes that changed", "attempts in the compared cases")
    if not moved:
        return [title, tag("p", "", muted("None: each cause is as common as before."))]
    rows = [
        link(
            href(change),
            _trend(change, with_counts=False),
            tag("span", "", formatting.one_line(change.title)),
            tag("span", "hd-count", _before_and_now(change)),
            classes="hd-changed-row",
        )
        for change in moved[:_MOST_CAUSES]
    ]
    listed = _first_few(rows, _FIRST_CAUSES, "more change")
    return [title, tag("section", "hd-causes", listed, aria_label="Causes that changed")]
