"""Test cases and their turns."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from holodeck.config.document import PythonScalar, WrittenFloat, typed
from holodeck.config.schema.base import Block, FreeMap, FunctionReference, Tags, Text
from holodeck.config.schema.chat_input import split_chat
from holodeck.config.schema.evaluations import Metric
from holodeck.config.schema.history import History, is_chat
from holodeck.config.schema.mocks import Mock
from holodeck.config.schema.simulated_user import SimulatedUser

FileType = Literal["image", "pdf", "text", "excel", "word", "powerpoint", "csv"]

ToolOrder = Literal["any", "in_order", "exact"]

MATCHER_KINDS = ("fuzzy", "regex")


def matcher_kind(matcher: Any) -> str | None:
    """Return 'fuzzy', 'regex' or 'one_of' for an argument's matcher, or None for a plain value."""
    if not isinstance(matcher, dict):
        return None
    if len(matcher) == 1 and isinstance(matcher.get("one_of"), list):
        return "one_of"
    return next((kind for kind in MATCHER_KINDS if kind in matcher), None)


class ToolPattern(Block):
    name: Text
    args: dict[str, Any] | None = Field(None, exclude_if=lambda args: args is None)
    succeeded: bool | None = Field(None, exclude_if=lambda succeeded: succeeded is None)
    """None takes any call that ran, with or without an error."""

    @field_validator("args")
    @classmethod
    def _read_matchers(cls, args: dict[str, Any] | None) -> dict[str, Any] | None:
        if args is None:
            return None
        return {name: _matcher(name, matcher) for name, matcher in args.items()}


class ExpectedTool(ToolPattern):
    count: PositiveInt = Field(1, exclude_if=lambda count: count == 1)


def tool_name(entry: str | ToolPattern) -> str:
    """Return the name in an entry of `expected_tools` or `forbidden_tools`."""
    return entry if isinstance(entry, str) else entry.name


ForbiddenTools = Annotated[list[Text | ToolPattern] | None, Field(exclude_if=lambda entries: not entries)]
CallLimit = Annotated[NonNegativeInt | None, Field(exclude_if=lambda limit: limit is None)]


def _matcher(name: str, matcher: Any) -> Any:
    kind = matcher_kind(matcher)
    if not kind:
        return typed(matcher)
    if kind == "one_of":
        return {kind: [_matcher(name, option) for option in matcher[kind]]}
    if len(matcher) > 1 or isinstance(matcher[kind], dict | list | None):
        raise ValueError(f"the matcher for {name!r} takes one key, 'fuzzy' or 'regex', with text as its value")
    return {kind: str(matcher[kind])}


def _read_matchers_of_mocks(mocks: dict[str, Mock]) -> dict[str, Mock]:
    for mock in mocks.values():
        for entry in mock.by_args or ():
            entry.args = entry.args and {name: _matcher(name, matcher) for name, matcher in entry.args.items()}
    return mocks


Mocks = Annotated[dict[Text, Mock], AfterValidator(_read_matchers_of_mocks)]


class CaseFile(Block):
    type: FileType
    path: Text | None = None
    url: Text | None = None
    description: str | None = None
    pages: list[PositiveInt] | None = None
    sheet: str | None = None
    range: str | None = None
    cache: bool | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.exactly_one_of("path", "url")
        return self

    @property
    def location(self) -> str:
        """The file's path or URL."""
        return self.path or self.url or ""

    @property
    def source_key(self) -> str:
        """Names the part of the file that is read, so that it is read once."""
        return f"{self.type} {self.location} {self.pages} {self.sheet} {self.range}"


def is_list_of_answers(truth: Any) -> bool:
    """Return whether a ground truth is a list of alternatives, and not JSON with parts."""
    return isinstance(truth, list) and not any(isinstance(item, dict | list) for item in truth)


def as_ground_truth(written: Any) -> Any:
    """Convert a written ground truth to a text, a list of texts or None.

    A list of texts gives alternatives, and a blank one is none. Any other list or map is JSON.
    """
    if not isinstance(written, (dict, list)):
        return written
    if not is_list_of_answers(written):
        return json.dumps(typed(written), ensure_ascii=False)
    texts = [_answer_text(item) for item in written if item is not None]
    return [text for text in texts if text.strip()] or None


def _answer_text(answer: Any) -> str:
    if isinstance(answer, str | WrittenFloat):
        return str(answer)
    return json.dumps(answer)


def question_loc(index: int, case: "Case", turn: int) -> tuple[str | int, ...]:
    """Return the place of one of `case.questions` in the agent file, given the positions of both."""
    if case.turns:
        return ("test_cases", index, "turns", turn)
    return ("test_cases", index)


def _as_var(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, PythonScalar):
        return str(value)
    return typed(value, WrittenFloat)


class _Question(Block):
    ground_truth: Annotated[Text | list[Text] | None, BeforeValidator(as_ground_truth)] = None
    expected_tools: list[Text | ExpectedTool] | None = None
    """None expects nothing; an empty list expects that no tool is called."""
    tool_order: ToolOrder = Field("any", exclude_if=lambda order: order == "any")
    forbidden_tools: ForbiddenTools = None
    max_tool_calls: CallLimit = None
    files: Annotated[list[CaseFile], Field(max_length=10)] | None = None
    retrieval_context: list[str] | None = None
    evaluations: list[Metric] | None = None
    """Replaces the agent's evaluations."""
    also: list[Metric] | None = None
    """Adds to whichever evaluations apply."""

    @property
    def checks_tools(self) -> bool:
        """Whether it has a check of its own on the agent's tool calls."""
        return self.expected_tools is not None or bool(self.forbidden_tools) or self.max_tool_calls is not None


class Turn(_Question):
    input: Text
    turn_config: FreeMap | None = None


class Case(_Question):
    IDENTITY_FIELDS: ClassVar = ("name",)

    name: Text | None = None
    input: Text | None = None
    history: History | None = Field(None, exclude_if=lambda messages: not messages)
    """Given to the agent as what was said before the case begins."""
    turns: Annotated[list[Turn], Field(min_length=1)] | None = None
    user: SimulatedUser | None = Field(None, exclude_if=lambda user: user is None)
    mocks: Mocks | None = Field(None, exclude_if=lambda mocks: not mocks)
    fixture: FunctionReference | None = Field(None, exclude_if=lambda fixture: fixture is None)
    section: Text | None = None
    tags: Tags = Field(default_factory=list)
    must_pass: bool = False
    """Fails the build even where a baseline or a lowest pass rate would forgive it."""
    known_failure: bool = Field(False, exclude_if=lambda is_known: not is_known)
    """May fail without failing the build."""
    vars: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _takes_chat_messages(cls, given: Any) -> Any:
        if isinstance(given, dict) and is_chat(given.get("input")):
            return split_chat(given)
        return given

    @field_validator("vars")
    @classmethod
    def _scalars_stay_as_typed(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {name: _as_var(value) for name, value in values.items()}

    @model_validator(mode="after")
    def _is_one_question_or_turns(self) -> Self:
        if not self.user:
            self.exactly_one_of("input", "turns")
        elif self.turns:
            raise ValueError("a case cannot have both 'user' and 'turns'. For a fixed start, use 'history' and 'input'")
        if self.must_pass and self.known_failure:
            raise ValueError("a case cannot be both 'must_pass' and 'known_failure'. Remove one")
        if self.turns:
            for key in ("ground_truth", "files", "retrieval_context"):
                if getattr(self, key) is not None:
                    raise ValueError(f"a case with 'turns' cannot set {key!r}; move it into a turn")
        return self

    @property
    def questions(self) -> "Sequence[Question]":
        """What is asked, in order: the turns, or the case itself."""
        return self.turns or (self,)

    @property
    def most_turns(self) -> int:
        """How many turns an attempt can take."""
        return self.user.max_turns if self.user else len(self.questions)

    @property
    def full_input(self) -> str:
        """The input or, for a conversation, those of all its turns. A user who speaks first goes by their goal."""
        if self.user:
            return self.input or self.user.title
        return self.input or "\n---\n".join(turn.input for turn in self.turns or ())


class ImportedCase(Block):
    """It asks nothing, since an imported conversation has its own messages."""

    name: Text
    ground_truth: Annotated[Text | list[Text] | None, BeforeValidator(as_ground_truth)] = None
    expected_tools: list[Text | ExpectedTool] | None = None
    tool_order: ToolOrder = "any"
    forbidden_tools: ForbiddenTools = None
    max_tool_calls: CallLimit = None
    evaluations: list[Metric] | None = None
    also: list[Metric] | None = None


Question = Turn | Case
