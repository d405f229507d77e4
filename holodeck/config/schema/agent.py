"""The top level of agent.yaml."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from holodeck.config.schema.base import Block, FreeMap, Text
from holodeck.config.schema.case_source import CaseSource
from holodeck.config.schema.cases import Case, Question
from holodeck.config.schema.deployment import Deployment
from holodeck.config.schema.evaluations import Evaluations, Metric
from holodeck.config.schema.model import Model, Price
from holodeck.config.schema.observability import Observability
from holodeck.config.schema.presets import Preset
from holodeck.config.schema.review import Criterion
from holodeck.config.schema.runtime import ClaudeRuntime, Execution, OpenAIRuntime
from holodeck.config.schema.share import Sharing
from holodeck.config.schema.target import Target
from holodeck.config.schema.tools import Tool

Loc = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""


class Instructions(Block):
    file: Text | None = None
    inline: Text | None = None
    template: bool = False

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.exactly_one_of("file", "inline")
        return self


class Agent(Block):
    name: Text
    description: str | None = None
    author: str | None = None
    model: Model | None = None
    target: Target | None = None
    price: Price | None = None
    embedding_provider: Model | None = None
    instructions: Instructions | None = None
    response_format: FreeMap | Text | None = None
    tools: Annotated[list[Tool], Field(max_length=50)] | None = None
    evaluations: Evaluations | None = None
    test_cases: list[Case] | None = None
    test_cases_file: Text | CaseSource | None = Field(None, exclude=True)
    """The loader reads this file into `test_cases`."""
    templates: bool = True
    params: dict[str, str] | None = None
    presets: dict[str, Preset] | None = None
    review: dict[str, Criterion] | None = None
    dashboard: FreeMap | None = None
    """`tiles.block` has its schema."""
    share: Sharing | None = None
    execution: Execution | None = None
    openai: OpenAIRuntime | None = None
    claude: ClaudeRuntime | None = None
    observability: Observability | None = None
    deployment: Deployment | None = None
    _written_model: Model | None = None
    _filled: dict[int, dict[int, Metric]] = PrivateAttr(default_factory=dict)
    """By the identity of an evaluation that is a template, and then of a case: the copy with that case's vars."""

    @field_validator("tools")
    @classmethod
    def _names_are_unique(cls, tools: list[Tool] | None) -> list[Tool] | None:
        for name, count in Counter(tool.name for tool in tools or ()).items():
            if count > 1:
                raise ValueError(f"{count} tools are named {name!r}; give each its own name")
        return tools

    @model_validator(mode="after")
    def _is_ours_or_a_target(self) -> Self:
        for key in ("model", "instructions"):
            if self.target is None and getattr(self, key) is None:
                raise ValueError(f"{key!r} is missing")
        return self

    @property
    def provider(self) -> str:
        return self.model.provider if self.model else "python" if self.target and self.target.python else "http"

    @property
    def model_name(self) -> str:
        """A target with no model goes by its own name."""
        return self.model.name if self.model else self.target.name if self.target else ""

    @property
    def runtime_key(self) -> str:
        return "claude" if self.provider in ("anthropic", "ollama") else "openai"

    @property
    def runtime(self) -> OpenAIRuntime | ClaudeRuntime | None:
        """The block that tunes this agent's tool loop."""
        return None if self.target else self.claude if self.runtime_key == "claude" else self.openai

    @property
    def written_model(self) -> Model | None:
        """The model as the file has it, whatever a param has put in its place."""
        return self._written_model or self.model

    def keep_written_model(self, model: Model) -> None:
        model.price = self.price or model.price
        if self.model and model.name != self.model.name:  # A price that was written for one model is not another's.
            self.price = self.model.price = None
        self._written_model = model

    def judge_of(self, metric: Metric) -> Model | None:
        """The evaluation's own model, else the default judge, else the agent's."""
        own: Model | None = getattr(metric, "model", None)
        return own or (self.evaluations.model if self.evaluations else None) or self.written_model

    def keep_filled(self, case: Case, template: Metric, filled: Metric) -> None:
        self._filled.setdefault(id(template), {})[id(case)] = filled

    def with_cases_of(self, other: "Agent") -> "Agent":
        """A copy that shares the other's cases and evaluations."""
        copy = self.model_copy(update={"test_cases": other.test_cases, "evaluations": other.evaluations})
        copy._filled = other._filled
        return copy

    def with_model_notes_of(self, other: "Agent") -> "Agent":
        """In place: which model was written, and the prices that a param has made void."""
        if other._written_model:
            self._written_model, self.price = other._written_model, other.price
            if self.model and other.model:
                self.model.price = other.model.price
        return self

    def metrics_for(self, case: Case, question: Question) -> list[Metric]:
        """The evaluations that apply, with the case's vars filled in."""
        written, filled = self.written_metrics_for(case, question), self._filled
        return [filled.get(id(metric), {}).get(id(case), metric) for metric in written] if filled else written

    def written_metrics_for(self, case: Case, question: Question) -> list[Metric]:
        """The first list of turn, case and agent that is not empty, then each `also`."""
        chosen = question.evaluations or case.evaluations or (self.evaluations.metrics if self.evaluations else [])
        added = [*(case.also or ()), *((question.also or ()) if question is not case else ())]
        return [metric for metric in (*chosen, *added) if metric.enabled]

    def every_question(self) -> Iterator[tuple[Loc, Question]]:
        """Each case and each turn, with its place."""
        for index, case in enumerate(self.test_cases or ()):
            yield ("test_cases", index), case
            for turn_index, turn in enumerate(case.turns or ()):
                yield ("test_cases", index, "turns", turn_index), turn

    def every_metric(self) -> Iterator[tuple[Loc, Metric]]:
        """Each enabled evaluation, with its place. One that is a template comes once for each case that fills it."""
        lists: list[tuple[Loc, list[Metric] | None]] = [
            (("evaluations", "metrics"), self.evaluations.metrics if self.evaluations else None)
        ]
        for loc, question in self.every_question():
            lists += [((*loc, "evaluations"), question.evaluations), ((*loc, "also"), question.also)]
        filled = self._filled
        for loc, metrics in lists:
            for index, metric in enumerate(metrics or ()):
                copies = filled[id(metric)].values() if id(metric) in filled else [metric]
                yield from (((*loc, index), copy) for copy in copies if metric.enabled)
