"""The top level of agent.yaml."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from holodeck.config.schema.base import Block, FreeMap, Text
from holodeck.config.schema.cases import Case, Question
from holodeck.config.schema.deployment import Deployment
from holodeck.config.schema.evaluations import Evaluations, Metric
from holodeck.config.schema.model import Model
from holodeck.config.schema.observability import Observability
from holodeck.config.schema.runtime import ClaudeRuntime, Execution, OpenAIRuntime
from holodeck.config.schema.tools import Tool

Loc = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""


class Instructions(Block):
    file: Text | None = None
    inline: Text | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.exactly_one_of("file", "inline")
        return self


class Agent(Block):
    name: Text
    description: str | None = None
    author: str | None = None
    model: Model
    embedding_provider: Model | None = None
    instructions: Instructions
    response_format: FreeMap | Text | None = None
    tools: Annotated[list[Tool], Field(max_length=50)] | None = None
    evaluations: Evaluations | None = None
    test_cases: list[Case] | None = None
    test_cases_file: Text | None = Field(None, exclude=True)
    """The loader reads this file into `test_cases`."""
    execution: Execution | None = None
    openai: OpenAIRuntime | None = None
    claude: ClaudeRuntime | None = None
    observability: Observability | None = None
    deployment: Deployment | None = None

    @field_validator("tools")
    @classmethod
    def _names_are_unique(cls, tools: list[Tool] | None) -> list[Tool] | None:
        for name, count in Counter(tool.name for tool in tools or ()).items():
            if count > 1:
                raise ValueError(f"{count} tools are named {name!r}; give each its own name")
        return tools

    @property
    def runtime(self) -> OpenAIRuntime | ClaudeRuntime | None:
        """The block that tunes this agent's tool loop."""
        if self.model.provider in ("anthropic", "ollama"):
            return self.claude
        return self.openai

    def metrics_for(self, case: Case, question: Question) -> list[Metric]:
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
        """Each enabled evaluation, with its place."""
        lists: list[tuple[Loc, list[Metric] | None]] = [
            (("evaluations", "metrics"), self.evaluations.metrics if self.evaluations else None)
        ]
        for loc, question in self.every_question():
            lists += [((*loc, "evaluations"), question.evaluations), ((*loc, "also"), question.also)]
        for loc, metrics in lists:
            yield from (((*loc, index), metric) for index, metric in enumerate(metrics or ()) if metric.enabled)
