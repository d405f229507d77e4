"""regex: the pattern matches somewhere in the answer."""

import regex

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.scoring.base import Scored, Scorer, ScorerResources, excerpt
from holodeck.scoring.patterns import search
from holodeck.scoring.text import text_scorer, without_punctuation


def build(metric: StandardMetric, _: ScorerResources) -> Scorer:
    """Return the scorer for a `regex` evaluation."""
    flags = regex.IGNORECASE if metric.case_insensitive else 0

    def check(answer: str, pattern: str, _question: str) -> Scored:
        if metric.strip_punctuation:
            answer = without_punctuation(answer)
        if metric.strip_whitespace:
            answer = " ".join(answer.split())
        if search(pattern, answer, flags):
            return Scored(1, f"the answer matches {excerpt(pattern)}")
        return Scored(0, f"the answer does not match {excerpt(pattern)}")

    return text_scorer(metric, check)
