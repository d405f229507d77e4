"""The top level of agent.yaml."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from holodeck.config.schema.base import Block, FreeMap, FunctionReference, Text
from holodeck.config.schema.case_source import CaseSource
from holodeck.config.schema.cases import CallLimit, Case, ForbiddenTools, ImportedCase, Mocks, Question
from holodeck.config.schema.deployment import Deployment
from holodeck.config.schema.evaluations import Evaluations, Metric
from holodeck.config.schema.model import Model, Price
from holodeck.config.schema.observability import Observability
from holodeck.config.schema.presets import Preset
from holodeck.config.schema.review import Criterion
from holodeck.config.schema.runtime import ClaudeRuntime, Execution, OpenAIRuntime
from holodeck.config.schema.share import Sharing
from holodeck.config.schema.simulated_user import SimulatedUser
from holodeck.config.schema.target import Target
from holodeck.config.schema.tools import Tool

Loc = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""
CHECK_KEYS = ("evaluations", "forbidden_tools", "max_tool_calls")
"""The keys whose checks apply to every case."""
_NO_AGENT_TO_CALL = (
    ". If you have only logs, add `target: {command: unused}` in its place. Rescoring never calls the target"
)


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
    forbidden_tools: ForbiddenTools = None
    max_tool_calls: CallLimit = None
    mocks: Mocks | None = Field(None, exclude=True)
    fixture: FunctionReference | None = Field(None, exclude=True)
    """These two are handed down to each case."""
    test_cases: list[Case] | None = None
    test_cases_file: Text | CaseSource | None = Field(None, exclude=True)
    """The loader reads this file into `test_cases`."""
    imported_cases: list[ImportedCase] | None = Field(None, exclude=True)
    """To rescore an imported run, `config.imported_cases` adds these to `test_cases`."""
    templates: bool = True
    params: dict[str, str] | None = None
    presets: dict[str, Preset] | None = None
    review: dict[str, Criterion] | None = None
    dashboard: FreeMap | None = None
    """`tiles.block` has its schema."""
    share: Sharing | None = None
    store: Text | None = Field(None, exclude=True)
    """Where runs are copied to says nothing of a run, so no snapshot or hash has it."""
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

    @field_validator("imported_cases")
    @classmethod
    def _each_has_its_own_name(cls, cases: list[ImportedCase] | None) -> list[ImportedCase] | None:
        for name, count in Counter(case.name for case in cases or ()).items():
            if count > 1:
                raise ValueError(f"{count} entries are named {name!r}; put their checks into one")
        return cases

    @model_validator(mode="after")
    def _is_ours_or_a_target(self) -> Self:
        for key in ("model", "instructions"):
            if self.target is None and getattr(self, key) is None:
                advice = _NO_AGENT_TO_CALL if self.imported_cases else ""
                raise ValueError(f"{key!r} is missing{advice}")
        return self

    @model_validator(mode="after")
    def _hands_down_mocks_and_fixture(self) -> Self:
        if self.mocks or self.fixture:
            for case in self.test_cases or ():
                case.mocks = {**(self.mocks or {}), **(case.mocks or {})} or None
                case.fixture = case.fixture or self.fixture
        return self

    @property
    def provider(self) -> str:
        """The model's provider or, for a target with no model, its kind."""
        if self.model and not self.target_model:
            return self.model.provider
        if not self.target or self.target.url:
            return "http"
        return self.target.kind

    @property
    def target_model(self) -> str | None:
        """The model that an OpenAI-compatible target names itself, or the param that takes its place."""
        if self.target and self.target.openai and self.target.openai.model:
            return (self.params or {}).get("model") or self.target.openai.model
        return None

    @property
    def model_name(self) -> str:
        """The model's name. A target with no model goes by its own."""
        if self.target_model:
            return self.target_model
        if self.model:
            return self.model.name
        if self.target:
            return self.target.name
        return ""

    @property
    def runtime_key(self) -> str:
        """The key of the block that tunes the tool loop for this provider."""
        if self.provider in ("anthropic", "ollama"):
            return "claude"
        return "openai"

    @property
    def runtime(self) -> OpenAIRuntime | ClaudeRuntime | None:
        """The block that tunes this agent's tool loop."""
        if self.target:
            return None
        if self.runtime_key == "claude":
            return self.claude
        return self.openai

    @property
    def written_model(self) -> Model | None:
        """The model as the file has it, whatever a param has put in its place."""
        return self._written_model or self.model

    def keep_written_model(self, model: Model) -> None:
        """Remember the model that the file has, when a param has put another in its place."""
        model.price = self.price or model.price
        if self.model and model.name != self.model.name:  # A price that was written for one model is not another's.
            self.price = self.model.price = None
        self._written_model = model

    def judge_of(self, metric: Metric) -> Model | None:
        """The evaluation's own model, else the default judge, else the agent's."""
        return getattr(metric, "model", None) or self._default_judge

    def model_of_user(self, user: SimulatedUser) -> Model | None:
        """The model that plays a simulated user: its own, else the judges'. A Python user has none."""
        if user.python:
            return None
        return user.model or self._default_judge

    @property
    def _default_judge(self) -> Model | None:
        if self.evaluations and self.evaluations.model:
            return self.evaluations.model
        return self.written_model

    def keep_filled(self, case: Case, template: Metric, filled: Metric) -> None:
        """Remember the copy of an evaluation that has this case's vars filled in."""
        self._filled.setdefault(id(template), {})[id(case)] = filled

    def with_cases_of(self, other: "Agent") -> "Agent":
        """A copy that shares the other's cases and checks."""
        copy = self.model_copy(update={key: getattr(other, key) for key in ("test_cases", *CHECK_KEYS)})
        copy._filled = other._filled
        return copy

    def with_written_model_of(self, other: "Agent") -> "Agent":
        """Take over, in place, which model was written and the prices that a param has made void."""
        if other._written_model:
            self._written_model = other._written_model
            self.price = other.price
            if self.model and other.model:
                self.model.price = other.model.price
        return self

    def metrics_for(self, case: Case, question: Question) -> list[Metric]:
        """Return the evaluations that apply, with the case's vars filled in."""
        written = self.written_metrics_for(case, question)
        # This runs several times a case, and `self._filled` would take most of its time in pydantic's __getattr__.
        filled = (self.__pydantic_private__ or {})["_filled"]
        if not filled:
            return written
        return [filled.get(id(metric), {}).get(id(case), metric) for metric in written]

    def written_metrics_for(self, case: Case, question: Question) -> list[Metric]:
        """Return the evaluations that apply, as written.

        They are the first list of turn, case and agent that is not empty, then each `also`.
        """
        metrics = question.evaluations or case.evaluations or self.shared_metrics
        if case.also:
            metrics = metrics + case.also
        if question.also and question is not case:
            metrics = metrics + question.also
        return [metric for metric in metrics if metric.enabled]

    def conversation_metrics_for(self, case: Case) -> list[Metric]:
        """Return the evaluations that take `conversation`. A turn's own list does not replace those of its case."""
        metrics = (metric for question in (case, *(case.turns or ())) for metric in self.metrics_for(case, question))
        return list({id(metric): metric for metric in metrics if metric.reads_conversation}.values())

    @property
    def shared_metrics(self) -> list[Metric]:
        """The agent's own evaluations, which apply to each case that has none."""
        if self.evaluations is None:
            return []
        return self.evaluations.metrics

    @property
    def expects_tools(self) -> bool:
        """Whether any case has a check on the agent's tool calls."""
        if self.forbidden_tools or self.max_tool_calls is not None:
            return True
        return any(question.checks_tools for _, question in self.every_question())

    @property
    def has_fixtures(self) -> bool:
        """Whether any case has a fixture."""
        return any(case.fixture for case in self.test_cases or ())

    def case_functions(self) -> Iterator[tuple[Loc, str]]:
        """Yield the reference of each case's fixture, Python user and Python mocks, after its place."""
        for index, case in enumerate(self.test_cases or ()):
            if case.fixture:
                yield ("fixture",) if case.fixture == self.fixture else ("test_cases", index, "fixture"), case.fixture
            if case.user and case.user.python:
                yield ("test_cases", index, "user", "python"), case.user.python
            for name, mock in (case.mocks or {}).items():
                if mock.python:
                    yield (*self.place_of_mock(index, name), "python"), mock.python

    def place_of_mock(self, index: int, name: str) -> Loc:
        """Return where the mock that the case at this position has for a tool is written."""
        case = (self.test_cases or [])[index]
        if self.mocks and case.mocks and self.mocks.get(name) is case.mocks[name]:
            return ("mocks", name)
        return ("test_cases", index, "mocks", name)

    def every_question(self) -> Iterator[tuple[Loc, Question]]:
        """Yield each case and each turn, with its place."""
        for index, case in enumerate(self.test_cases or ()):
            yield ("test_cases", index), case
            if case.turns:
                for turn_index, turn in enumerate(case.turns):
                    yield ("test_cases", index, "turns", turn_index), turn

    def every_metric(self) -> Iterator[tuple[Loc, Metric]]:
        """Yield each enabled evaluation, with its place. A template comes once for each case that fills it."""
        filled = self._filled
        for loc, metrics in self._metric_lists():
            for index, metric in enumerate(metrics):
                if not metric.enabled:
                    continue
                if id(metric) in filled:
                    for copy in filled[id(metric)].values():
                        yield (*loc, index), copy
                else:
                    yield (*loc, index), metric

    def _metric_lists(self) -> Iterator[tuple[Loc, list[Metric]]]:
        yield ("evaluations", "metrics"), self.shared_metrics
        for loc, question in self.every_question():
            if question.evaluations:
                yield (*loc, "evaluations"), question.evaluations
            if question.also:
                yield (*loc, "also"), question.also
