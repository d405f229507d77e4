"""tool_order: the expected calls came in the order in which they are written."""

from holodeck.config.schema.cases import ToolOrder
from holodeck.runs.results import ToolCheck
from holodeck.scoring.expected_tools import Matching

_Fault = tuple[int, str]
"""The position of the call that is out of place, and what is wrong with it."""


def check_order(order: ToolOrder, matching: Matching) -> ToolCheck:
    """Check `in_order` or `exact`. Every entry of the matching must have been met."""
    steps = [index for index, entry in enumerate(matching.entries) for _ in range(entry.count)]
    expected = ", then ".join(entry.name for entry in matching.entries)
    if order == "exact":
        expected += ", and no other call"
        fault = _first_difference(steps, matching)
    else:
        fault = _first_out_of_order(steps, matching)
    if not fault:
        return ToolCheck(expected=expected, met=True)
    at, reason = fault
    tool = matching.calls[at].name
    return ToolCheck(expected=expected, met=False, reason=reason, problem="tool_order", tool=tool, tool_call=at)


def _first_out_of_order(steps: list[int], matching: Matching) -> _Fault | None:
    """Each step takes the earliest call that it can, which leaves the most for those after it."""
    previous = -1
    for index in steps:
        following = next((at for at in matching.fitting[index] if at > previous), None)
        if following is None:
            early = matching.assigned[index][0]
            return early, f"{matching.calls[early].name} was called too early, as call {early + 1}"
        previous = following
    return None


def _first_difference(steps: list[int], matching: Matching) -> _Fault | None:
    for number, (at, call) in enumerate(matching.calls.items()):
        if number >= len(steps):
            return at, f"{call.name} was called after the last expected call"
        objections = matching.objections[steps[number]]
        if at not in objections:
            return at, f"{call.name} was called where {matching.entries[steps[number]].name} was expected"
        if against := objections[at]:
            return at, f"call {at + 1}, to {call.name}, was not the expected one: {against.reason}"
    return None
