"""max_ms: the model and its tools answered in time."""

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.scoring.base import Sample, Scored, Scorer, ScorerResources


def build(metric: StandardMetric, _: ScorerResources) -> Scorer:
    """Return the scorer for a `max_ms` evaluation."""
    limit = float(str(metric.value))

    async def score(sample: Sample) -> Scored:
        took = sample.answer_time_ms
        return Scored(float(took <= limit), f"the answer took {took:,} ms; the limit is {limit:,g} ms")

    return score
