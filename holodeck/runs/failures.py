"""The typed reasons why an attempt did not pass. Groups, and all text about a failure, are made from them.

A check that knows why it failed says so with `Turn.fail`. Scores and tool checks are typed already.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

from holodeck.compat.error_texts import details_of, failures_in_text, unreported_misses
from holodeck.runs.results import (
    Failure,
    FailureKind,
    MetricResult,
    ResultHead,
    ScoreHead,
    Span,
    StepHead,
    TestResult,
    ToolCheck,
    ToolProblem,
    TurnResult,
)
from holodeck.runs.trace import trace_of

_OF_A_TURN = "[turn "
"""How a conversation's own `errors` begin where they only repeat those of a turn."""
_JUDGES = ("geval", "rag")
_TOOL_PROBLEMS: dict[ToolProblem, tuple[FailureKind, str]] = {
    "missing_tool": ("missing_tool", "expected_tools"),
    "wrong_argument": ("wrong_argument", "expected_tools"),
    "forbidden_tool": ("forbidden_tool", "forbidden_tools"),
    "tool_order": ("tool_order", "tool_order"),
    "max_tool_calls": ("limit", "max_tool_calls"),
}

_ByMessage = dict[str, list[Failure]]


def failures_of(result: ResultHead) -> list[Failure]:
    """Return an attempt's failures, turn by turn. Those of an older run file are derived from its other fields."""
    if result.passed:
        return []
    return result.failures or _collect(result, ())


def record_failures(result: TestResult, known: Iterable[Failure] = ()) -> None:
    """Set an attempt's `failures` from its errors and scores, each with its span. Call it again if those change.

    `known` are the typed forms of its errors. An error that is not among them is typed by its text.
    """
    if result.passed:
        result.failures = []
        return
    result.failures = _collect(result, [*known, *result.failures])
    spans = result.trace or trace_of(result)
    for failure in result.failures:
        failure.span = span_of(failure, spans)


def _collect(result: ResultHead, known: Sequence[Failure]) -> list[Failure]:
    typed: _ByMessage = {}
    for failure in known:
        typed.setdefault(failure.message, []).append(failure)
    found: list[Failure] = []
    for step in result.steps:
        turn = step.turn_number and step.turn_number - 1
        found += _of_errors(step, typed, turn)
        found += unreported_misses(step, turn)
        found += _of_scores(step.metric_results, turn)
    if result.turns:
        found += _of_whole_conversation(result, typed)
    return found or list(_of_scores(result.metric_results, None))


def _of_errors(step: StepHead, typed: _ByMessage, turn: int | None) -> Iterator[Failure]:
    for error in dict.fromkeys(step.errors):
        known = [failure for failure in typed.get(error, ()) if turn is None or failure.turn in (turn, None)]
        known = [failure.model_copy(update={"turn": turn}) for failure in known]
        yield from _of_tool_checks(error, step, turn) or known or failures_in_text(error, step, turn)


def _of_tool_checks(error: str, step: StepHead, turn: int | None) -> list[Failure]:
    """Return the failures of the checks of tool calls that this error reports."""
    if not isinstance(step, TestResult | TurnResult):
        return []
    unmet = [check for check in step.tool_checks if check.problem]
    reported = [check for check in unmet if error == f"expected {check.expected}: {check.reason}"]
    return [failure for check in reported for failure in _of_tool_check(_cause_of(check, unmet), error, turn)]


def _cause_of(check: ToolCheck, unmet: Sequence[ToolCheck]) -> ToolCheck:
    """An expected call that went wrong is not excused from `forbidden_tools`. That is one mistake, and not two."""
    if check.problem != "forbidden_tool":
        return check
    of_entries = (each for each in unmet if each.problem in ("wrong_argument", "missing_tool"))
    return next((each for each in of_entries if each.tool_call == check.tool_call), check)


def _of_tool_check(check: ToolCheck, message: str, turn: int | None) -> list[Failure]:
    assert check.problem
    kind, key = _TOOL_PROBLEMS[check.problem]
    if check.whole_conversation and check.tool_call is None:  # It is only stored with the last turn.
        turn = None
    failure = Failure(kind=kind, message=message, check=key, tool=check.tool, turn=turn, tool_call=check.tool_call)
    wrong = [{"argument": each.argument, "expected": each.expected} for each in check.wrong_arguments]
    return [failure.model_copy(update=fields) for fields in wrong] or [failure]


def _of_whole_conversation(result: ResultHead, typed: _ByMessage) -> Iterator[Failure]:
    """Yield what was found in the conversation and in none of its turns."""
    for error in dict.fromkeys(result.errors):
        if not error.startswith(_OF_A_TURN):
            yield from typed.get(error) or failures_in_text(error, result, None)
    of_turns = {score.metric_name for step in result.steps for score in step.metric_results}
    yield from _of_scores([score for score in result.metric_results if score.metric_name not in of_turns], None)


def _of_scores(scores: Iterable[ScoreHead], turn: int | None) -> Iterator[Failure]:
    for score in scores:
        name = score.metric_name
        if score.error:
            message = f"{name} broke: {score.error}"
            details = (
                score.error_origin.model_dump(exclude_none=True) if score.error_origin else details_of(score.error)
            )
            kind = "provider" if "status" in details else _kind_of_break(score)
            yield Failure(kind=kind, message=message, check=name, turn=turn, broken=True, **details)
        elif score.passed is False:
            yield Failure(
                kind="check",
                message=shortfall(score),
                check=name,
                turn=None if names_no_turn(score) else turn,
                score=score.score or 0,
                threshold=score.threshold,
            )


def names_no_turn(score: ScoreHead) -> bool:
    """Return whether a judge of the conversation did not say where it fell short. The last turn is not to blame."""
    if not (isinstance(score, MetricResult) and score.whole_conversation and score.kind == "geval"):
        return False
    return ("turn", None) in (score.details or {}).items()


def _kind_of_break(score: ScoreHead) -> FailureKind:
    if score.kind == "code":
        return "crash"
    if score.kind in _JUDGES:
        return "provider"
    return "check"


def shortfall(score: ScoreHead) -> str:
    """Say why an evaluation failed, with enough digits to show that the score is below the threshold."""
    value = score.score or 0
    digits = next((d for d in (2, 3) if round(value, d) < (score.threshold or math.inf)), 4)
    line = f"{score.metric_name} scored {round(value, digits):g}"
    if score.threshold is not None and value < score.threshold:
        line += f", below {score.threshold:g}"
    if score.reasoning:
        line += f": {score.reasoning}"
    return line


def span_of(failure: Failure, spans: Sequence[Span]) -> str | None:
    """Return the span of the call concerned, or the one in which the agent broke, or else that of the whole turn."""
    if failure.tool_call is not None:
        for span in spans:
            if span.tool_call == failure.tool_call:
                return span.id
    turn = failure.turn
    if turn is None:
        turn = max((span.turn for span in spans), default=0)
    in_turn = [span for span in spans if span.turn == turn]
    if failure.broken and not failure.check:
        # A span comes after its parent, so the last one with the error is where it began.
        erred = [span for span in in_turn if span.error and _has_same_error(span.error, failure.message)]
        in_turn = erred[-1:] or in_turn
    return in_turn[0].id if in_turn else None


def _has_same_error(of_span: str, message: str) -> bool:
    return of_span.partition("\n")[0] in message
