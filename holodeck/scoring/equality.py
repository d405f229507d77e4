"""equality: the answer is the reference, as text or as JSON."""

from typing import Any

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.errors import StepError
from holodeck.scoring import json_answers
from holodeck.scoring.base import Scored, Scorer, ScorerResources, excerpt
from holodeck.scoring.text import normalise, normalised_reference, text_scorer


def build(metric: StandardMetric, _: ScorerResources) -> Scorer:
    """Return the scorer for an `equality` evaluation."""
    equal = Scored(1, "the answer equals the reference" if metric.negate else None)

    def check_text(answer: str, reference: str, _question: str) -> Scored:
        wanted = normalised_reference(reference, metric).strip()
        if answer == reference:
            return equal
        text = normalise(answer, reference, metric).strip()
        if text == wanted or (isinstance(metric.extract, str) and _are_one_number(text, wanted)):
            return equal
        if text.split() == wanted.split():
            return Scored(0, "only the white space differs; strip_whitespace: true would accept it")
        if metric.extract or metric.response_path:
            return Scored(0, f"the texts differ; the answer gives {excerpt(answer)}")
        return Scored(0, "the texts differ")

    def check_json(answer: str, reference: str, _question: str) -> Scored:
        expected = _expected_json(reference, metric)
        actual = json_answers.read_answer(answer)
        difference = json_answers.difference(_normalised(expected, metric), _normalised(actual, metric))
        if difference:
            return Scored(0, difference)
        return equal

    if metric.as_json:
        return text_scorer(metric, check_json)
    return text_scorer(metric, check_text)


def _are_one_number(text: str, wanted: str) -> bool:
    from holodeck.scoring.numbers import with_plain_numbers

    return with_plain_numbers(text) == with_plain_numbers(wanted)


def _expected_json(reference: str, metric: StandardMetric) -> Any:
    try:
        return json_answers.read(json_answers.json_text(reference))
    except ValueError as error:
        if metric.response_path and not reference.lstrip().startswith(("{", "[")):
            return reference.strip()  # A word, for a path that leads to a string.
        raise StepError(f"json: true needs JSON to compare with, and {excerpt(reference)} is none: {error}") from None


def _normalised(value: Any, metric: StandardMetric) -> Any:
    """The options apply to strings, and neither to keys nor to numbers."""
    if isinstance(value, dict):
        return {key: _normalised(item, metric) for key, item in value.items()}
    if isinstance(value, list):
        return [_normalised(item, metric) for item in value]
    if json_answers.is_text(value):
        return normalise(value, value, metric)
    return value
