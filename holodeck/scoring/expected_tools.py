"""expected_tools: the model called the right tools with the right arguments."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from holodeck.config.schema.cases import ExpectedTool, matcher_kind
from holodeck.runs.results import ArgMatch, ToolCheck, ToolInvocation, describe_expectation


@dataclass(frozen=True)
class ToolVerdict:
    checks: list[ToolCheck]
    arg_matches: list[ArgMatch]

    @property
    def errors(self) -> list[str]:
        return [f"expected {check.expected}: {check.reason}" for check in self.checks if not check.met]


def check_tools(
    expected: Sequence[str | ExpectedTool], calls: Sequence[ToolInvocation], offered: Mapping[str, str]
) -> ToolVerdict:
    """Order and extra calls do not matter, and one call may meet several entries."""
    called = ", ".join(dict.fromkeys(call.name for call in calls))
    if not expected:
        reason = f"the model called {called}" if calls else None
        return ToolVerdict([ToolCheck(expected="no tool call", met=not calls, reason=reason)], [])
    verdict = ToolVerdict([], [])
    for written in expected:
        entry = ExpectedTool(name=written) if isinstance(written, str) else written
        mismatches = {
            index: _mismatch(entry.args or {}, call.args)
            for index, call in enumerate(calls)
            if (
                call.name == entry.name
                if entry.name in offered
                else entry.name in f"{call.name} {offered.get(call.name, '')}"
            )
        }
        matching = [index for index, mismatch in mismatches.items() if mismatch is None]
        if len(matching) >= entry.count:
            reason = None
        elif matching:
            reason = f"only {len(matching)} of {entry.count} matching calls were made"
        elif mismatches:
            reason = next(iter(mismatches.values()))
        else:
            reason = "it was not called" + (f"; the model called {called}" if calls else "")
        verdict.checks.append(ToolCheck(expected=describe_expectation(written), met=reason is None, reason=reason))
        if entry.args or entry.count > 1:
            verdict.arg_matches.append(
                ArgMatch(
                    expected_tool=entry.name,
                    args_asserted=entry.args,
                    matched_call_index=-1 if reason else matching[0],
                    unmatched_reason=reason,
                )
            )
    return verdict


def _mismatch(matchers: dict[str, Any], args: dict[str, Any]) -> str | None:
    for name, matcher in matchers.items():
        if name not in args:
            return f"{name} was not passed"
        if not _matches(matcher, args[name]):
            return f"{name} was {json.dumps(args[name], ensure_ascii=False)}"
    return None


def _matches(matcher: Any, value: Any) -> bool:
    kind = matcher_kind(matcher)
    if kind == "regex":
        from holodeck.scoring.regex import matches

        return matches(matcher["regex"], str(value), whole=True)
    return _roughly_equal(matcher["fuzzy"], str(value)) if kind else _equal(matcher, value)


def _equal(expected: Any, actual: Any) -> bool:
    """Python's ==, except that true is not 1."""
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(map(_equal, expected, actual))
    if isinstance(expected, dict) and isinstance(actual, dict):
        return expected.keys() == actual.keys() and all(_equal(expected[key], actual[key]) for key in expected)
    return isinstance(expected, bool) == isinstance(actual, bool) and bool(expected == actual)


def _roughly_equal(expected: str, actual: str) -> bool:
    texts = [" ".join(re.sub("[,_\u202f]", "", text.lower()).split()) for text in (expected, actual)]
    try:
        numbers = [float(t.replace(" ", "").removesuffix("%")) / (100 if t.endswith("%") else 1) for t in texts]
    except ValueError:
        return texts[0] == texts[1]
    return texts[0] == texts[1] or math.isclose(numbers[0], numbers[1], rel_tol=0, abs_tol=1e-9)
