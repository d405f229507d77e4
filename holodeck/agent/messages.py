"""A conversation in no provider's format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from holodeck.runs.results import TokenUsage

Stop = Literal["done", "cut off", "refusal", "content filter"]


@dataclass(frozen=True)
class UserMessage:
    text: str


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """As the model wrote them, which need not be JSON."""


@dataclass(frozen=True)
class Reply:
    text: str
    calls: list[ToolCall] = field(default_factory=list)
    usage: TokenUsage | None = None
    stop: Stop = "done"
    wire: list[dict[str, Any]] = field(default_factory=list)
    """The reply in the provider's own form, to send back as history. It may hold signed reasoning."""


@dataclass(frozen=True)
class ToolResult:
    call: ToolCall
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Request:
    system: str
    history: Sequence[UserMessage | Reply | ToolResult]
    tools: Sequence[ToolSpec] = ()
    schema: dict[str, Any] | None = None
    effort: str | None = None


class Provider(Protocol):
    async def complete(self, request: Request) -> Reply:
        """One call to the model. Raises StepError when no reply comes."""
        ...
