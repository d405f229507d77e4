"""max_cost: the answer cost no more than so many US dollars."""

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.errors import StepError
from holodeck.scoring.base import Sample, Scored, Scorer, ScorerResources


def build(metric: StandardMetric, _: ScorerResources) -> Scorer:
    """Return the scorer for a `max_cost` evaluation."""
    limit = float(str(metric.value))

    async def score(sample: Sample) -> Scored:
        if sample.cost is None:
            raise StepError("the cost is unknown: no usage was reported, or there is no price for it")
        return Scored(
            float(round(sample.cost, 12) <= limit), f"the answer cost ${sample.cost:.6f}; the limit is ${limit:f}"
        )

    return score
