"""Set up an agent's evaluations, and turn what they return into recorded results."""

import time
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

from holodeck.config.schema.evaluations import GRADED_BY_DEGREE, LIMITS, RUBRICS, Metric, StandardMetric
from holodeck.errors import StepError, describe, first_of_group
from holodeck.models.messages import SetupError
from holodeck.runs.results import ErrorOrigin, MetricResult
from holodeck.runs.tally import total_cost
from holodeck.scoring.base import NotApplicable, Sample, Scored, Scorer, ScorerResources

# Each module has `build(metric, resources) -> Scorer`, and is imported only by an agent that uses it.
# It is named for its evaluation, unless it is listed here.
_MODULES = {
    "geval": "judges.geval",
    "rag": "judges.rag",
    **dict.fromkeys(RUBRICS, "judges.rubrics"),
}


@dataclass(frozen=True)
class Evaluation:
    """One of an agent's metrics, with the function that scores it."""

    metric: Metric
    scorer: Scorer

    @cached_property
    def pass_mark(self) -> float:
        metric = self.metric
        if metric.threshold is not None:
            return metric.threshold
        if isinstance(metric, StandardMetric):
            return 0 if metric.metric in GRADED_BY_DEGREE else 1
        return 0.5

    @cached_property
    def _lowest(self) -> int:
        return int(getattr(self.metric, "metric", None) in RUBRICS)

    @cached_property
    def can_fail(self) -> bool:
        return self.pass_mark > self._lowest or self.metric.type == "code"

    @cached_property
    def checks_the_answer(self) -> bool:
        """A limit on time or cost can fail an attempt, but says nothing of whether its answer is right."""
        return self.can_fail and getattr(self.metric, "metric", None) not in LIMITS

    @cached_property
    def needs_judge(self) -> bool:
        return self.metric.needs_judge

    @cached_property
    def needs_transcript(self) -> bool:
        """Whether it may read the conversation, the trace or the tool calls."""
        return self.metric.type in ("code", "geval") or getattr(self.metric, "metric", None) == "max_tool_calls"

    @cached_property
    def _description(self) -> dict[str, Any]:
        fields = {"metric_name": self.metric.label, "kind": self.metric.type, "threshold": self.metric.threshold}
        if self.metric.type == "geval":
            fields["threshold"] = self.pass_mark
        return fields | {"can_fail": self.can_fail}

    async def apply(self, sample: Sample) -> MetricResult:
        """Score one answer. An error of the scorer is in the result, and is not raised."""
        started = time.perf_counter()
        try:
            fields = self._verdict(await self.scorer(sample))
        except Exception as error:  # Whatever failed, the answer was paid for and the other scores stand.
            fields = {"error": describe(error), "error_origin": _origin_of(error)}
            if isinstance(error, StepError):
                fields["error_detail"] = error.detail
            if isinstance(error, SetupError):
                sample.tracker.mistake = error
        tracker = sample.tracker
        if tracker.model:
            fields["model_used"] = tracker.model
            fields["token_usage"] = tracker.usage
            fields["cost"] = total_cost(tracker.all_paid)
            fields["retry_count"] = len(tracker.tries)
            fields["scale"] = "1-5" if self._lowest else "0-1"
        took_ms = round(1000 * (time.perf_counter() - started))
        return MetricResult(**self._description, **fields, evaluation_time_ms=took_ms)

    def _verdict(self, scored: Scored | NotApplicable) -> dict[str, Any]:
        if isinstance(scored, NotApplicable):
            return {"not_applicable": scored.reason}
        passed = scored.passed
        if passed is None:  # Rounded, so that 0.1 + 0.7 reaches a threshold of 0.8.
            passed = round(scored.value, 12) >= self.pass_mark
        return {"score": float(scored.value), "reasoning": scored.reason, "details": scored.details, "passed": passed}


def _origin_of(raised: Exception) -> ErrorOrigin:
    error = first_of_group(raised)
    if isinstance(error, StepError):
        return ErrorOrigin(error_type=error.error_type, place=error.place, status=error.status)
    return ErrorOrigin(error_type=type(error).__name__)


def prepare(metric: Metric, resources: ScorerResources) -> Evaluation:
    """Set a metric up for scoring. Raises ConfigError if it cannot work."""
    name = metric.metric if isinstance(metric, StandardMetric) else metric.type
    module = _MODULES.get(name, name)
    return Evaluation(metric, import_module(f"holodeck.scoring.{module}").build(metric, resources))
