"""What the runner asks of an agent, ours or the user's own, and what it gets back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from holodeck.agent.attachments import Attachment
from holodeck.config.schema.cases import Case
from holodeck.errors import StepError
from holodeck.messages import Ledger, SetupError
from holodeck.runs.results import Flag, ToolInvocation


class Thought(NamedTuple):
    text: str


@dataclass
class Answer:
    """What one user message led to. It keeps whatever happened before a step broke."""

    text: str | None = None
    events: list[str | Thought | ToolInvocation] = field(default_factory=list)
    """What the model said, thought and called, in order."""
    retrieved: list[str] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)
    tool_time_ms: int = 0
    flags: list[Flag] = field(default_factory=list)
    fault: str | None = None
    """The model's own failure, such as never leaving the tool loop."""

    @property
    def calls(self) -> list[ToolInvocation]:
        return [event for event in self.events if isinstance(event, ToolInvocation)]

    @property
    def time_ms(self) -> int:
        return self.ledger.time_ms + self.tool_time_ms


class Conversation(Protocol):
    async def ask(self, text: str, files: Sequence[Attachment], answer: Answer) -> None:
        """Fills in `answer` as it goes. Raises StepError when there is none to be had."""
        ...


class Responder(Protocol):
    @property
    def tool_names(self) -> Mapping[str, str]:
        """The tools that are known to be on offer, each with any longer name that it goes by."""
        ...

    def start(self, case: Case, /) -> Conversation: ...


@dataclass(frozen=True)
class Unavailable:
    """An agent that could not be started. Each attempt breaks with the reason, and no model is called."""

    reason: str
    tool_names: Mapping[str, str] = field(default_factory=dict)

    def start(self, _case: Case) -> Conversation:
        return self

    async def ask(self, *_: Any, **__: Any) -> None:
        raise SetupError.of(StepError(self.reason), "Every attempt is offered every tool, so none can go without it.")
