"""Which of a conversation's `expected_tools` belong to one of its turns."""

from collections.abc import Sequence
from typing import NamedTuple

from holodeck.config.schema.cases import ExpectedTool
from holodeck.config.tool_names import KnownTools
from holodeck.runs.results import TestResult
from holodeck.scoring.expected_tools import Matching


class DueCalls(NamedTuple):
    """What a case that asks one turn again must expect."""

    counts: dict[int, int]
    """By the position of each entry that is due, how many calls it needs in that turn."""
    unplaced: list[str]
    """The tools that were never called, and may have been due in any turn."""


def due_calls(expected: Sequence[str | ExpectedTool], result: TestResult, turn: int, known: KnownTools) -> DueCalls:
    """An entry is due in the turn, counted from 1, that met it or tried to.

    One that nothing tried to meet is due from the turn at which the attempt failed.
    """
    made = [(number, call) for number, step in enumerate(result.steps, 1) for call in step.tool_invocations]
    matching = Matching(expected, {at: call for at, (_, call) in enumerate(made)}, known)
    checks = matching.verdict().checks
    due = DueCalls({}, [])
    for index, entry in enumerate(matching.entries):
        tried = checks[index].tool_call
        turns = [made[at][0] for at in matching.assigned[index]]
        lacking = entry.count - len(turns)
        if tried is not None:
            turns += [made[tried][0]] * lacking
        elif turn > result.deciding_turn:
            turns += [turn] * lacking
        elif lacking:
            due.unplaced.append(entry.name)
        if turn in turns:
            due.counts[index] = turns.count(turn)
    return due
