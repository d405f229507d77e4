"""Why an attempt did not pass, turn by turn. Every interface takes its words from here.

A conversation's own `errors` and scores only sum up its turns: the errors count them from 0, and a mean may lie above
the threshold that one turn missed.
"""

import math

from holodeck.runs.results import MetricResult, ResultHead, ScoreHead, StepHead, TestResult


def reasons(result: ResultHead, *, brief: bool = False) -> list[str]:
    """Say why an attempt did not pass. In a conversation, each reason starts with its turn.

    `brief` leaves out thresholds and what evaluations said, which the index does not read.
    """
    found = [
        in_turn(step.turn_number, reason) for step in result.steps for reason in reasons_of_step(step, brief=brief)
    ]
    return found or reasons_of_step(result, brief=brief)


def reasons_of_step(step: StepHead, *, brief: bool = False) -> list[str]:
    """Say why one turn did not pass: its errors, then its evaluations that broke or failed."""
    describe = _brief_reason if brief else _full_reason
    scores = [score for score in step.metric_results if score.error or score.passed is False]
    return [*step.errors, *map(describe, scores)]


def main_reason(result: TestResult) -> str:
    """Return the first reason of the turn that decided the outcome, or nothing if there is none."""
    step = result.deciding_step
    of_step = [in_turn(step.turn_number, reason) for reason in reasons_of_step(step)]
    return next(iter(of_step or reasons(result)), "")


def in_turn(number: int | None, text: str) -> str:
    """Put a turn's number before a text. A single question has none."""
    if number is None:
        return text
    return f"turn {number}: {text}"


def scores_with_turns(result: TestResult) -> list[MetricResult]:
    """Return an attempt's scores. A mean over turns has, as its reasoning, the turns in which it failed."""
    failed_in: dict[str, list[str]] = {}
    for turn in result.turns or ():
        for score in turn.metric_results:
            if score.passed is False:
                failed_in.setdefault(score.metric_name, []).append(f"turn {turn.turn_number}")
    scores = []
    for score in result.metric_results:
        turns = failed_in.get(score.metric_name)
        if turns:
            score = score.model_copy(update={"reasoning": f"It failed in {', '.join(turns)}."})
        scores.append(score)
    return scores


def shortfall(score: ScoreHead) -> str:
    """Say why an evaluation failed, with enough digits to show that the score is below the threshold."""
    value = score.score or 0
    digits = next((d for d in (2, 3) if round(value, d) < (score.threshold or math.inf)), 4)
    line = f"{score.metric_name} scored {round(value, digits):g}"
    if score.threshold is not None and value < score.threshold:
        line += f", below {score.threshold:g}"
    if isinstance(score, MetricResult) and score.reasoning:
        line += f": {score.reasoning}"
    return line


def _full_reason(score: ScoreHead) -> str:
    if score.error:
        return f"{score.metric_name} broke: {score.error}"
    return shortfall(score)


def _brief_reason(score: ScoreHead) -> str:
    if score.error:
        return f"{score.metric_name} broke"
    return f"{score.metric_name} scored {round(score.score or 0, 2):g}"
