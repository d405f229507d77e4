"""expected_tools: the model called the right tools with the right arguments."""

from collections.abc import Sequence
from dataclasses import dataclass

from holodeck.config.schema.cases import ExpectedTool
from holodeck.config.tool_names import KnownTools, matches_tool
from holodeck.runs.results import ArgMatch, ToolCheck, ToolInvocation, describe_expectation
from holodeck.scoring.tool_arguments import mismatch


@dataclass(frozen=True)
class ToolVerdict:
    """How each entry of `expected_tools` went."""

    checks: list[ToolCheck]
    arg_matches: list[ArgMatch]

    @property
    def errors(self) -> list[str]:
        """A message for each entry that was not met."""
        return [f"expected {check.expected}: {check.reason}" for check in self.checks if not check.met]


def check_tools(
    expected: Sequence[str | ExpectedTool], calls: Sequence[ToolInvocation], known: KnownTools
) -> ToolVerdict:
    """Check the calls that were made against `expected_tools`.

    Order and extra calls do not matter. Each entry needs calls of its own.
    """
    called = ", ".join(dict.fromkeys(call.name for call in calls))
    if not expected:
        reason = f"the model called {called}" if calls else None
        return ToolVerdict([ToolCheck(expected="no tool call", met=not calls, reason=reason)], [])
    entries = [ExpectedTool(name=written) if isinstance(written, str) else written for written in expected]
    objections = [
        {
            index: _objection(entry, call)
            for index, call in enumerate(calls)
            if matches_tool(entry.name, call.name, known)
        }
        for entry in entries
    ]
    fitting = [[index for index, objection in each.items() if objection is None] for each in objections]
    assigned = _assign(entries, fitting)
    verdict = ToolVerdict([], [])
    for position, entry in enumerate(entries):
        reason = _shortfall(entry, assigned[position], objections[position], called)
        description = describe_expectation(expected[position])
        verdict.checks.append(ToolCheck(expected=description, met=reason is None, reason=reason))
        if entry.args or entry.count > 1:
            verdict.arg_matches.append(
                ArgMatch(
                    expected_tool=entry.name,
                    args_asserted=entry.args,
                    matched_call_index=-1 if reason else assigned[position][0],
                    unmatched_reason=reason,
                )
            )
    return verdict


def _objection(entry: ExpectedTool, call: ToolInvocation) -> str | None:
    """Why a call of the right tool does not meet the entry."""
    if not call.ran:
        return "it was called, but did not run"
    wrong_argument = mismatch(entry.args or {}, call.args)
    if wrong_argument:
        return wrong_argument
    if entry.succeeded and call.error is not None:
        return "the call ended in an error"
    if entry.succeeded is False and call.error is None:
        return "the call ended without an error"
    return None


def _assign(entries: Sequence[ExpectedTool], fitting: Sequence[Sequence[int]]) -> list[list[int]]:
    """Share the calls out so that as many as possible are used. An entry gives one up if another will do for it."""
    owners: dict[int, int] = {}

    def take_one(position: int, tried: set[int]) -> bool:
        tried.add(position)
        for call in sorted(fitting[position], key=owners.__contains__):
            if call not in owners or (owners[call] not in tried and take_one(owners[call], tried)):
                owners[call] = position
                return True
        return False

    for position, entry in enumerate(entries):
        for _ in range(entry.count):
            if not take_one(position, set()):
                break
    return [sorted(call for call, owner in owners.items() if owner == position) for position in range(len(entries))]


def _shortfall(entry: ExpectedTool, assigned: list[int], objections: dict[int, str | None], called: str) -> str | None:
    if len(assigned) >= entry.count:
        return None
    if assigned:
        return f"only {len(assigned)} of {entry.count} matching calls were made"
    if not objections:
        if called:
            return f"it was not called; the model called {called}"
        return "it was not called"
    objection = next(filter(None, objections.values()), None)
    return objection or "each matching call already meets another entry"
