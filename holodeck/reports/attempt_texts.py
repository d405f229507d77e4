"""The texts on an attempt's page, for the search. They come from the same functions as the page's do."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from holodeck.reports import formatting
from holodeck.reports.json_layout import pretty
from holodeck.runs.reasons import in_turn, reasons, scores_with_turns
from holodeck.runs.results import MetricResult, TestResult, ToolInvocation, describe_truth
from holodeck.runs.reviews import Review

Text = tuple[str, str | None]
"""Where on the page a text is, and the text."""

OWN_WORDS = (
    *("scored", "below", "broke", "turn", "it", "failed", "in", "or"),
    *("null", "true", "false", "yes", "no"),
    *("was", "not", "called", "the", "is", "number"),  # From reading a run of 0.7.1.
)
"""The words that these texts may have although the run file does not."""

_SPEAKERS = {"user": "User", "assistant": "Agent", "thinking": "Thinking", "tool": "Tool"}


def attempt_texts(result: TestResult, reviews: Sequence[Review], is_wanted: Callable[[str], bool]) -> Iterator[Text]:
    """Yield every text that an attempt's page shows, apart from its trace, headings, times and counts.

    Laying out JSON is slow, so it is done only for a value of which `is_wanted` accepts the plain form.
    """
    for message in result.conversation:
        yield _SPEAKERS[message.role], message.content
        yield from (("Attached", name) for name in message.files)
    yield from (("Earlier message", earlier.shown_text) for earlier in result.history or ())
    for call in result.tool_invocations:
        yield from call_texts(call, is_wanted)
    yield from (("Trace", gap.message) for gap in result.trace_gaps or ())
    yield from _checks(result, is_wanted)
    yield from _records(result)
    for review in reviews:
        yield "Reviewer", review.reviewer
        yield f"Note by {review.reviewer}", review.note
        for name, answer in review.answers.items():
            yield f"Review by {review.reviewer}", f"{name}: {formatting.review_answer(answer)}"
    yield "Case", result.case_id
    yield "Section", result.section
    yield from (("Tag", name) for name in result.tags)


def call_texts(call: ToolInvocation, is_wanted: Callable[[str], bool]) -> Iterator[Text]:
    """Yield the texts of one tool call."""
    yield "Tool call", call.name
    yield from _value(f"Arguments of {call.name}", call.shown_args, is_wanted)
    yield from _value(f"Result of {call.name}", call.shown_result, is_wanted)
    yield from _value(f"Error of {call.name}", call.error, is_wanted)


def _checks(result: TestResult, is_wanted: Callable[[str], bool]) -> Iterator[Text]:
    for step in result.steps:
        number = step.turn_number
        yield in_turn(number, "Ground truth"), describe_truth(step.ground_truth)
        yield from ((in_turn(number, "Retrieved"), chunk) for chunk in step.retrieval_context)
        for check in step.tool_checks:
            yield in_turn(number, "Expected tool"), f"{check.expected} {check.reason or ''}"
        for score in step.metric_results:
            yield from _score(in_turn(number, score.metric_name), score, is_wanted)
    if result.turns:
        for check in result.tool_checks:
            yield "Expected tool", f"{check.expected} {check.reason or ''}"
        for score in scores_with_turns(result):
            yield from _score(score.metric_name, score, is_wanted)
    if result.errors or not result.passed:
        yield from (("Why it did not pass", reason) for reason in reasons(result))
    yield "Traceback", result.traceback
    yield from (("Retry", f"{each.step}: {each.error}") for each in result.tries)


def _score(place: str, score: MetricResult, is_wanted: Callable[[str], bool]) -> Iterator[Text]:
    yield place, formatting.score_note(score)
    yield place, score.error_detail
    yield from _value(place, score.details, is_wanted)
    yield "Evaluation", score.metric_name
    yield "Judge", score.model_used


def _records(result: TestResult) -> Iterator[Text]:
    yield from (("Flag", f"{flag.name} {flag.kind} {flag.message or ''}") for flag in result.flags)
    yield from (("Recorded", f"{output.name} {output.text or ''}") for output in result.outputs)
    yield from (("Recorded", f"{name} {value}") for name, value in result.facts.items())
    yield from (("Recorded", f"{metric.name} {metric.unit or ''}") for metric in result.metrics)


def _value(place: str, value: Any, is_wanted: Callable[[str], bool]) -> Iterator[Text]:
    """A value is found as it is laid out, and each text in it also as it reads without escapes."""
    if value is None or not is_wanted(str(value)):
        return
    yield place, pretty(value)
    yield from ((place, text) for text in _strings(value))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
