"""max_tool_calls: the answer took no more than so many tool calls."""

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.scoring.base import Sample, Scored, Scorer, ScorerResources


def build(metric: StandardMetric, _: ScorerResources) -> Scorer:
    """Return the scorer for a `max_tool_calls` evaluation."""
    limit = float(str(metric.value))

    async def score(sample: Sample) -> Scored:
        made = len(sample.every_call)
        return Scored(float(made <= limit), f"the number of tool calls was {made}; the limit is {limit:g}")

    return score
