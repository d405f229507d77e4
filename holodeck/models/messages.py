"""A conversation with a model, in no provider's format. The agent and the judges both speak it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, Self, TypeAlias, TypeVar

from holodeck.errors import StepError
from holodeck.runs.results import TokenUsage, Try
from holodeck.runs.tally import total_cost
from holodeck.runs.thinking import split_thinking

if TYPE_CHECKING:
    import numpy as np

T = TypeVar("T")
Stop = Literal["done", "cut off", "refusal", "content filter"]
Vectors: TypeAlias = "np.ndarray[Any, np.dtype[np.float32]]"


class SetupError(StepError):
    """A wrong key, model name or address, or a tool that did not start: other attempts will fare no better."""

    advice = ""

    @classmethod
    def of(cls, error: StepError, advice: str) -> Self:
        """Return a copy of `error` as this class, with advice on how to fix the setup."""
        mistake = cls(str(error), transient=error.transient, retry_after=error.retry_after, status=error.status)
        mistake.advice = advice
        mistake.detail = error.detail
        mistake.error_type = error.error_type
        mistake.place = error.place
        return mistake


class FatalError(SetupError):
    """No further call can succeed, as when the account has no credit. The run stops at once."""

    @classmethod
    def of(cls, error: StepError, advice: str) -> Self:
        fatal = super().of(error, advice)
        fatal.transient = False
        return fatal


class SweepError(FatalError):
    """The model does not take the setting that is swept, so the sweep's runs would not differ."""


@dataclass(frozen=True)
class Image:
    """An image that is sent to a model."""

    media_type: str
    base64: str

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


@dataclass(frozen=True)
class UserMessage:
    """What the user says in one turn."""

    text: str
    images: Sequence[Image] = ()


@dataclass(frozen=True)
class ToolCall:
    """A model's request to run a tool."""

    id: str
    name: str
    arguments: str
    """As the model wrote them, which need not be JSON."""


class Token(NamedTuple):
    """One token of a reply."""

    text: str
    alternatives: list[tuple[str, float]]
    """The likeliest tokens in its place, with their log-probabilities."""


@dataclass(frozen=True)
class Reply:
    """One reply from a model."""

    text: str
    calls: list[ToolCall] = field(default_factory=list)
    usage: TokenUsage | None = None
    stop: Stop = "done"
    wire: list[dict[str, Any]] | None = None
    """The reply in the provider's own form, to send back as history. It may hold signed reasoning.

    None for a reply that a case gives, which no provider made.
    """
    thinking: str = ""
    tokens: Sequence[Token] = ()
    thinking_tag: str | None = None
    """The tag, such as <think>, if the thinking was written into the text."""

    def without_inline_thinking(self) -> "Reply":
        """Return the reply with any thinking moved out of its text.

        `wire` keeps it, since the model gets its own replies back as it wrote them.
        """
        split = split_thinking(self.text)
        if not split.tag:
            return self
        thinking = "\n\n".join(filter(None, [self.thinking, split.thinking]))
        return replace(self, text=split.answer, thinking=thinking, thinking_tag=split.tag)


@dataclass(frozen=True)
class ToolResult:
    """What a tool call gave, to send back to the model."""

    call: ToolCall
    text: str
    is_error: bool = False
    images: Sequence[Image] = ()


@dataclass(frozen=True)
class ToolSpec:
    """A tool as it is offered to the model."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Request:
    """One request to a model. What is None is not sent."""

    system: str
    history: Sequence[UserMessage | Reply | ToolResult]
    tools: Sequence[ToolSpec] = ()
    schema: dict[str, Any] | None = None
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    effort: str | None = None
    thinking_budget: int | None = None
    logprobs: bool = False


@dataclass
class UsageTracker:
    """What the calls made for one answer, or one score, came to."""

    usages: list[TokenUsage | None] = field(default_factory=list)
    costs: list[float | None] = field(default_factory=list)
    tries: list[Try] = field(default_factory=list)
    time_ms: int = 0
    """Of the tries that counted."""
    waited_ms: int = 0
    """For a turn, for a rate limit, and on tries that broke."""
    model: str | None = None
    repeat: int = 1
    reused: list[int] = field(default_factory=list)
    """The positions in `costs` of replies from the cache. They count as they did then, but are not paid for."""
    cut_check_cost: float = 0
    """Of the calls that checked whether the server cut a prompt. It is paid, but no limit on an answer counts it."""
    is_cached: bool = False
    mistake: SetupError | None = None
    """What ended the calls, if every other attempt would meet it too."""

    @property
    def usage(self) -> TokenUsage | None:
        """The tokens of all the calls together."""
        return TokenUsage.total(self.usages)

    @property
    def cost(self) -> float | None:
        """The cost of all the calls in US dollars, or None if it is unknown."""
        return total_cost(self.costs)

    @property
    def paid(self) -> list[float | None]:
        """The cost of each call, with 0 for a reply from the cache."""
        return [0 if index in self.reused else cost for index, cost in enumerate(self.costs)]

    @property
    def all_paid(self) -> list[float | None]:
        """The same, and what the checks for a cut prompt cost."""
        if self.cut_check_cost:
            return [*self.paid, self.cut_check_cost]
        return self.paid


class Caller(Protocol):
    """A model that can be called, with its tries, time limit and price."""

    @property
    def name(self) -> str: ...

    async def call(self, request: Request, tracker: UsageTracker, read: Callable[[Reply], T]) -> T:
        """Return what `read` makes of the model's reply, and count the call in `tracker`.

        Raises StepError. If `read` raises a transient one, the model is asked again.
        """
        ...


class Embedder(Protocol):
    """An embedding model that can be called."""

    @property
    def name(self) -> str: ...

    async def embed(self, texts: Sequence[str], tracker: UsageTracker) -> Vectors:
        """Return a row of length 1 for each text. Raises StepError."""
        ...
