"""equality: the answer is the reference."""

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.scoring.base import Scored, Scorer, Workbench
from holodeck.scoring.text import normalise, text_scorer


def build(metric: StandardMetric, _: Workbench) -> Scorer:
    def check(answer: str, reference: str) -> Scored:
        if normalise(answer, metric) == normalise(reference, metric):
            return Scored(1, "the texts are equal" if metric.negate else None)
        if answer.split() == reference.split():
            return Scored(0, "only the white space differs; strip_whitespace: true would accept it")
        return Scored(0, "the texts differ")

    return text_scorer(metric, check)
