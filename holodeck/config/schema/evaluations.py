"""Evaluations: what scores an answer."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from holodeck.config.document import typed
from holodeck.config.schema.base import Block, Share, Text
from holodeck.config.schema.model import Model

StandardName = Literal[
    "equality",
    "numeric",
    "contains",
    "regex",
    "json_schema",
    "max_ms",
    "max_cost",
    "similarity",
    "bleu",
    "rouge",
    "meteor",
    "groundedness",
    "relevance",
    "coherence",
    "fluency",
]
RagName = Literal[
    "faithfulness", "answer_relevancy", "contextual_relevancy", "contextual_precision", "contextual_recall"
]
JudgeInput = Literal["input", "actual_output", "expected_output", "context", "retrieval_context"]

RUBRICS = frozenset({"groundedness", "relevance", "coherence", "fluency"})
GRADED_BY_DEGREE = RUBRICS | {"bleu", "rouge", "meteor", "similarity"}
"""Standard evaluations that have no yes or no of their own: without a threshold they cannot fail."""


class _Metric(Block):
    enabled: bool = True
    fail_on_error: bool = False

    @property
    def needs_judge(self) -> bool:
        return isinstance(self, GEvalMetric | RagMetric) or getattr(self, "metric", None) in RUBRICS

    @property
    def source_key(self) -> str:
        """Names what this evaluation depends on besides its own keys, such as a grader's file."""
        return ""


class StandardMetric(_Metric):
    type: Literal["standard"]
    metric: StandardName
    name: Text | None = None
    threshold: float | None = None
    value: str | float | list[str] | dict[str, Any] | None = None
    """What the answer is held against. None means the case's ground truth."""
    negate: bool = False
    response_path: Text | None = None
    case_insensitive: bool = False
    strip_whitespace: bool = False
    strip_punctuation: bool = False
    absolute_tolerance: NonNegativeFloat = 1e-6
    relative_tolerance: NonNegativeFloat = 0
    accept_percent: bool = False
    accept_thousands_separators: bool = False
    model: Model | None = None
    scale: int | str | None = None
    retry_on_failure: int | None = Field(None, ge=1, le=3)
    timeout_ms: PositiveInt | None = None
    custom_prompt: str | None = None

    @field_validator("value", mode="before")
    @classmethod
    def _only_a_schema_is_typed(cls, value: Any) -> Any:
        if isinstance(value, str):
            return str(value)
        return typed(value) if isinstance(value, dict) else value

    @property
    def label(self) -> str:
        return self.name or self.metric

    @property
    def source_key(self) -> str:
        return f"{self.metric}:{self.value}" if self.metric == "json_schema" else self.metric


class GEvalMetric(_Metric):
    type: Literal["geval"]
    name: Text
    criteria: Text
    evaluation_steps: list[Text] | None = None
    evaluation_params: list[JudgeInput] = Field(["actual_output"], min_length=1)
    strict_mode: bool = False
    threshold: Share | None = None
    model: Model | None = None

    @property
    def label(self) -> str:
        return self.name


class RagMetric(_Metric):
    type: Literal["rag"]
    metric_type: RagName
    threshold: Share = 0.5
    include_reason: bool = True
    model: Model | None = None

    @property
    def label(self) -> str:
        return self.metric_type


class CodeMetric(_Metric):
    type: Literal["code"]
    grader: str = Field(pattern=r"^[\w.]+:\w+$")
    name: Text | None = None
    threshold: float | None = None

    @property
    def label(self) -> str:
        return self.name or self.grader.partition(":")[2]

    @property
    def source_key(self) -> str:
        return self.grader


def _with_type(value: Any) -> Any:
    """Supply a missing `type` from the key that only one kind has."""
    if isinstance(value, str):
        raise ValueError(f"write an evaluation as a map, such as {{metric: {value}}}")
    if not isinstance(value, dict) or "type" in value:
        return value
    kinds = {"grader": "code", "criteria": "geval", "metric_type": "rag"}
    return {"type": next((kind for key, kind in kinds.items() if key in value), "standard"), **value}


Metric = Annotated[
    StandardMetric | GEvalMetric | RagMetric | CodeMetric, Field(discriminator="type"), BeforeValidator(_with_type)
]


class NumericAxis(Block):
    path: Text
    type: Literal["float", "int", "categorical"]
    range: Annotated[list[Any], BeforeValidator(typed)]


class TextualAxis(Block):
    path: Text
    max_chars: PositiveInt = 8000


class Axes(Block):
    numeric: list[NumericAxis] = Field(default_factory=list)
    textual: list[TextualAxis] = Field(default_factory=list)


class OptimizerPhase(Block):
    max_trials: int
    patience: int


class Optimizer(Block):
    loss: dict[str, PositiveFloat]
    axes: Axes | None = None
    max_cycles: int = 3
    numeric_phase: OptimizerPhase | None = None
    textual_phase: OptimizerPhase | None = None
    min_delta: float = 0.01
    seed: int = 42


class Evaluations(Block):
    model: Model | None = None
    metrics: list[Metric] = Field(min_length=1)
    optimizer: Optimizer | None = None
