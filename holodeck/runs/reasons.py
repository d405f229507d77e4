"""Why an attempt did not pass, in words. Every interface takes them from here, and they are made from its failures."""

from collections.abc import Iterable

from holodeck.runs.failures import failures_of, names_no_turn
from holodeck.runs.results import Failure, MetricResult, ResultHead, StepHead, TestResult


def reasons(result: ResultHead, *, brief: bool = False) -> list[str]:
    """Say why an attempt did not pass. In a conversation, each reason starts with its turn.

    `brief` leaves out thresholds and what evaluations said.
    """
    return reasons_for(failures_of(result), brief=brief)


def reasons_for(failures: Iterable[Failure], *, brief: bool = False) -> list[str]:
    """Put failures into words. Those that share a message are said once."""
    texts = (in_turn(each.turn_number, _brief(each) if brief else each.message) for each in failures)
    return list(dict.fromkeys(texts))


def reasons_of_step(result: ResultHead, step: StepHead) -> list[str]:
    """Say why one of an attempt's turns did not pass, without the turn's number.

    Given a conversation itself as the step, it says what concerns none of its turns alone.
    """
    return list({each.message: None for each in failures_of(result) if each.turn_number == step.turn_number})


def main_reason(result: TestResult) -> str:
    """Return the first reason of the turn that decided the outcome, or nothing if there is none."""
    step = result.deciding_step
    of_step = [in_turn(step.turn_number, reason) for reason in reasons_of_step(result, step)]
    return next(iter(of_step or reasons(result)), "")


def in_turn(number: int | None, text: str) -> str:
    """Put a turn's number before a text. A single question has none."""
    if number is None:
        return text
    return f"turn {number}: {text}"


def scores_with_turns(result: TestResult) -> list[MetricResult]:
    """Return an attempt's scores. A mean over turns has, as its reasoning, the turns in which it failed.

    A score for the whole conversation keeps its own, after that turn.
    """
    failed_in: dict[str, list[str]] = {}
    for turn in result.turns or ():
        for score in turn.metric_results:
            if score.passed is False and not names_no_turn(score):
                failed_in.setdefault(score.metric_name, []).append(f"turn {turn.turn_number}")
    scores = []
    for score in result.metric_results:
        turns = failed_in.get(score.metric_name)
        if turns and score.whole_conversation:
            score = score.model_copy(update={"reasoning": f"It failed in {turns[0]}. {score.reasoning or ''}".strip()})
        elif turns:
            score = score.model_copy(update={"reasoning": f"It failed in {', '.join(turns)}."})
        scores.append(score)
    return scores


def _brief(failure: Failure) -> str:
    if failure.score is not None:
        return f"{failure.check} scored {round(failure.score, 2):g}"
    if failure.broken and failure.message.startswith(f"{failure.check} broke"):
        return f"{failure.check} broke"
    return failure.message
