"""What a code grader gets, and what it may return."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, Self

from holodeck.errors import StepError
from holodeck.recording import current_scope

if TYPE_CHECKING:
    from holodeck.runs.results import Span, ToolInvocation


@dataclass(frozen=True)
class GraderContext:
    """One turn, as a code grader sees it: the input, the answer, and what the agent did.

    With a simulated user it is the last turn, and `tool_invocations` are those of the whole conversation.
    """

    turn_input: str
    agent_response: str
    ground_truth: str | list[str] | None
    """Of a list, any one is right."""
    tool_invocations: "tuple[ToolInvocation, ...]"
    retrieval_context: tuple[str, ...] | None
    turn_index: int
    test_case_name: str | None
    turn_config: dict[str, Any] = field(default_factory=dict)
    vars: dict[str, Any] = field(default_factory=dict)
    thinking: str | None = None
    conversation: list[dict[str, str]] = field(default_factory=list)
    """What the user and the agent have said so far, each message with its `role` and `content`."""
    trace: "Sequence[Span]" = ()
    """The spans of the attempt so far, each after its parent."""

    @property
    def state(self) -> Any:
        """What the case's fixture yielded for this attempt, or None if it has no fixture. It is not a copy."""
        return current_scope().state_for_grader()


@dataclass(frozen=True)
class GraderResult:
    """A code grader's score, with its verdict and reason if it has them."""

    score: float
    passed: bool | None = None
    """None leaves the verdict to the threshold."""
    reason: str | None = None
    details: dict[str, Any] | None = None
    """Must convert to JSON."""


class Messages(list[dict[str, str]]):
    """A list of messages that is quick to copy, as it is for each grader in each turn."""

    def __deepcopy__(self, _memo: object) -> list[dict[str, str]]:
        return [message.copy() for message in self]


class LazyTrace(Sequence["Span"]):
    """Builds a trace when it is first read, since few graders read one."""

    def __init__(self, build: "Callable[[], list[Span]]") -> None:
        self._build = build

    @cached_property
    def _spans(self) -> "list[Span]":
        return self._build()

    def __deepcopy__(self, _memo: object) -> "LazyTrace":
        return LazyTrace(self._build)

    def __getitem__(self, index: Any) -> Any:
        return self._spans[index]

    def __len__(self) -> int:
        return len(self._spans)

    def __repr__(self) -> str:
        return repr(self._spans)


class UnknownCalls(tuple[Any, ...]):
    """Stands for tool calls that may not all be known. A grader that reads them is broken, and no other is."""

    _reason: str

    def __new__(cls, reason: str) -> Self:
        unknown = super().__new__(cls)
        unknown._reason = reason
        return unknown

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def _refuse(self, *_: object) -> NoReturn:
        raise StepError(f"the tool calls are not known: {self._reason}.")

    __iter__ = __len__ = __getitem__ = __contains__ = __eq__ = __ne__ = _refuse
    __hash__ = object.__hash__
