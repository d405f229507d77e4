"""From one turn of an attempt to a case that asks it again: the turns before it as history, and its tools as mocks."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from holodeck.attempt_scope import OTHER_TOOLS
from holodeck.config import templates
from holodeck.config.schema.cases import matcher_kind
from holodeck.config.schema.history import ChatMessage
from holodeck.errors import ConfigError
from holodeck.redaction.names import MASK
from holodeck.runs.as_history import as_history
from holodeck.runs.format import EvalRun
from holodeck.runs.results import TestResult, ToolInvocation

NO_FILES = "A run does not keep attached files. Add them to the case under `files`."

_ERROR_PREFIX = re.compile(r"\AError: (?=\S)")
"""Our loop puts it before an error's text itself."""


@dataclass
class CaseDraft:
    """A case as plain data, with what its user should know about it."""

    case: dict[str, Any]
    turn: int
    """Counted from 1."""
    notes: list[str] = field(default_factory=list)


def draft_case(
    run: EvalRun,
    result: TestResult,
    turn: int | None = None,
    *,
    name: str | None = None,
    mockable: Collection[str] | None = None,
    has_templates: bool = True,
) -> CaseDraft:
    """Return the case for a turn, by default the one that failed or else the last. Raises ConfigError.

    `mockable` are the tools that may be mocked, if not all. With none, it has no mocks.
    `has_templates` is the agent's key `templates`.
    """
    questions = questions_in(result)
    number = result.deciding_turn + 1 if turn is None else turn
    if not 1 <= number <= len(questions):
        raise ConfigError(f"{result.case_id!r} has no turn {number}. Its turns go from 1 to {len(questions)}.")
    if not questions[number - 1].strip():
        raise ConfigError(f"turn {number} of {result.case_id!r} has no message of the user's to ask again.")
    literal = templates.escaped if has_templates else str
    history = [*(result.history or ()), *_turns_before(result, number - 1)]
    case: dict[str, Any] = {
        "name": name or f"{result.case_id}, turn {number}",
        "vars": _vars_of(run, result),
        "history": [_written(message, literal(message.content)) for message in history],
        "input": literal(questions[number - 1]),
    }
    step = result.steps[number - 1] if number <= len(result.steps) else None
    if mockable is None or mockable:
        case["mocks"] = _mocks(step.tool_invocations if step else [], result.tool_invocations, mockable, literal)
        case["mocks"] |= _mocks_of_others(run, case["mocks"], mockable)
    if step:
        truth = step.ground_truth or (step is result.steps[-1] and result.ground_truth)
        case["ground_truth"] = _with_texts(truth, literal)
    case = {key: value for key, value in case.items() if value}
    if step and step.expected_tools is not None:
        case["expected_tools"] = [each if isinstance(each, str) else each.model_dump() for each in step.expected_tools]
    return CaseDraft(case, number, list(_notes(case, result, number)))


def questions_in(result: TestResult) -> list[str]:
    """Return the user's message of each turn. An imported conversation may end with one that got no reply."""
    questions = [step.question for step in result.steps if not getattr(step, "skipped", False)]
    asked = [message.content or "" for message in result.conversation if message.role == "user"]
    return questions + asked[len(questions) :]


def _with_texts(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {key: _with_texts(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [_with_texts(value, change) for value in data]
    return change(data) if isinstance(data, str) else data


def _turns_before(result: TestResult, index: int) -> Iterator[ChatMessage]:
    events: dict[int, list[object]] = defaultdict(list)
    for message in result.conversation:
        if message.role in ("assistant", "tool"):
            events[message.turn].append(result.call_at(message.tool_call) or message.content)
    for position, step in enumerate(result.steps[:index]):
        yield from as_history(step.question, events[position])


def _written(message: ChatMessage, content: str) -> dict[str, Any]:
    calls = [{"name": call.name, "args": call.args, "result": call.result} for call in message.tool_calls or ()]
    if not calls:
        return {"role": message.role, "content": content}
    return {"role": message.role, **({"content": content} if content else {}), "tool_calls": calls}


def _vars_of(run: EvalRun, result: TestResult) -> dict[str, Any]:
    """The prompt, a target or an evaluation may need them."""
    cases = run.metadata.agent_config.test_cases or ()
    own = (case for case in cases if case.name == result.test_name and case.full_input == result.test_input)
    return next((json.loads(json.dumps(case.vars)) for case in own), {})


def _mocks(
    of_turn: Sequence[ToolInvocation],
    of_attempt: Sequence[ToolInvocation],
    mockable: Collection[str] | None,
    literal: Callable[[str], str],
) -> dict[str, Any]:
    """A changed agent may call a tool that it then called in another turn, and the real one might move money."""
    own = _by_tool(of_turn)
    mocks = {}
    for name, calls in (own | _by_tool(of_attempt) | own).items():
        if mockable is not None and name not in mockable:
            continue
        by_args: dict[str, list[ToolInvocation]] = defaultdict(list)
        for call in calls:
            by_args[json.dumps(call.args, sort_keys=True)].append(call)
        if name in own and len(by_args) == 1:
            mocks[name] = _results(calls, literal)
        else:  # An entry takes any call that has its arguments, so those with more of them come first.
            alike = sorted(by_args.values(), key=lambda same: -len(same[0].args))
            mocks[name] = {"by_args": [{"args": _exactly(same[0].args), **_results(same, literal)} for same in alike]}
    return mocks


def _mocks_of_others(run: EvalRun, mocked: Collection[str], mockable: Collection[str] | None) -> dict[str, Any]:
    """No other tool may run. A target's are named where they are known, so that one that is not mockable is refused."""
    names = []
    if mockable is None and (run.metadata.imported or run.metadata.agent_config.target):
        called = _by_tool([call for result in run.report.results for call in result.tool_invocations])
        names = [name for name in called if name not in mocked]
    return {name: {"blocked": True} for name in (*names, OTHER_TOOLS)}


def _by_tool(calls: Sequence[ToolInvocation]) -> dict[str, list[ToolInvocation]]:
    found: dict[str, list[ToolInvocation]] = {}
    for call in calls:
        if call.ran:
            found.setdefault(call.name, []).append(call)
    return found


def _exactly(args: dict[str, Any]) -> dict[str, Any]:
    """A value that looks like a matcher cannot be asked for as it is."""
    return {name: value for name, value in args.items() if not matcher_kind(value)}


def _results(calls: Sequence[ToolInvocation], literal: Callable[[str], str]) -> dict[str, Any]:
    recorded = [
        {"raises": _ERROR_PREFIX.sub("", call.error)} if call.error else {"returns": call.result} for call in calls
    ]
    results: list[dict[str, Any]] = _with_texts(recorded, literal)
    if all(result == results[0] for result in results):
        return results[0]
    return {"sequence": results}


def _notes(case: dict[str, Any], result: TestResult, number: int) -> Iterator[str]:
    if any(message.files for message in result.conversation if message.turn < number):
        yield NO_FILES
    if MASK in json.dumps(case):
        yield f"The case holds {MASK}, which may stand for a secret that was redacted."
    if any(gap.hides_calls for gap in result.trace_gaps or ()):
        yield "The run may lack some of the agent's tool calls, and their results are not in the mocks."
