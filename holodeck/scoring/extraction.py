"""The part of an answer that a check looks at: `response_path`, then `extract`."""

import regex

from holodeck.config.schema.evaluations import ExtractPattern, StandardMetric
from holodeck.runs.thinking import split_thinking
from holodeck.scoring import json_answers
from holodeck.scoring.base import UnreadableAnswerError, excerpt
from holodeck.scoring.patterns import find_all


def part_to_check(metric: StandardMetric, answer: str, reference: object, question: str) -> str:
    """Return the part of the answer that the evaluation looks at.

    Raises UnreadableAnswerError when the answer has no such part.
    """
    if metric.response_path:
        answer = _at_path(metric, answer, reference)
    if metric.extract:
        return extracted(metric, answer, reference, question)
    return answer


def extracted(metric: StandardMetric, text: str, reference: object, question: str) -> str:
    """Return what the evaluation's `extract` takes from a text. Raises UnreadableAnswerError."""
    if isinstance(metric.extract, ExtractPattern):
        return _by_pattern(metric, metric.extract.regex, text)
    from holodeck.scoring.numbers import may_ask_for_a_percentage
    from holodeck.scoring.stated_numbers import stated_numbers

    numbers = stated_numbers(text)
    if not numbers:
        raise UnreadableAnswerError("the answer has no number to extract")
    number = numbers[0] if metric.extract == "first_number" else numbers[-1]
    qualifier = number.qualifier(question, in_whole_clause=False)
    if qualifier:
        raise UnreadableAnswerError(
            f"the answer says {excerpt(qualifier)} at {excerpt(number.written)}. "
            "To use the number anyway, set extract: {regex: ...}"
        )
    if not number.is_percent:
        return number.written
    is_implied = may_ask_for_a_percentage(question) and not metric.accept_percent and "%" not in str(reference)
    if is_implied:
        return number.written
    return f"{number.written}%"


def _by_pattern(metric: StandardMetric, pattern: str, text: str) -> str:
    found: dict[str, None] = {}
    flags = regex.IGNORECASE if metric.case_insensitive else 0
    for match in find_all(pattern, text, flags):
        groups = (group for group in match.groups() if group is not None)
        part = next(groups, match[0]).strip()
        if part:
            found[part] = None
    if not found:
        raise UnreadableAnswerError(f"extract found no match for {excerpt(pattern)} in the answer")
    first, *others = found
    if others:
        raise UnreadableAnswerError(
            f"extract found both {excerpt(first)} and {excerpt(others[0])}. "
            "Anchor its pattern with ^ or $ to choose one"
        )
    return first


def _at_path(metric: StandardMetric, answer: str, reference: object) -> str:
    value = json_answers.read_answer(answer, metric.response_path)
    if json_answers.is_text(value):
        text = split_thinking(value).answer
        # A service may pass a model's JSON on as a string.
        holds_json = json_answers.json_text(text).lstrip().startswith(("{", "["))
        if metric.reads_json and not metric.extract and not holds_json:
            return json_answers.written(text)
        return text
    if metric.reads_json:
        return json_answers.written(value)
    if isinstance(value, dict | list):
        message = f"the answer's {metric.response_path} is not a single value"
        if metric.metric == "equality":
            message += ". To compare it as JSON, set json: true"
        raise UnreadableAnswerError(message)
    if metric.metric in ("equality", "contains"):  # 12.5 is the 12.50 that the answer has.
        references = reference if isinstance(reference, list) else [reference]
        for wanted in map(str, references):
            if json_answers.spells(wanted, value):
                return wanted
    return json_answers.written(value)
