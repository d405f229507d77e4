"""Evaluations: what scores an answer."""

import json
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from holodeck.config.document import typed
from holodeck.config.schema.base import Block, Proportion, Text, read_switch
from holodeck.config.schema.model import Model


class Standard(NamedTuple):
    """What must be known of a standard evaluation before its module in `scoring` is imported."""

    options: tuple[str, ...] = ()
    """The keys that it acts on, of those that not every evaluation does."""
    is_graded: bool = False
    """It has no yes or no of its own, so without a threshold it cannot fail."""
    limit_in: str | None = None
    """If its `value` is a limit: the unit, and an example. A limit does not check the answer."""


DEFAULT_TOLERANCE = 1e-6

_PATH = ("response_path", "extract")
_TEXT = (*_PATH, "case_insensitive", "strip_whitespace", "strip_punctuation")
_NUMBER = (*_PATH, "absolute_tolerance", "relative_tolerance", "accept_percent", "accept_thousands_separators")
RUBRICS = ("groundedness", "relevance", "coherence", "fluency")

STANDARD = {
    "equality": Standard((*_TEXT, "json")),
    "numeric": Standard(_NUMBER),
    "contains": Standard((*_TEXT, "match")),
    "choice": Standard(_PATH),
    "regex": Standard(_TEXT),
    "json_schema": Standard(_PATH),
    "max_ms": Standard(limit_in="milliseconds as 'value', such as value: 2000"),
    "max_cost": Standard(limit_in="US dollars as 'value', such as value: 0.01"),
    "max_tool_calls": Standard(limit_in="calls as 'value', such as value: 5"),
    "similarity": Standard((*_PATH, "model"), is_graded=True),
    "bleu": Standard(_PATH, is_graded=True),
    "rouge": Standard(_PATH, is_graded=True),
    "meteor": Standard(_PATH, is_graded=True),
    **dict.fromkeys(RUBRICS, Standard(("model",), is_graded=True)),
}
GRADED_BY_DEGREE = frozenset(name for name, standard in STANDARD.items() if standard.is_graded)
LIMITS = frozenset(name for name, standard in STANDARD.items() if standard.limit_in)

if TYPE_CHECKING:  # A type checker takes only a Literal that is spelled out.
    StandardName = str
else:
    StandardName = Literal[tuple(STANDARD)]
RagName = Literal[
    "faithfulness", "answer_relevancy", "contextual_relevancy", "contextual_precision", "contextual_recall"
]
JudgeInput = Literal[
    "input", "actual_output", "expected_output", "context", "retrieval_context", "conversation", "tool_calls"
]


class _Metric(Block):
    enabled: bool = True
    fail_on_error: bool = False

    @property
    def needs_judge(self) -> bool:
        """Whether a model gives the score."""
        return isinstance(self, GEvalMetric | RagMetric) or getattr(self, "metric", None) in RUBRICS

    @property
    def reads_conversation(self) -> bool:
        """Whether it judges the whole conversation, and so runs once, at the end."""
        return isinstance(self, GEvalMetric) and "conversation" in self.evaluation_params

    @property
    def source_key(self) -> str:
        """Names what this evaluation depends on besides its own keys, such as a grader's file."""
        return ""

    @property
    def reads_ground_truth(self) -> bool:
        """Whether the evaluation needs a ground truth. A grader may read one, but need not."""
        if isinstance(self, GEvalMetric):
            return "expected_output" in self.evaluation_params
        return getattr(self, "metric_type", None) in ("contextual_precision", "contextual_recall")


class ExtractPattern(Block):
    regex: Text


class StandardMetric(_Metric):
    type: Literal["standard"]
    metric: StandardName
    name: Text | None = None
    threshold: float | None = None
    value: str | float | list[str] | dict[str, Any] | None = None
    """What the answer is held against. None means the case's ground truth."""
    negate: bool = False
    response_path: Text | None = None
    extract: Literal["last_number", "first_number"] | ExtractPattern | None = None
    match: Literal["word", "substring"] | None = None
    as_json: bool = Field(False, alias="json")
    case_insensitive: bool = False
    strip_whitespace: bool = False
    strip_punctuation: bool = False
    absolute_tolerance: NonNegativeFloat = DEFAULT_TOLERANCE
    relative_tolerance: NonNegativeFloat = 0
    accept_percent: bool = False
    accept_thousands_separators: bool = True
    model: Model | None = None
    scale: int | str | None = None
    retry_on_failure: int | None = Field(None, ge=1, le=3)
    timeout_ms: PositiveInt | None = None
    custom_prompt: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _json_value_as_text(cls, given: Any) -> Any:
        """Under `json: true` a list or map is one value, in which 2 and "2" differ."""
        if isinstance(given, dict) and isinstance(given.get("value"), dict | list) and read_switch(given.get("json")):
            return {**given, "value": json.dumps(typed(given["value"]), ensure_ascii=False)}
        return given

    @field_validator("value", mode="before")
    @classmethod
    def _only_a_schema_is_typed(cls, value: Any) -> Any:
        if isinstance(value, str):
            return str(value)
        if isinstance(value, dict):
            return typed(value)
        return value

    @property
    def label(self) -> str:
        """The name under which its scores are shown."""
        return self.name or self.metric

    @property
    def source_key(self) -> str:
        if self.metric == "json_schema":
            return f"{self.metric}:{self.value}"
        return self.metric

    @property
    def reads_json(self) -> bool:
        """Whether the answer is read as JSON, and not as text."""
        return self.as_json or self.metric == "json_schema"

    @property
    def reads_ground_truth(self) -> bool:
        return self.value is None and not self.needs_judge and self.metric not in LIMITS


class GEvalMetric(_Metric):
    type: Literal["geval"]
    name: Text
    criteria: Text
    evaluation_steps: list[Text] | None = None
    evaluation_params: list[JudgeInput] = Field(["actual_output"], min_length=1)
    strict_mode: bool = False
    threshold: Proportion | None = None
    model: Model | None = None

    @property
    def label(self) -> str:
        """The name under which its scores are shown."""
        return self.name


class RagMetric(_Metric):
    type: Literal["rag"]
    metric_type: RagName
    threshold: Proportion = 0.5
    include_reason: bool = True
    model: Model | None = None

    @property
    def label(self) -> str:
        """The name under which its scores are shown."""
        return self.metric_type


class CodeMetric(_Metric):
    type: Literal["code"]
    grader: str = Field(pattern=r"^[\w.]+:\w+$")
    name: Text | None = None
    threshold: float | None = None
    regrade: bool = True

    @property
    def label(self) -> str:
        """The name under which its scores are shown."""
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
    metrics: list[Metric] = Field(default_factory=list)
    optimizer: Optimizer | None = None

    @model_validator(mode="after")
    def _has_something(self) -> Self:
        if not (self.metrics or self.model):
            raise ValueError("give it 'metrics', or a 'model' for the judges that the cases name.")
        return self
