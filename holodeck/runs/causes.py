"""A run's failures, sorted by cause as it is indexed, and the tools that each attempt called."""

import re
from collections.abc import Sequence
from os.path import commonprefix
from typing import NamedTuple

import pydantic_core

from holodeck.errors import OUTAGE_STATUSES
from holodeck.runs.error_shapes import MASK, shape_of, without_given_ids
from holodeck.runs.examples import Example, example_of, start_of
from holodeck.runs.failures import failures_of
from holodeck.runs.identity import digest
from holodeck.runs.results import Failure, FailureKind, ResultHead

NO_CAUSES = b"[[],{},{}]"
_LONGEST_TITLE = 160
_WORDS_OF_A_CRASH = 2
"""Crashes of one type at one place are told apart by so many words, since the rest often quotes the case."""
_LINE_NUMBER = re.compile(r":\d+$")
_UNEXPLAINED = Failure(kind="check", message="The run does not say why it did not pass.")
_FIXED_TITLES = {
    "max_turns": "The tool loop reached its limit",
    "max_budget_usd": "The conversation went over max_budget_usd",
    "max_tool_calls": "There were more tool calls than max_tool_calls allows",
    "max_tokens": "The reply ended before its answer began",
    "response_format": "The answer broke response_format",
    "tool_order": "Tools were called in the wrong order",
}
_PARTS = {"user": "The simulated user", "fixture": "The fixture", "mocks": "A mock"}


class Cause(NamedTuple):
    """What some of a run's failures have in common. Attempts are given by their position in the run."""

    key: str
    """The same in every run, and safe in an address."""
    lineage: str
    """Like `key`, but it stays the same when a crash only moves to another line."""
    kind: FailureKind
    title: str
    check: str | None
    tool: str | None
    argument: str | None
    broken: bool
    positions: list[int]
    alone: int
    """The number of those attempts in which nothing else went wrong."""
    example: Example


class Causes(NamedTuple):
    """What the index keeps to say why a run's attempts did not pass."""

    causes: list[Cause]
    called: dict[str, list[int]]
    """By tool, the positions of the attempts that called it."""
    erred: dict[str, list[int]]
    """By tool, those in which a call of it ended in an error."""


class _Identity(NamedTuple):
    """Failures for which this is equal have one cause."""

    kind: FailureKind
    broken: bool
    check: str | None = None
    tool: str | None = None
    argument: str | None = None
    words: str = ""
    place: str | None = None


class _Member(NamedTuple):
    position: int
    failure: Failure
    is_alone: bool


def encode_causes(results: Sequence[ResultHead], *, is_target: bool) -> bytes:
    """Sort a run's failures by cause. `is_target` says that the agent is the user's own program or service."""
    members: dict[_Identity, list[_Member]] = {}
    called: dict[str, list[int]] = {}
    erred: dict[str, list[int]] = {}
    for position, result in enumerate(results):
        if not result.passed:
            for identity, member in _members_of(result, position).items():
                members.setdefault(identity, []).append(member)
        if result.tool_calls:
            for tool in dict.fromkeys(result.tool_calls):
                called.setdefault(tool, []).append(position)
            for tool in {call.name: None for call in result.tool_invocations if call.error is not None}:
                erred.setdefault(tool, []).append(position)
    causes = [_cause(identity, alike, results, is_target=is_target) for identity, alike in members.items()]
    return pydantic_core.to_json((causes, called, erred))


def decode_causes(encoded: bytes) -> Causes:
    """Read what `encode_causes` wrote."""
    causes, called, erred = pydantic_core.from_json(encoded)
    return Causes([Cause._make((*fields, Example(*example))) for *fields, example in causes], called, erred)


def key_for(kind: str, *parts: object) -> str:
    """Return the key of a group or pattern, for links."""
    return f"{kind}-{digest([kind, *parts])[:10]}"


def failure_behind(key: str, result: ResultHead) -> Failure | None:
    """Return the failure that puts an attempt into the group with this key. It has the turn and span to look at."""
    return next((each for each in failures_of(result) if key_for(*_identity(each, result)) == key), None)


def _members_of(result: ResultHead, position: int) -> dict[_Identity, _Member]:
    failures = failures_of(result) or [_UNEXPLAINED.model_copy(update={"broken": result.outcome == "broken"})]
    first: dict[_Identity, Failure] = {}
    for failure in failures:
        first.setdefault(_identity(failure, result), failure)
    is_alone = len(first) == 1 and result.outcome == "failed"
    return {identity: _Member(position, failure, is_alone) for identity, failure in first.items()}


def _identity(failure: Failure, result: ResultHead) -> _Identity:
    kind = failure.kind
    if kind == "missing_tool":
        return _Identity(kind, False, tool=failure.tool, words=_how_missing(failure, result))
    if kind in ("wrong_argument", "forbidden_tool"):
        return _Identity(kind, False, tool=failure.tool, argument=failure.argument)
    if failure.score is not None or (failure.check in _FIXED_TITLES and kind != "crash"):
        return _Identity(kind, failure.broken, failure.check)
    if failure.status in OUTAGE_STATUSES:
        return _Identity(kind, failure.broken, failure.check, words=str(failure.status))
    words = shape_of(without_given_ids(failure, result))
    if failure.place:
        words = " ".join([failure.error_type or "", *words.split()[:_WORDS_OF_A_CRASH]])
    elif failure.error_type or failure.status:
        words = f"{failure.status or failure.error_type} {words}"
    return _Identity(kind, failure.broken, failure.check, failure.tool, words=words, place=failure.place)


def _how_missing(failure: Failure, result: ResultHead) -> str:
    position = failure.tool_call
    if position is None and failure.tool not in result.tool_calls:
        return "was never called"
    calls = result.tool_invocations
    if position is not None and 0 <= position < len(calls) and calls[position].error is not None:
        return "was called, but the call failed"
    return "was called, but an expected call is missing"


def _cause(identity: _Identity, members: list[_Member], results: Sequence[ResultHead], *, is_target: bool) -> Cause:
    shown = next((member for member in members if member.is_alone), members[0])
    failures = [member.failure for member in members]
    if identity.words and not identity.tool:
        failures = [without_given_ids(member.failure, results[member.position]) for member in members]
    title = start_of(_title(identity, failures, is_target=is_target), _LONGEST_TITLE)
    without_line = identity._replace(place=identity.place and _LINE_NUMBER.sub("", identity.place))
    return Cause(
        key=key_for(*identity),
        lineage=key_for(*without_line),
        kind=identity.kind,
        title=title,
        check=shown.failure.check,
        tool=identity.tool,
        argument=identity.argument,
        broken=identity.broken,
        positions=[member.position for member in members],
        alone=sum(member.is_alone for member in members),
        example=example_of(shown.failure, results[shown.position]),
    )


def _title(identity: _Identity, failures: Sequence[Failure], *, is_target: bool) -> str:
    first = failures[0]
    tool = identity.tool or "A tool"
    match identity.kind:
        case "missing_tool":
            return f"{tool} {identity.words}"
        case "wrong_argument":
            return f"{tool} was called with the wrong {identity.argument or 'arguments'}"
        case "forbidden_tool":
            return f"{tool} was called and should not have been"
    if first.score is not None:
        return _title_of_score(failures)
    if not identity.words and identity.check in _FIXED_TITLES:
        return _FIXED_TITLES[identity.check]
    title = _title_of_error(failures, is_target=is_target)
    if first.check and first.broken:
        return f"{_PARTS.get(first.check, first.check)} broke: {title}"
    return title


def _title_of_score(failures: Sequence[Failure]) -> str:
    first = failures[0]
    threshold = first.threshold
    if threshold is None or threshold == 1:
        return f"{first.check} failed"
    if all(each.threshold == threshold and (each.score or 0) < threshold for each in failures):
        return f"{first.check} was below {threshold:g}"
    return f"{first.check} failed"


def _title_of_error(failures: Sequence[Failure], *, is_target: bool) -> str:
    first = failures[0]
    words = _shared_words([shape_of(failure) for failure in failures])
    if first.status:
        is_the_target = is_target and not (first.error_type or first.check)
        title = f"The {'target' if is_the_target else 'provider'} answered {first.status}"
        if first.status in OUTAGE_STATUSES:
            return title
    elif first.error_type:
        title = " at ".join(filter(None, [first.error_type, first.place]))
    else:
        return words or "An error with no message"
    if words.strip(f"{MASK} "):
        return f"{title}: {words}"
    return title


def _shared_words(shapes: Sequence[str]) -> str:
    if len(set(shapes)) == 1:
        return shapes[0]
    return " ".join([*commonprefix([shape.split() for shape in shapes]), MASK])  # noqa: RUF071 (these are not paths)
