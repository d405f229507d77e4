"""expected_tools: the model called the right tools with the right arguments."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from holodeck.config.schema.cases import ExpectedTool, ToolPattern
from holodeck.config.tool_names import KnownTools, matches_tool
from holodeck.runs.results import ArgMatch, ToolCheck, ToolInvocation, WrongArgument, describe_expectation
from holodeck.scoring.tool_arguments import describe_argument, wrong_arguments

Calls = dict[int, ToolInvocation]
"""Tool calls in order, each by its position among all of the attempt's."""


@dataclass(frozen=True)
class ToolVerdict:
    """How each check of the tool calls went."""

    checks: list[ToolCheck] = field(default_factory=list)
    arg_matches: list[ArgMatch] = field(default_factory=list)

    @property
    def errors(self) -> list[str]:
        """A message for each check that was not met."""
        return [f"expected {check.expected}: {check.reason}" for check in self.checks if not check.met]


class Objection(NamedTuple):
    """Why a call of the right tool does not meet an entry."""

    reason: str
    wrong_arguments: Sequence[WrongArgument] = ()


class Matching:
    """Which calls meet each entry of `expected_tools`. Each entry needs calls of its own."""

    def __init__(self, expected: Sequence[str | ExpectedTool], calls: Calls, known: KnownTools) -> None:
        self.expected = expected
        self.calls = calls
        self.entries = [ExpectedTool(name=written) if isinstance(written, str) else written for written in expected]
        self.objections = [
            {at: objection(entry, call) for at, call in calls.items() if matches_tool(entry.name, call.name, known)}
            for entry in self.entries
        ]
        """For each entry, the calls of its tool, with None for those that fit."""
        self.fitting = [[at for at, against in each.items() if against is None] for each in self.objections]
        self.assigned = assign([entry.count for entry in self.entries], self.fitting)
        self.unmet = [index for index, entry in enumerate(self.entries) if len(self.assigned[index]) < entry.count]

    def verdict(self) -> ToolVerdict:
        """Return a check for each entry. Order and extra calls do not matter, unless no call is expected."""
        if not self.entries:
            return ToolVerdict([self._no_call_check()])
        closest = self._closest_calls()
        verdict = ToolVerdict()
        for index, entry in enumerate(self.entries):
            check = self._check(index, closest.get(index))
            verdict.checks.append(check)
            if entry.args or entry.count > 1:
                verdict.arg_matches.append(
                    ArgMatch(
                        expected_tool=entry.name,
                        args_asserted=entry.args,
                        matched_call_index=list(self.calls).index(self.assigned[index][0]) if check.met else -1,
                        unmatched_reason=check.reason,
                    )
                )
        return verdict

    def _no_call_check(self) -> ToolCheck:
        check = ToolCheck(expected="no tool call", met=not self.calls)
        if self.calls:
            check.tool_call = min(self.calls)
            check.tool = self.calls[check.tool_call].name
            check.problem = "forbidden_tool"
            check.reason = f"the model called {self._names_called()}"
        return check

    def _names_called(self) -> str:
        return ", ".join(dict.fromkeys(call.name for call in self.calls.values()))

    def _closest_calls(self) -> dict[int, int]:
        """Pair unmet entries with calls that no entry took, the nearest pairs first."""
        taken = {at for each in self.assigned for at in each}
        pairs = [
            (_distance(self.entries[index], self.calls[at], against), index, at)
            for index in self.unmet
            for at, against in self.objections[index].items()
            if against and at not in taken
        ]
        closest: dict[int, int] = {}
        for _, index, at in sorted(pairs):
            if index not in closest and at not in taken:
                closest[index] = at
                taken.add(at)
        return closest

    def _check(self, index: int, closest: int | None) -> ToolCheck:
        check = ToolCheck(expected=describe_expectation(self.expected[index]), met=index not in self.unmet)
        if check.met:
            return check
        against = None if closest is None else self.objections[index][closest]
        check.reason = self._shortfall(index, against)
        check.tool = self.entries[index].name if closest is None else self.calls[closest].name
        check.tool_call = closest
        check.wrong_arguments = list(against.wrong_arguments) if against else []
        check.problem = "wrong_argument" if check.wrong_arguments else "missing_tool"
        return check

    def _shortfall(self, index: int, against: Objection | None) -> str:
        if self.assigned[index]:
            return f"only {len(self.assigned[index])} of {self.entries[index].count} matching calls were made"
        if against:
            return against.reason
        if self.fitting[index]:
            return "each matching call already meets another entry"
        if self.objections[index]:
            return "it was called only for other entries"
        if self.calls:
            return f"it was not called; the model called {self._names_called()}"
        return "it was not called"


def _distance(entry: ExpectedTool, call: ToolInvocation, against: Objection) -> tuple[int, ...]:
    """If the call had to succeed, a wrong one that took effect is nearer than a wrong one that the tool refused."""
    has_error = call.error is not None
    is_refused_try = bool(entry.succeeded and has_error and against.wrong_arguments)
    return not call.ran, is_refused_try, len(against.wrong_arguments), has_error


def objection(entry: ToolPattern, call: ToolInvocation) -> Objection | None:
    """Return why a call of the right tool does not meet the entry, or None if it does."""
    if not call.ran:
        return Objection("it was called, but did not run")
    wrong = wrong_arguments(entry.args or {}, call.args)
    if wrong:
        return Objection("; ".join(map(describe_argument, wrong)), wrong)
    if entry.succeeded and call.error is not None:
        return Objection("the call ended in an error")
    if entry.succeeded is False and call.error is None:
        return Objection("the call ended without an error")
    return None


def assign(counts: Sequence[int], fitting: Sequence[Sequence[int]]) -> list[list[int]]:
    """Share the calls out so that as many as possible are used. An entry gives one up if another will do for it."""
    owners: dict[int, int] = {}

    def take_one(position: int, tried: set[int]) -> bool:
        tried.add(position)
        for call in sorted(fitting[position], key=owners.__contains__):
            if call not in owners or (owners[call] not in tried and take_one(owners[call], tried)):
                owners[call] = position
                return True
        return False

    for position, count in enumerate(counts):
        for _ in range(count):
            if not take_one(position, set()):
                break
    return [sorted(call for call, owner in owners.items() if owner == position) for position in range(len(counts))]
