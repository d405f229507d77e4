"""A run's causes of failure as terminal text."""

from collections.abc import Iterable, Iterator, Sequence

from click import style

from holodeck.analysis.diagnosis import Diagnosis, Found
from holodeck.analysis.failure_groups import FailureGroup
from holodeck.reports import causes, formatting, terminal, verdicts
from holodeck.runs.results import TestResult

MOST_GROUPS = 15
TOP_GROUPS = 5
MOST_CASES_IN_FULL = 5
"""Up to so many cases that did not pass, the end of a run shows each of them."""
_BROKEN_GROUPS = 3
_WORSE_GROUPS = 3


def why_report(diagnosis: Diagnosis, *, everything: bool) -> Iterator[str]:
    """Yield the lines of `holodeck test why`."""
    run = diagnosis.run
    yield formatting.one_line(f"{run.agent_name}, run {run.id}")
    yield style(f"{causes.headline(diagnosis)}.", bold=True)
    if diagnosis.comparison:
        yield f"Compared with {formatting.one_line(verdicts.side_name(diagnosis.comparison.base))}"
    groups = diagnosis.groups
    shown = groups if everything else _worth_showing(groups, MOST_GROUPS, diagnosis)
    for rank, group in enumerate(shown, 1):
        yield ""
        yield from _heading(rank, group, diagnosis)
        yield from _cases(group, everything=everything)
        yield from _example(group, diagnosis)
    if len(groups) > len(shown):
        yield f"\n... and {formatting.count(len(groups) - len(shown), 'more group')}. See them all with --verbose."
    gone = [change.title for change in diagnosis.changes.values() if change.trend == "gone"]
    if gone:
        yield ""
        yield from terminal.field("gone", formatting.names(gone, TOP_GROUPS))
    yield from _departures(diagnosis, everything=everything)
    if diagnosis.patterns:
        yield f"\n{style('Patterns', bold=True)}\n{causes.PATTERN_NOTE}"
        yield from (f"  {formatting.one_line(causes.pattern_sentence(each), 400)}" for each in diagnosis.patterns)
    elif run.tally.failed and run.tally.passed:
        yield "\nNo tool, flag, section or tag sets the failing attempts apart by more than chance could."
    advice = causes.next_step(diagnosis)
    if advice:
        yield f"\n{advice}"


def _departures(diagnosis: Diagnosis, *, everything: bool) -> Iterator[str]:
    found = diagnosis.departures
    if not found:
        return
    yield f"\n{style('First differences', bold=True)}\n{causes.departures_note(diagnosis)}."
    shown = found if everything else found[:TOP_GROUPS]
    for rank, departure in enumerate(shown, 1):
        example = departure.example
        yield f"\n{rank:>2}. {style(formatting.one_line(departure.title), bold=True)}"
        yield f"    {causes.size(departure)}"
        yield from _cases(departure, everything=everything)
        yield from terminal.field("example", causes.example_name(example, has_repeats=True))
        if example.expected is not None and example.actual is not None:
            yield from terminal.field("passing", example.expected)
            yield from terminal.field("failing", example.actual)
    if len(found) > len(shown):
        yield f"\n... and {formatting.count(len(found) - len(shown), 'more difference')}. See them all with --verbose."


def end_of_run(diagnosis: Diagnosis, results: Sequence[TestResult], *, everything: bool) -> Iterator[str]:
    """Yield the top groups of these attempts with an example each. A few failures, or `everything`, come in full."""
    not_passed = {(result.case_id, result.repeat): result for result in results if not result.passed}
    groups = [group for group in diagnosis.groups if any(key in not_passed for key in group.attempts)]
    if not groups:
        return
    is_in_full = everything or len({case for case, _ in not_passed}) <= MOST_CASES_IN_FULL
    if is_in_full:
        yield from terminal.failures(results, everything=True)
    yield style("Failures by cause", bold=True)
    since = causes.baseline_note(diagnosis)
    if since:
        yield since
    shown = groups if everything else _worth_showing(groups, TOP_GROUPS, diagnosis)
    for rank, group in enumerate(shown, 1):
        yield from _heading(rank, group, diagnosis)
        if not is_in_full:
            yield from _cases(group, everything=False)
            yield from _example(group, diagnosis, not_passed.get((group.example.case, group.example.repeat)))
            yield ""
    if len(groups) > len(shown):
        yield f"... and {formatting.count(len(groups) - len(shown), 'more group')}."
    if not is_in_full or len(groups) > len(shown):
        yield "`holodeck test why` lists every group, and --verbose shows every failure."
    yield ""


def _worth_showing(groups: Sequence[FailureGroup], most: int, diagnosis: Diagnosis) -> list[FailureGroup]:
    """Return the first groups, and a few smaller ones: an outage is never hidden, nor what turned a gate red."""
    broken = [group.key for group in groups if group.broken][:_BROKEN_GROUPS]
    smaller = {group.key for group in groups[most:]}
    worse = [key for key, change in diagnosis.changes.items() if key in smaller and change.trend in ("new", "grew")]
    kept = {*broken, *worse[:_WORSE_GROUPS]}
    return [group for rank, group in enumerate(groups) if rank < most or group.key in kept]


def _heading(rank: int, group: FailureGroup, diagnosis: Diagnosis) -> Iterator[str]:
    title = style(formatting.one_line(group.title), fg="magenta" if group.broken else "red", bold=True)
    change = causes.change_words(diagnosis.changes.get(group.key))
    yield f"{rank:>2}. {title}  ({change})" if change else f"{rank:>2}. {title}"
    yield f"    {causes.size(group)}; {causes.outlook(group)}"


def _cases(group: Found, *, everything: bool) -> Iterable[str]:
    cases = group.cases
    if everything:
        return [f"    {style('cases'.ljust(9), dim=True)} {formatting.names(cases, len(cases))}"]
    return terminal.field("cases", formatting.names(cases))


def _example(group: FailureGroup, diagnosis: Diagnosis, result: TestResult | None = None) -> Iterator[str]:
    """With its `result`, an example that an evaluation failed also shows the answer."""
    example = group.example
    yield from terminal.field("example", causes.example_name(example, has_repeats=diagnosis.run.tally.has_repeats))
    steps = [step for step in result.steps if step.turn_number == example.turn] if result else []
    if steps and group.kind == "check" and not group.broken:
        yield from terminal.exchange(steps[0])
    elif example.input:
        label = f"turn {example.turn}" if example.turn else "input"
        yield from terminal.field(label, formatting.one_line(example.input))
    if example.expected is None or example.actual is None:
        yield from terminal.field("why", example.message)
    else:
        yield from terminal.field("expected", example.expected)
        yield from terminal.field("actual", example.actual)
