"""json_schema: the answer is JSON that fits the schema."""

import functools
from collections.abc import Callable
from typing import Any

from holodeck.config.json_schema import load_schema, violation_finder
from holodeck.config.schema.evaluations import StandardMetric
from holodeck.runs.identity import digest
from holodeck.scoring.base import Scored, Scorer, ScorerResources
from holodeck.scoring.json_answers import json_text, read_answer
from holodeck.scoring.text import text_scorer


def build(metric: StandardMetric, resources: ScorerResources) -> Scorer:
    """Return the scorer for a `json_schema` evaluation."""
    fixed = None
    if isinstance(metric.value, dict | str):
        schema = load_schema(metric.value, resources.resolve, is_a_check=True)
        resources.sources[metric.source_key] = digest(schema)
        fixed = violation_finder(schema)

    @functools.cache
    def from_truth(truth: str) -> Callable[[str], str | None]:
        return violation_finder(load_schema(truth, resources.resolve, is_a_check=True))

    def check(answer: str, reference: Any, _question: str) -> Scored:
        find_violation = fixed or from_truth(reference)
        violation = find_violation(json_text(answer))
        if violation:
            return Scored(0, violation)
        read_answer(answer)  # It refuses a key that is set twice, of which only one value was checked.
        return Scored(1, "the answer fits the schema")

    return text_scorer(metric, check)
