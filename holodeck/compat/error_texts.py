"""Type an error that was stored only as text, as they all were before attempts had `failures`."""

import re
from collections.abc import Iterator
from typing import Any

from holodeck.config.schema.cases import ExpectedTool
from holodeck.errors import OUTAGE_STATUSES
from holodeck.runs.results import Failure, StepHead, describe_expectation

_BROKE_THE_AGENT = ("Agent invocation", "File error:")
_HAS_NO_VERDICT = "Evaluation error: "
_NOT_CALLED = "expected tool(s) not called in this turn: "
_NO_CALL_EXPECTED = "expected no tool call: the model called "
_EXPECTED = re.compile(r"expected (?P<tool>[^\s(:]+)(?:\(.*?\)[^:]{0,40})?: (?P<reason>.*)", re.S)
_WRONG_ARGUMENT = re.compile(r"(?:missing )?arg '(?P<quoted>[^']+)'|(?!it was |each |only )(?P<bare>.{1,200}?) was ")
_STATUS = re.compile(r"(?:HTTP|Error code:) ([45]\d\d)\b")
_RAISED = re.compile(r"(?:the target raised |^(?=\w+(?:Error|Exception)\b))(?P<error_type>\w+)")
_PLACE = re.compile(r" \(([^()\n]+:\d+)\)$")
_LONGEST_PLACE = 300
_NO_REPLY = re.compile(r"Agent invocation (timeout|error: no reply from)")
_LIMITS = {"(max_turns)": "max_turns", "over max_budget_usd": "max_budget_usd"}


def failures_in_text(error: str, step: StepHead, turn: int | None) -> Iterator[Failure]:
    """Yield the failures that one of a turn's errors stands for. There is at least one."""
    for fields in _fields_of(error, step):
        yield Failure(message=error, turn=turn, **fields)


def unreported_misses(step: StepHead, turn: int | None) -> Iterator[Failure]:
    """Yield the tools that a single question expected by name and did not call. 0.7.1 wrote no error for those."""
    if step.tools_matched is not False or step.errors or step.turn_number:
        return
    for entry in step.expected_tools or ():
        if isinstance(entry, str) and not any(entry in name for name in step.tool_calls):
            message = f"expected {entry}: it was not called"
            yield Failure(kind="missing_tool", message=message, check="expected_tools", tool=entry, turn=turn)


def details_of(error: str) -> dict[str, Any]:
    """Return the `error_type`, `place` and `status` that an error's text gives."""
    fields: dict[str, Any] = {}
    if raised := _RAISED.search(error):
        place = _PLACE.search(error[-_LONGEST_PLACE:])
        fields = {"error_type": raised["error_type"], "place": place and place[1]}
    status = _STATUS.search(error)
    if status and (not raised or int(status[1]) in OUTAGE_STATUSES):
        fields["status"] = int(status[1])
    return fields


def _fields_of(error: str, step: StepHead) -> list[dict[str, Any]]:
    if error.startswith("expected "):
        return [{"check": "expected_tools", **fields} for fields in _of_expectation(error, step)]
    if error.startswith(_HAS_NO_VERDICT):
        return [{"kind": "check", "broken": True}]
    is_broken = error.startswith(_BROKE_THE_AGENT)
    for words, limit in _LIMITS.items():
        if words in error:
            return [{"kind": "limit", "check": limit, "broken": is_broken}]
    if error.startswith("the answer breaks response_format"):
        return [{"kind": "check", "check": "response_format"}]
    if error == "the reply ended before its answer began":
        return [{"kind": "limit", "check": "max_tokens"}]
    if is_broken or step.broken_by:
        return [{"broken": True, **_of_break(error)}]
    return [{"kind": "check"}]


def _of_break(error: str) -> dict[str, Any]:
    fields = details_of(error)
    is_provider = fields.get("status") or _NO_REPLY.match(error)
    return {"kind": "provider" if is_provider else "crash", **fields}


def _of_expectation(error: str, step: StepHead) -> list[dict[str, Any]]:
    if error.startswith(_NOT_CALLED):
        return [{"kind": "missing_tool", "tool": tool} for tool in error.removeprefix(_NOT_CALLED).split(", ")]
    if error.startswith(_NO_CALL_EXPECTED):
        return [{"kind": "forbidden_tool", "tool": tool} for tool in error.removeprefix(_NO_CALL_EXPECTED).split(", ")]
    found = _tool_and_reason(error, step)
    if not found:
        return [{"kind": "check"}]
    tool, reason = found
    wrong = _WRONG_ARGUMENT.match(reason)
    if wrong:
        return [{"kind": "wrong_argument", "tool": tool, "argument": wrong["quoted"] or wrong["bare"]}]
    return [{"kind": "missing_tool", "tool": tool}]


def _tool_and_reason(error: str, step: StepHead) -> tuple[str, str] | None:
    """An argument's value may look like the end of the entry, so the entries themselves are tried first."""
    for entry in step.expected_tools or ():
        start = f"expected {describe_expectation(entry)}: "
        if error.startswith(start):
            return entry.name if isinstance(entry, ExpectedTool) else entry, error.removeprefix(start)
    parts = _EXPECTED.match(error)
    return (parts["tool"], parts["reason"]) if parts else None
