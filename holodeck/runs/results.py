"""What one attempt leaves in the run file.

Each `...Head` holds the fields that the index reads. Reading only those makes indexing several times faster.
"""

import functools
import json
import operator
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from holodeck.config.schema.cases import ExpectedTool, ToolPattern
from holodeck.config.schema.history import ChatMessage

Outcome = Literal["passed", "failed", "broken"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
Status = Literal[Outcome, "unchecked"]
"""The outcome as it is shown and counted. An attempt that nothing checked is only stored as passed."""
BrokenBy = Literal["agent", "user", "mocks", "fixture", "evaluation"]
CUT_SHORT = frozenset[BrokenBy]({"agent", "user", "mocks", "fixture"})
"""When one of these breaks, the attempt has no whole answer that could be scored or timed."""
EndReason = Literal["goal met", "gave up", "user ended", "max turns", "broken"]
"""Why a conversation with a simulated user ended. The first two are the user's own view, and no verdict."""
FailureKind = Literal[
    "missing_tool", "wrong_argument", "forbidden_tool", "tool_order", "check", "crash", "limit", "provider"
]
SpanKind = Literal["agent", "model", "tool", "retrieval", "other"]

# A run file may come from anyone. Within these bounds no sum, square or mean of its numbers overflows.
LARGEST = 1e100
_MOST_TOKENS = 10**12
Whole = Annotated[int, Field(ge=-(2**63), le=2**63)]
Dollars = Annotated[float | None, AfterValidator(lambda cost: cost if cost is None or 0 <= cost <= LARGEST else None)]
"""None when unknown, as is a cost that cannot be one."""
Measured = Annotated[float, Field(allow_inf_nan=False), AfterValidator(lambda n: max(-LARGEST, min(n, LARGEST)))]


_is_none = functools.partial(operator.is_, None)
"""For a field that few records have, and the others need not spell out. A Python function would slow each save."""
_is_zero = functools.partial(operator.eq, 0)


def _token_count(count: int | None) -> int:
    if count and 0 < count <= _MOST_TOKENS:
        return count
    return 0


class Record(BaseModel):
    """The base of all that is stored in a run file or a review."""

    model_config = ConfigDict(defer_build=True, protected_namespaces=())


class TokenUsage(Record):
    """The agent's calls only. `prompt_tokens` includes the cached ones."""

    prompt_tokens: Whole = 0
    completion_tokens: Whole = 0
    total_tokens: Whole = 0
    cache_creation_tokens: Whole = 0
    cache_read_tokens: Whole = 0

    @classmethod
    def of(
        cls,
        prompt: int | None,
        completion: int | None,
        read: int | None = 0,
        written: int | None = 0,
        *,
        total: int | None = None,
    ) -> Self:
        """Return the usage for counts as servers give them. Null means none, and so does a number that is no count."""
        prompt, completion, read, written, total = map(_token_count, (prompt, completion, read, written, total))
        if prompt:  # Gemini and xAI count reasoning only in the total, and bill it as output.
            completion = max(completion, total - prompt)
        return cls(
            prompt_tokens=prompt,
            completion_tokens=completion,
            total_tokens=prompt + completion,
            cache_read_tokens=read,
            cache_creation_tokens=written,
        )

    @classmethod
    def total(cls, usages: "list[TokenUsage | None]") -> "TokenUsage | None":
        """Return the sum of the usages, or None when no call reported one."""
        known = [usage for usage in usages if usage]
        if not known:
            return None
        if len(known) == 1:
            return known[0]
        return cls(**{key: sum(getattr(usage, key) for usage in known) for key in cls.model_fields})


class ErrorOrigin(Record):
    """Where an evaluation's error came from. Each field means what it does in a `Failure`."""

    error_type: str | None = None
    place: str | None = None
    status: Whole | None = None


class ScoreHead(Record):
    """The part of an evaluation's result that the index reads."""

    metric_name: str
    kind: str = "standard"
    score: float | None = None
    """None when the evaluation broke (`error`) or lacked its input (`not_applicable`)."""
    threshold: float | None = None
    passed: bool | None = None
    can_fail: bool = True
    """False for a score with no threshold to fall below."""
    error: str | None = None
    error_origin: ErrorOrigin | None = Field(None, exclude_if=_is_none)
    """None in older and imported runs, which have only the text."""
    reasoning: str | None = None


class MetricResult(ScoreHead):
    """What one evaluation made of an answer."""

    error_detail: str | None = Field(None, exclude_if=_is_none)
    """A grader's traceback, or the reply of a judge that gave no verdict."""
    not_applicable: str | None = None
    cost: Dollars = None
    details: dict[str, Any] | None = None
    scale: str | None = "0-1"
    retry_count: Whole | None = 0
    evaluation_time_ms: Whole | None = None
    model_used: str | None = None
    token_usage: TokenUsage | None = None
    """The judge's."""
    whole_conversation: bool = Field(False, exclude_if=operator.not_)
    """True if it ran once, at the end. It is stored with the turn in which it failed, or else with the last."""


class ToolInvocationHead(Record):
    """The part of a tool call that the index reads."""

    name: str
    args: dict[str, Any] = Field(default_factory=dict)
    result: Any = None
    error: str | None = None


class ToolInvocation(ToolInvocationHead):
    """One call of a tool, with its arguments and result."""

    WRITTEN_FIELDS: ClassVar = {"args": "written_args", "result": "written_result"}

    bytes: Whole = 0
    """The length of `result` as ASCII JSON."""
    duration_ms: Whole | None = None
    ran: bool = Field(True, exclude_if=bool)
    """False for a call that was cut off, named no tool, or had arguments that the tool does not take."""
    unconfirmed: bool = Field(False, exclude_if=operator.not_)
    """True for a call that a traced model asked for, where nothing shows whether it ran."""
    result_unknown: bool = Field(False, exclude_if=operator.not_)
    """True for a traced call whose result was sent to no model, so that it may have succeeded or not."""
    mocked: bool = Field(False, exclude_if=operator.not_)
    """True for a call that a mock answered, so that the real tool did not run."""
    written_args: str | None = Field(None, exclude_if=_is_none)
    written_result: str | None = Field(None, exclude_if=_is_none)
    """The JSON as it was written, only where parsing it lost something: the 0 of 19.90, or a repeated key."""

    @property
    def shown_args(self) -> dict[str, Any] | str:
        """The arguments for people to read. Checks use `args`."""
        return self.written_args or self.args

    @property
    def shown_result(self) -> Any:
        """The result for people to read. Checks use `result`."""
        return self.written_result or self.result

    @classmethod
    def of(cls, name: str, args: dict[str, Any], result: Any, **more: Any) -> Self:
        """Return the record of a call, with the size of its result measured."""
        return cls(name=name, args=args, result=result, bytes=len(json.dumps(result)), **more)


class WrongArgument(Record):
    """An argument of a call that is not what an entry of `expected_tools` asks for."""

    argument: str
    expected: Any = None
    """A value, or a matcher such as `{"one_of": [1, 2]}`."""
    actual: Any = None
    was_passed: bool = True


ToolProblem = Literal["missing_tool", "wrong_argument", "forbidden_tool", "tool_order", "max_tool_calls"]


class ToolCheck(Record):
    """One check of the tool calls, such as an entry of `expected_tools`, and how it went."""

    expected: str
    met: bool
    reason: str | None = None
    problem: ToolProblem | None = Field(None, exclude_if=_is_none)
    """Why it was not met. Older runs do not say."""
    tool: str | None = Field(None, exclude_if=_is_none)
    tool_call: Whole | None = Field(None, exclude_if=_is_none)
    """The position in the attempt's `tool_invocations` of the call at fault, or of the one closest to the entry."""
    wrong_arguments: list[WrongArgument] = Field(default_factory=list, exclude_if=operator.not_)
    whole_conversation: bool = Field(False, exclude_if=operator.not_)
    """True if it covers every turn. It is stored with the turn of its `tool_call`, or else with the last."""


class ArgMatch(Record):
    """Which call met an expectation about arguments, as 0.7.1 reports it."""

    expected_tool: str
    args_asserted: dict[str, Any] | None = None
    matched_call_index: Whole = -1
    unmatched_reason: str | None = None


class Message(Record):
    """One entry of an attempt's transcript."""

    role: Literal["user", "assistant", "thinking", "tool"]
    content: str | None = None
    tool_call: Whole | None = None
    """For role `tool`: the position of the call, with its arguments and result, in `tool_invocations`."""
    turn: Whole = 0
    files: list[str] = Field(default_factory=list)
    """The paths or URLs of what was attached. Their content is never kept."""
    tag: str | None = Field(None, exclude_if=_is_none)
    """For role `thinking`: the tag, such as <think>, if the model wrote it into its reply."""


class Span(Record):
    """One node of an attempt's trace. Read them through `runs.trace.trace_of`, which fills in their texts."""

    IDENTITY_FIELDS: ClassVar = ("id", "parent")

    id: str
    parent: str | None = None
    """None for the span that holds all of a turn."""
    kind: SpanKind
    name: str
    turn: Whole = 0
    start_ms: Measured | None = None
    """From the start of the attempt."""
    duration_ms: Measured | None = None
    input: Any = None
    output: Any = None
    error: str | None = None
    model: str | None = Field(None, exclude_if=_is_none)
    token_usage: TokenUsage | None = Field(None, exclude_if=_is_none)
    cost: Dollars = Field(None, exclude_if=_is_none)
    tool_call: Whole | None = Field(None, exclude_if=_is_none)
    """The position of its call in `tool_invocations`."""
    mocked: bool = Field(False, exclude_if=operator.not_)
    """Whether a mock answered in its place."""


class TraceGap(Record):
    """Why a turn's trace may lack some of what the agent did."""

    turn: Whole = 0
    message: str
    hides_calls: bool = False
    """Whether the turn's tool calls are unknown because of it."""


class Try(Record):
    """A step that broke and was tried again."""

    step: str
    error: str
    duration_ms: Whole
    metrics: dict[str, list[Measured]] = Field(default_factory=dict)
    """What a target recorded before it broke."""


class Flag(Record):
    """Something that a target or grader raised with `h.flag`."""

    name: str
    kind: str
    message: str | None = None
    turn: Whole | None = None
    by_grader: bool = False

    @property
    def turn_number(self) -> int | None:
        """The turn in which it was raised as people count, from 1. A single question is not numbered."""
        if self.turn is None:
            return None
        return self.turn + 1


class Failure(Record):
    """One reason why an attempt did not pass. Read them through `runs.failures.failures_of`."""

    kind: FailureKind
    message: str
    """The reason in full. A call with two wrong arguments has two failures, which may share their message."""
    check: str | None = None
    """The evaluation that found it, or the key of agent.yaml, such as `expected_tools` or `max_turns`."""
    tool: str | None = None
    argument: str | None = None
    turn: Whole | None = None
    """From 0. None for a single question, and for what concerns a whole conversation."""
    span: str | None = None
    """The id of the span to look at: the call concerned, the step that broke, or else the turn."""
    tool_call: Whole | None = Field(None, exclude_if=_is_none)
    """The position of the call concerned in the attempt's `tool_invocations`."""
    expected: Any = Field(None, exclude_if=_is_none)
    """What a wrong `argument` of that call should have been."""
    broken: bool = Field(False, exclude_if=operator.not_)
    """Whether it left the attempt without a verdict."""
    score: float | None = Field(None, exclude_if=_is_none)
    threshold: float | None = Field(None, exclude_if=_is_none)
    error_type: str | None = Field(None, exclude_if=_is_none)
    place: str | None = Field(None, exclude_if=_is_none)
    """Where the user's code raised `error_type`, such as `app.py:41`."""
    status: Whole | None = Field(None, exclude_if=_is_none)
    """The HTTP status that a provider answered."""

    @property
    def turn_number(self) -> int | None:
        """Its turn as people count, from 1."""
        if self.turn is None:
            return None
        return self.turn + 1


class RecordedMetric(Record):
    """A number that was recorded with `h.metric`."""

    name: str
    value: Measured
    unit: str | None = None
    by_grader: bool = False


class OutputHead(Record):
    """The part of an output that the index reads."""

    name: str
    kind: Literal["text", "file", "shot"]
    text: str | None = None
    file: str | None = None
    """Its name in the run's `.files` folder, which is a digest of its content."""


class Output(OutputHead):
    """A text, file or picture that an attempt recorded."""

    size: Whole = 0
    by_grader: bool = False


class TurnHead(Record):
    """The part of a turn that the index reads."""

    turn_index: Whole
    input: str
    response: str | None = None
    expected_tools: list[str | ExpectedTool] | None = None
    tool_calls: list[str] = Field(default_factory=list)
    tools_matched: bool | None = None
    broken_by: BrokenBy | None = Field(None, exclude_if=_is_none)
    metric_results: list[ScoreHead] = Field(default_factory=list)
    errors: list[str] = Field(default_factory=list)
    retrieval_context: list[str] = Field(default_factory=list)
    """What this turn retrieved, or what the case gave. Judges also saw what earlier turns retrieved."""

    @property
    def turn_number(self) -> int:
        """Its place in the conversation as people count, from 1."""
        return self.turn_index + 1

    @property
    def answer(self) -> str | None:
        """The agent's reply in this turn."""
        return self.response


class TurnResult(TurnHead):
    """One turn of a conversation, with its checks."""

    ground_truth: str | list[str] | None = None
    tool_invocations: list[ToolInvocation] = Field(default_factory=list)
    tool_checks: list[ToolCheck] = Field(default_factory=list)
    arg_match_details: list[ArgMatch] | None = None
    metric_results: list[MetricResult] = Field(default_factory=list)  # type: ignore[assignment]
    passed: bool = False
    execution_time_ms: Whole = 0
    first_token_ms: Whole | None = Field(None, exclude_if=_is_none)
    token_usage: TokenUsage | None = None
    skipped: bool = False
    cost: Dollars = None
    cut_check_cost: Dollars = Field(None, exclude_if=_is_none)
    """The part of `cost` that checked whether the server cut the prompt."""
    is_context_given: bool = False
    grader_details: dict[str, Any] | None = None
    reports_calls: bool | None = Field(None, exclude_if=_is_none)
    """True where it is known that no tool was called. A target that gives only text may have called anything."""

    @property
    def question(self) -> str:
        """The user's message in this turn."""
        return self.input

    @property
    def status(self) -> Status:
        """The turn's own outcome. One that was skipped is unchecked."""
        if self.broken_by:
            return "broken"
        if not (self.passed or self.skipped):
            return "failed"
        if self.tool_checks or any(score.can_fail and score.passed for score in self.metric_results):
            return "passed"
        return "unchecked"


class ResultHead(Record):
    """The part of an attempt that the index reads."""

    IDENTITY_FIELDS: ClassVar = ("test_name", "case_id")

    test_name: str | None = None
    case_id: str = ""
    """The name, made unique within the run; see `identity.case_ids`."""
    outcome: Outcome = "failed"
    passed: bool
    broken_by: BrokenBy | None = None
    unchecked: bool = False
    """Whether it passed although nothing checked its answer."""
    case_hash: str = ""
    repeat: Whole = 1
    cached: bool = False
    """Whether a reply of the agent came from the cache."""
    imported: bool = Field(False, exclude_if=operator.not_)
    """Whether it came from another tool's file, which may not say how long it took."""
    must_pass: bool = False
    known_failure: bool = False
    section: str | None = None
    tags: list[str] = Field(default_factory=list)
    test_input: str
    ground_truth: str | list[str] | None = None
    expected_tools: list[str | ExpectedTool] | None = None
    tools_matched: bool | None = None
    tool_calls: list[str] = Field(default_factory=list)
    errors: list[str] = Field(default_factory=list)
    failures: list[Failure] = Field(default_factory=list, exclude_if=operator.not_)
    flags: list[Flag] = Field(default_factory=list)
    metrics: list[RecordedMetric] = Field(default_factory=list)
    outputs: list[OutputHead] = Field(default_factory=list)
    tries: list[Try] = Field(default_factory=list)
    metric_results: list[ScoreHead] = Field(default_factory=list)
    execution_time_ms: Whole = 0
    """The whole attempt, with scoring and retries."""
    answer_time_ms: Whole | None = None
    """The model and its tools, without tries that broke or the waits between them."""
    model_time_ms: Whole | None = None
    first_token_ms: Whole | None = Field(None, exclude_if=_is_none)
    """Until a target's stream brought its first text. For a conversation, the mean over its turns."""
    token_usage: TokenUsage | None = None
    cost: Dollars = None
    """What was paid for the agent's replies, in US dollars. None when the price is unknown."""
    cut_check_cost: Dollars = Field(None, exclude_if=_is_none)
    """The part of `cost` that checked whether the server cut the prompt. A conversation has it in its turns."""
    judge_cost: Dollars = 0
    user_cost: Dollars = Field(0, exclude_if=_is_zero)
    """What was paid for a simulated user's messages."""
    end_reason: EndReason | None = Field(None, exclude_if=_is_none)
    """Only an attempt with a simulated user has one."""
    turns: list[TurnHead] | None = None
    agent_response: str | None = None
    tool_invocations: list[ToolInvocationHead] = Field(default_factory=list)
    retrieval_context: list[str] = Field(default_factory=list)
    """What the agent retrieved, or what the case gave in its place."""
    history: list[ChatMessage] | None = Field(None, exclude_if=_is_none)
    processed_files: list[dict[str, Any]] = Field(default_factory=list)

    @property
    def status(self) -> Status:
        """The outcome as it is shown and counted."""
        if self.unchecked and self.passed:
            return "unchecked"
        return self.outcome

    @property
    def time_ms(self) -> int | None:
        """How long the agent took, if it did answer now."""
        if self.broken_by in CUT_SHORT or self.cached:
            return None
        if self.answer_time_ms is None and not self.imported:  # 0.7.1 kept only the whole attempt's time.
            return self.execution_time_ms
        return self.answer_time_ms

    @property
    def answer(self) -> str | None:
        """The agent's reply, when the result stands for its only turn."""
        return self.agent_response

    @property
    def turn_number(self) -> None:
        """A single question is not numbered."""
        return None

    @property
    def steps(self) -> "Sequence[StepHead]":
        """The attempt's turns, of which there is at least one. A single question is stored as the result itself."""
        return self.turns or (self,)


class TestResult(ResultHead):
    """One attempt: one case, one repeat, in one run."""

    __test__ = False  # Not a pytest class, whatever its name.
    IS_WRITTEN_WHOLE: ClassVar = True
    """Its JSON has every text that it holds, which lets the scrubber take a short cut."""

    metric_results: list[MetricResult] = Field(default_factory=list)  # type: ignore[assignment]
    turns: list[TurnResult] | None = None  # type: ignore[assignment]
    conversation: list[Message] = Field(default_factory=list)
    tool_invocations: list[ToolInvocation] = Field(default_factory=list)  # type: ignore[assignment]
    tool_checks: list[ToolCheck] = Field(default_factory=list)
    reports_calls: bool | None = Field(None, exclude_if=_is_none)
    """As a turn has it, for a single question."""
    is_context_given: bool = False
    outputs: list[Output] = Field(default_factory=list)  # type: ignore[assignment]
    facts: dict[str, str] = Field(default_factory=dict)
    trace: list[Span] = Field(default_factory=list)
    trace_gaps: list[TraceGap] | None = Field(None, exclude_if=_is_none)
    traceback: str | None = Field(None, exclude_if=_is_none)
    """Where a Python target raised, from the user's own frames on."""
    broken_by_setup: Literal[True] | None = Field(None, exclude_if=_is_none)
    """Set if it met a wrong key, an account without credit or the like. `--resume` then makes it again."""
    scenario_hash: str | None = Field(None, exclude_if=_is_none)
    """Of the case's `user`, `mocks` and `fixture`. With others, the case would get other answers."""
    graded_state: Literal[True] | None = Field(None, exclude_if=_is_none)
    """Set if a grader read a fixture's state, which a rescoring does not have."""
    timestamp: str = ""

    @property
    def question(self) -> str:
        """The user's message, when the result stands for its only turn."""
        return self.test_input

    @property
    def steps(self) -> "Sequence[Step]":
        """The attempt's turns, in full."""
        return self.turns or (self,)

    def call_at(self, position: int | None) -> ToolInvocation | None:
        """Return the tool call that a message or span refers to, if it refers to one that is there."""
        if position is not None and 0 <= position < len(self.tool_invocations):
            return self.tool_invocations[position]
        return None

    @property
    def failing_steps(self) -> "list[Step]":
        """The turns that failed or broke."""
        return [step for step in self.steps if step.status in ("failed", "broken")]

    @property
    def deciding_step(self) -> "Step":
        """The turn that stands for the attempt: the first that broke as it did or failed, or else the last."""
        failing = self.failing_steps
        alike = [step for step in failing if step.broken_by == self.broken_by]
        return next(iter(alike or failing), self.steps[-1])

    @property
    def deciding_turn(self) -> int:
        """That turn's index, as messages and spans have it."""
        return (self.deciding_step.turn_number or 1) - 1


StepHead = ResultHead | TurnHead
Step = TestResult | TurnResult
"""A turn of an attempt. A single question is stored as the result itself."""


def statuses_to_show(has_unchecked: bool) -> list[Status]:
    """Return the three outcomes, and `unchecked` only where there is such an attempt."""
    if has_unchecked:
        return [*OUTCOMES, "unchecked"]
    return [*OUTCOMES]


def describe_expectation(expected: str | ToolPattern) -> str:
    """Return an entry of `expected_tools` or `forbidden_tools` as text, such as `refund(id=7) 2 times`."""
    if isinstance(expected, str):
        return expected
    args = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in (expected.args or {}).items())
    text = f"{expected.name}({args})" if args or isinstance(expected, ExpectedTool) else expected.name
    if isinstance(expected, ExpectedTool) and expected.count > 1:
        text += f" {expected.count} times"
    if expected.succeeded:
        text += " with no error"
    elif expected.succeeded is not None:
        text += " with an error"
    return text


def describe_truth(truth: str | list[str] | None) -> str | None:
    """Return a ground truth as one text, to be read or searched."""
    return " OR ".join(truth) if isinstance(truth, list) else truth
