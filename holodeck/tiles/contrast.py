"""Setting figures against each other, so that attempts which broke on one side favour neither."""

from collections.abc import Sequence
from dataclasses import replace

from holodeck.analysis.comparison import Comparison, compare
from holodeck.analysis.sides import Side
from holodeck.analysis.value_comparison import ValueComparison, compare_values
from holodeck.runs.entry import CaseKey
from holodeck.tiles.measures import Measure, Reading, is_lost
from holodeck.tiles.scope import Row


def compare_on(measure: Measure, base: Sequence[Row], new: Sequence[Row]) -> Comparison | ValueComparison:
    """Compare two sets of attempts case by case. On the pass rate, this is the comparison of the Compare page."""
    if measure.kind == "passrate":
        return _compare_verdicts(base, new)
    return compare_values(_values_by_case(measure, base), _values_by_case(measure, new))


def _compare_verdicts(base: Sequence[Row], new: Sequence[Row]) -> Comparison:
    """Compare the runs of two sets of attempts, on the cases that the new one has."""
    comparison = compare(_side(base), _side(new))
    cases = {attempt.case for _, attempts in new for attempt in attempts}
    return replace(comparison, pairs={key: pair for key, pair in comparison.pairs.items() if key[0] in cases})


def _side(rows: Sequence[Row]) -> Side:
    return Side("", "setup", [run for run, _ in rows])


def _values_by_case(measure: Measure, rows: Sequence[Row]) -> dict[CaseKey, list[float]]:
    values: dict[CaseKey, list[float]] = {}
    for _, attempt, value in measure.read(rows):
        if value is not None:
            values.setdefault((attempt.case, attempt.case_hash), []).append(value)
    return values


def lost_cases(measure: Measure, sides: Sequence[Sequence[Reading]]) -> set[str]:
    """Return the cases that broke on some side, so that the sides cannot be compared on them.

    A total is short by every attempt that broke. Any other measure needs just one value of a case. A side with no value
    at all is no rival.
    """
    lost: set[str] = set()
    for readings in sides:
        broken = {attempt.case for _, attempt, value in readings if is_lost(attempt, value)}
        if not broken:
            continue
        valued = {attempt.case for _, attempt, value in readings if value is not None}
        if valued:
            lost |= broken if measure.is_total else broken - valued
    return lost


def comparable(measure: Measure, sides: Sequence[Sequence[Reading]]) -> Sequence[Sequence[Reading]]:
    """Return each side without the lost cases, or else one whose hard cases broke would look the best."""
    lost = lost_cases(measure, sides)
    if not lost:
        return sides
    return [[(run, each, value) for run, each, value in side if each.case not in lost] for side in sides]


def comparable_values(measure: Measure, sides: Sequence[Sequence[Reading]]) -> list[float | None]:
    """Return each side's value without the lost cases."""
    return [measure.figure(side)["value"] for side in comparable(measure, sides)]


def change_despite_outage(measure: Measure, base: Sequence[Row], new: Sequence[Row]) -> tuple[float | None, int]:
    """Return the change in a measure, and the number of cases that it is over, where some attempts broke."""
    if not measure.is_total and measure.of == "mean":
        comparison = compare_on(measure, base, new)
        return comparison.difference, len(comparison.pairs)
    before, after = comparable(measure, [measure.read(base), measure.read(new)])
    then = measure.figure(before)["value"]
    now = measure.figure(after)["value"]
    if then is None or now is None:
        return None, 0
    return now - then, len({attempt.case for _, attempt, value in after if value is not None})
