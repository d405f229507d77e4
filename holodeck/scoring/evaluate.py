"""Set up an agent's evaluations, and turn what they return into recorded results."""

import time
from dataclasses import dataclass
from importlib import import_module

from holodeck.config.schema.evaluations import GRADED_BY_DEGREE, LIMITS, RUBRICS, Metric, StandardMetric
from holodeck.errors import StepError, describe
from holodeck.models.messages import SetupError
from holodeck.runs.results import MetricResult
from holodeck.runs.tally import total_cost
from holodeck.scoring.base import NotApplicable, Sample, Scorer, ScorerResources

# Each module has `build(metric, resources) -> Scorer`, and is imported only by an agent that uses it.
# It is named for its evaluation, unless it is listed here.
_MODULES = {
    "geval": "judges.geval",
    "rag": "judges.rag",
    **dict.fromkeys(RUBRICS, "judges.rubrics"),
}


@dataclass(frozen=True)
class Evaluation:
    metric: Metric
    scorer: Scorer

    @property
    def pass_mark(self) -> float:
        metric = self.metric
        if metric.threshold is not None:
            return metric.threshold
        if isinstance(metric, StandardMetric):
            return 0 if metric.metric in GRADED_BY_DEGREE else 1
        return 0.5

    @property
    def _lowest(self) -> int:
        return int(getattr(self.metric, "metric", None) in RUBRICS)

    @property
    def can_fail(self) -> bool:
        return self.pass_mark > self._lowest or self.metric.type == "code"

    @property
    def checks_the_answer(self) -> bool:
        """A limit on time or cost can fail an attempt, but says nothing of whether its answer is right."""
        return self.can_fail and getattr(self.metric, "metric", None) not in LIMITS

    async def apply(self, sample: Sample) -> MetricResult:
        result = MetricResult(metric_name=self.metric.label, kind=self.metric.type, threshold=self.metric.threshold)
        result.can_fail = self.can_fail
        if self.metric.type == "geval":
            result.threshold = self.pass_mark
        started = time.perf_counter()
        try:
            scored = await self.scorer(sample)
        except Exception as error:  # Whatever gave out, the answer was paid for and the other scores stand.
            result.error = describe(error)
            result.error_detail = error.detail if isinstance(error, StepError) else None
            sample.tracker.mistake = error if isinstance(error, SetupError) else None
        else:
            if isinstance(scored, NotApplicable):
                result.not_applicable = scored.reason
            else:
                result.score, result.reasoning, result.details = float(scored.value), scored.reason, scored.details
                # Rounded, so that 0.1 + 0.7 reaches a threshold of 0.8.
                result.passed = round(scored.value, 12) >= self.pass_mark if scored.passed is None else scored.passed
        if (tracker := sample.tracker).model:
            result.model_used, result.token_usage, result.cost = tracker.model, tracker.usage, total_cost(tracker.paid)
            result.retry_count, result.scale = len(tracker.tries), "1-5" if self._lowest else "0-1"
        result.evaluation_time_ms = round(1000 * (time.perf_counter() - started))
        return result


def prepare(metric: Metric, resources: ScorerResources) -> Evaluation:
    name = metric.metric if isinstance(metric, StandardMetric) else metric.type
    module = _MODULES.get(name, name)
    return Evaluation(metric, import_module(f"holodeck.scoring.{module}").build(metric, resources))
