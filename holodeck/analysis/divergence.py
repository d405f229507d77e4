"""Where a failing attempt left the path of a passing one."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Literal, NamedTuple

from holodeck.analysis.call_pairing import is_lookup, pair_calls
from holodeck.analysis.incidental import Incidentals, is_wording
from holodeck.analysis.value_differences import ValueDifference, value_differences
from holodeck.runs.json_text import json_in
from holodeck.runs.nesting import nests_too_deeply
from holodeck.runs.results import CUT_SHORT, TestResult, ToolInvocation

_MOST_CANDIDATES = 8
"""How many passing attempts are aligned, to find the one most like a failing one."""

StepKind = Literal["same", "tool", "arguments", "result", "error", "missing", "extra", "order", "stopped"]
"""`missing` is a call that only the passing attempt made, and `stopped` is the error that ended the failing one."""
Checked = Collection[tuple[str, str | None]]
"""The tools that failed checks are about, each with the argument concerned, if one is."""


class Weight(IntEnum):
    """How likely a difference is to be why an attempt failed."""

    NONE = 0
    WORDING = 1
    DETOUR = 2
    """A lookup that was not made in the same way, or an error that changed nothing."""
    ORDER = 3
    SUBSTANCE = 4


class PlacedCall(NamedTuple):
    """A tool call, with its position among the attempt's calls and its turn, both from 0."""

    call: ToolInvocation
    position: int
    turn: int


@dataclass(frozen=True)
class AlignedStep:
    """A step of the passing attempt beside its counterpart in the failing one."""

    kind: StepKind
    weight: Weight
    passing: PlacedCall | None
    failing: PlacedCall | None
    differences: list[ValueDifference] = field(default_factory=list)
    """In the arguments or the result, as `kind` says, with the passing attempt on the left."""

    @property
    def tools(self) -> list[str]:
        """The names of its one or two tools."""
        return list(dict.fromkeys(side.call.name for side in (self.passing, self.failing) if side))

    @property
    def arguments(self) -> list[str]:
        """The names of the arguments that differ."""
        if self.kind != "arguments":
            return []
        return list(dict.fromkeys(str(each.path[0]) for each in self.differences))


@dataclass(frozen=True)
class Divergence:
    """The steps of two attempts at one case, side by side."""

    passing: TestResult
    failing: TestResult
    steps: list[AlignedStep]

    @property
    def first(self) -> AlignedStep | None:
        """The first step that differs in substance, or else in the next weightiest way. None if all are the same."""
        weightiest = max(self.steps, key=lambda step: step.weight)
        return weightiest if weightiest.weight else None

    @property
    def is_explained(self) -> bool:
        """Whether more differs than lookups, retries and wording."""
        return any(step.weight >= Weight.ORDER for step in self.steps)

    @property
    def distance(self) -> tuple[int, int]:
        """How many steps differ in substance, and how many at all."""
        weights = [step.weight for step in self.steps]
        return weights.count(Weight.SUBSTANCE), len(weights) - weights.count(Weight.NONE)


def diverge(passing: TestResult, failing: TestResult) -> Divergence | None:
    """Align two attempts by their tool calls. None if neither made one, or if one's calls are not all known."""
    if not (passing.tool_invocations or failing.tool_invocations):
        return None
    if _hides_calls(passing) or _hides_calls(failing):
        return None
    left, right = _placed(passing), _placed(failing)
    checked = _checked(failing)
    incidentals = Incidentals()
    steps = []
    for on_left, on_right in pair_calls(passing.tool_invocations, failing.tool_invocations):
        ours = None if on_left is None else left[on_left]
        theirs = None if on_right is None else right[on_right]
        steps.append(_step(ours, theirs, checked, incidentals))
    steps = _with_order(_without_overcome_errors(steps), checked)
    if failing.broken_by in CUT_SHORT:
        steps = _with_stop(steps)
    return Divergence(passing, failing, _with_source(steps))


def closest_divergence(passing: Sequence[TestResult], failing: TestResult) -> Divergence | None:
    """Align a failing attempt with the passing one that is most like it."""
    found = filter(None, (diverge(each, failing) for each in passing[:_MOST_CANDIDATES]))
    return min(found, key=lambda divergence: divergence.distance, default=None)


def result_data(call: ToolInvocation) -> Any:
    """Return a call's result, as data if it is a text that spells a map or list."""
    source = json_in(call.result) if isinstance(call.result, str) else None
    if source is None:
        return call.result
    try:
        data = json.loads(source)
    except ValueError:  # A number has more digits than Python reads.
        return call.result
    return call.result if nests_too_deeply(data) else data


def _checked(result: TestResult) -> Checked:
    checks = [check for step in result.steps for check in step.tool_checks if not check.met]
    checked: set[tuple[str, str | None]] = set()
    for check in checks:
        call = result.call_at(check.tool_call)
        tool = call.name if call else check.tool
        if tool:
            checked |= {(tool, None), *((tool, wrong.argument) for wrong in check.wrong_arguments)}
    return checked


def _hides_calls(result: TestResult) -> bool:
    has_only_names = len(result.tool_calls) > len(result.tool_invocations)
    return has_only_names or any(gap.hides_calls for gap in result.trace_gaps or ())


def _placed(result: TestResult) -> list[PlacedCall]:
    turns = {message.tool_call: message.turn for message in result.conversation}
    return [PlacedCall(call, position, turns.get(position, 0)) for position, call in enumerate(result.tool_invocations)]


def _matters(side: PlacedCall, checked: Checked) -> bool:
    """Whether its tool changes something, or a failed check is about it."""
    return not is_lookup(side.call.name) or any(tool == side.call.name for tool, _ in checked)


def _step(
    passing: PlacedCall | None, failing: PlacedCall | None, checked: Checked, incidentals: Incidentals
) -> AlignedStep:
    if passing and failing and passing.call.name == failing.call.name:
        return _step_of_one_tool(passing, failing, checked, incidentals)
    weight = Weight.DETOUR
    if failing and _matters(failing, checked):
        weight = Weight.SUBSTANCE
    if passing and _matters(passing, checked) and not passing.call.error:
        weight = Weight.SUBSTANCE
    if passing and failing:
        return AlignedStep("tool", weight, passing, failing)
    return AlignedStep("missing" if passing else "extra", weight, passing, failing)


def _step_of_one_tool(
    passing: PlacedCall, failing: PlacedCall, checked: Checked, incidentals: Incidentals
) -> AlignedStep:
    ours, theirs = passing.call, failing.call

    def is_checked(difference: ValueDifference) -> bool:
        return (theirs.name, difference.path[0]) in checked

    arguments = value_differences(ours.args, theirs.args)
    arguments = [each for each in arguments if is_checked(each) or not incidentals.is_in_arguments(each)]
    results = incidentals.in_result(value_differences(result_data(ours), result_data(theirs)))
    is_other_call = any(is_checked(each) or not is_wording(each) for each in arguments)
    has_new_error = bool(theirs.error and not ours.error)
    if is_other_call:
        matters = has_new_error or (_matters(failing, checked) and not (ours.error and theirs.error))
        return AlignedStep("arguments", Weight.SUBSTANCE if matters else Weight.DETOUR, passing, failing, arguments)
    if has_new_error:
        return AlignedStep("error", Weight.SUBSTANCE, passing, failing)
    if arguments:
        return AlignedStep("arguments", Weight.WORDING, passing, failing, arguments)
    if results or bool(ours.error) != bool(theirs.error):
        return AlignedStep("result", Weight.SUBSTANCE, passing, failing, results)
    return AlignedStep("same", Weight.NONE, passing, failing)


def _without_overcome_errors(steps: Sequence[AlignedStep]) -> list[AlignedStep]:
    """An extra call that failed changed nothing if a later call of its tool succeeded."""
    succeeded: set[str] = set()
    weighed = []
    for step in reversed(steps):
        if step.failing and not step.failing.call.error:
            succeeded.add(step.failing.call.name)
        elif step.failing and step.kind == "extra" and step.failing.call.name in succeeded:
            step = replace(step, weight=Weight.DETOUR)
        weighed.append(step)
    return weighed[::-1]


def _with_order(steps: Sequence[AlignedStep], checked: Checked) -> list[AlignedStep]:
    """Mark each call that the failing attempt made before one that the passing attempt had made first."""
    weighed = []
    earliest: PlacedCall | None = None
    for step in reversed(steps):
        if step.kind == "same" and step.passing and _matters(step.passing, checked):
            if earliest and earliest.position < step.passing.position:
                step = replace(step, kind="order", weight=Weight.ORDER)
            else:
                earliest = step.passing
        weighed.append(step)
    return weighed[::-1]


def _with_stop(steps: Sequence[AlignedStep]) -> list[AlignedStep]:
    """The calls that an attempt did not live to make follow from its error."""
    end = max((at + 1 for at, step in enumerate(steps) if step.failing), default=0)
    unmade = [replace(step, weight=Weight.DETOUR) for step in steps[end:]]
    return [*steps[:end], AlignedStep("stopped", Weight.SUBSTANCE, None, None), *unmade]


def _with_source(steps: list[AlignedStep]) -> list[AlignedStep]:
    """A lookup differs in substance if it already had the wrong value that a later action was given."""
    action = next((step for step in steps if step.weight == Weight.SUBSTANCE), None)
    if action is None or action.kind != "arguments":
        return steps
    wrong = set(_swaps(action))
    for at, step in enumerate(steps[: steps.index(action)]):
        if step.kind == "arguments" and is_lookup(step.tools[0]) and wrong.intersection(_swaps(step)):
            return [*steps[:at], replace(step, weight=Weight.SUBSTANCE), *steps[at + 1 :]]
    return steps


def _swaps(step: AlignedStep) -> Iterator[tuple[str, str]]:
    return ((str(each.left), str(each.right)) for each in step.differences)
