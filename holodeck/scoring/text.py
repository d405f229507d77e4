"""The frame of the checks that hold the answer's text against a reference."""

import re
import string
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from holodeck.config.json_schema import parse_json
from holodeck.config.schema.evaluations import StandardMetric
from holodeck.scoring.base import NotApplicable, Sample, Scored, Scorer

TextCheck = Callable[[str, Any], Scored]
"""Takes the answer and the reference: the evaluation's `value`, or else the ground truth."""


def text_scorer(metric: StandardMetric, check: TextCheck) -> Scorer:
    async def score(sample: Sample) -> Scored | NotApplicable:
        reference = sample.seen.ground_truth if metric.value is None else metric.value
        if reference is None:
            return NotApplicable("the case has no ground truth")
        answer = sample.seen.agent_response
        if metric.response_path:
            try:
                answer = _at_path(answer, metric.response_path)
            except ValueError as error:
                return Scored(0, str(error), passed=False)
        scored = check(answer, reference)
        return replace(scored, value=1 - scored.value) if metric.negate else scored

    return score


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
        value = parse_json(answer)
    except ValueError:
        raise ValueError(f"the answer is not JSON, so it has no {path}") from None
    for index, key in re.findall(r"\[(\d+)\]|([^.\[\]]+)", path):
        if index and isinstance(value, list) and int(index) < len(value):
            value = value[int(index)]
        elif key and isinstance(value, dict) and key in value:
            value = value[key]
        else:
            raise ValueError(f"the answer has no {path}")
    if isinstance(value, dict | list):
        raise ValueError(f"the answer's {path} is not a single value")
    return str(value)
