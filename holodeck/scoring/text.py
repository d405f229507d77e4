"""The frame of the checks that hold the answer's text against a reference."""

import string
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from holodeck.config.json_schema import parse_json
from holodeck.config.schema.evaluations import StandardMetric
from holodeck.config.templates import value_at
from holodeck.scoring.base import NO_TRUTH, NotApplicable, Sample, Scored, Scorer

TextCheck = Callable[[str, Any], Scored]
"""Takes the answer and the reference: the evaluation's `value`, or else the ground truth."""


def text_scorer(metric: StandardMetric, check: TextCheck) -> Scorer:
    async def score(sample: Sample) -> Scored | NotApplicable:
        if not isinstance(pair := texts(metric, sample), tuple):
            return pair
        scored = check(*pair)
        return replace(scored, value=1 - scored.value) if metric.negate else scored

    return score


def texts(metric: StandardMetric, sample: Sample) -> tuple[str, Any] | Scored | NotApplicable:
    """The answer and the reference, or the result that follows from lacking one."""
    reference = sample.seen.ground_truth if metric.value is None else metric.value
    if reference is None:
        return NO_TRUTH
    answer = sample.seen.agent_response
    try:
        return _at_path(answer, metric.response_path) if metric.response_path else answer, reference
    except ValueError as error:
        return Scored(0, str(error), passed=False)


def normalise(text: str, metric: StandardMetric) -> str:
    """Apply the evaluation's options. Two encodings of one accented letter are always the same letter."""
    text = unicodedata.normalize("NFC", text)
    if metric.case_insensitive:
        text = text.casefold()
    if metric.strip_punctuation:
        text = "".join(c for c in text if c not in string.punctuation and unicodedata.category(c)[0] != "P")
    return " ".join(text.split()) if metric.strip_whitespace else text


def _at_path(answer: str, path: str) -> str:
    try:
        value = value_at(parse_json(answer), path)
    except ValueError:
        raise ValueError(f"the answer is not JSON, so it has no {path}") from None
    except LookupError:
        raise ValueError(f"the answer has no {path}") from None
    if isinstance(value, dict | list):
        raise ValueError(f"the answer's {path} is not a single value")
    return str(value)
