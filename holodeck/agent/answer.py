"""What the runner asks of an agent, ours or the user's own, and what it gets back."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from holodeck.agent.attachments import Attachment
from holodeck.config.schema.cases import Case
from holodeck.config.tool_names import KnownTools
from holodeck.errors import StepError
from holodeck.models.messages import SetupError, Stop, UsageTracker
from holodeck.raw_spans import Entry
from holodeck.runs.results import Flag, Span, ToolInvocation
from holodeck.runs.thinking import split_thinking, tagged
from holodeck.tracing.spans import TimedSpan

_STOPS = {
    "cut off": "The reply was cut off at the token limit.",
    "refusal": "The model refused to answer.",
    "content filter": "The provider's content filter stopped the reply.",
}


class Thought(NamedTuple):
    """A model's thinking, which is no part of its answer."""

    text: str
    tag: str | None = None
    """The tag, such as <think>, if the model wrote this into its reply."""


@dataclass(slots=True)
class Answer:
    """What one user message led to. It keeps whatever happened before a step broke."""

    text: str | None = None
    events: list[str | Thought | ToolInvocation] = field(default_factory=list)
    """What the model said, thought and called, in order."""
    retrieved: list[str] = field(default_factory=list)
    tracker: UsageTracker = field(default_factory=UsageTracker)
    tool_time_ms: int = 0
    first_token_ms: int | None = None
    """Until a target's stream brought its first text."""
    seconds_after_reply: float = 0
    """Spent on waiting for a target's spans and pricing them, which is no part of its time."""
    flags: list[Flag] = field(default_factory=list)
    fault: str | None = None
    """The model's own failure, such as never leaving the tool loop."""
    reports_calls: bool = True
    """False for a target that gave only text, and so may have called anything."""
    spans: list[TimedSpan] = field(default_factory=list)
    entered: list[Entry] = field(default_factory=list)
    """The calls to a target's functions that are mockable or have a forbidden name."""
    gaps: list[str] = field(default_factory=list)
    """Why the spans may lack some of what the agent did."""
    has_unknown_calls: bool = False
    """Whether those gaps may hide tool calls, which the target did not report either."""
    closing_message: str | None = None
    """In an imported conversation, what the user said after this answer, with no reply to it."""
    saved_trace: Callable[[], list[Span]] | None = None
    """For an answer that is replayed: gives the trace of its attempt, in place of `spans`."""

    @property
    def never_began(self) -> bool:
        """Whether the reply ended before an answer began, as when the thinking uses up the token limit."""
        if self.text:
            return False
        return bool(self.inline_thinking) or any(flag.name == "cut off" for flag in self.flags)

    @property
    def calls(self) -> list[ToolInvocation]:
        """The tool calls among the events."""
        return [event for event in self.events if isinstance(event, ToolInvocation)]

    @property
    def replies(self) -> list[str]:
        """All that the agent said, also between its tool calls."""
        return [event for event in self.events if isinstance(event, str) and event]

    @property
    def unlisted_calls(self) -> list[TimedSpan]:
        """The spans of tool calls that are not among the events."""
        listed = set(map(id, self.calls))
        return [span for span in self.spans if span.call and id(span.call) not in listed]

    def list_calls(self, spans: Collection[TimedSpan]) -> None:
        """Put the calls of these spans among the events, each after the call that started before it."""
        if not spans:
            return
        new = set(spans)
        listed = set(map(id, self.calls))
        following: dict[int | None, list[ToolInvocation]] = defaultdict(list)
        previous = None
        for span in sorted(self.spans, key=lambda span: span.start):
            if span.call and span in new:
                following[previous].append(span.call)
            elif id(span.call) in listed:
                previous = id(span.call)
        later = [each for event in self.events for each in [event, *following[id(event)]]]
        self.events = [*following[None], *later]

    @property
    def thoughts(self) -> list[Thought]:
        """The thinking among the events."""
        return [event for event in self.events if isinstance(event, Thought)]

    @property
    def inline_thinking(self) -> str:
        """The thinking that was taken out of the replies, as it stood there."""
        return "".join(tagged(thought.text, thought.tag) for thought in self.thoughts if thought.tag)

    def say(self, reply: str) -> None:
        """Take a reply as the answer, without any thinking that is written into it."""
        split = split_thinking(reply)
        if split.tag:
            self.events.append(Thought(split.thinking, split.tag))
        self.events.append(split.answer)
        self.text = split.answer

    def add(self, events: Iterable[str | Thought | ToolInvocation]) -> None:
        """Add what the agent said, thought and called. The last text becomes the answer."""
        for event in events:
            if isinstance(event, str):
                self.say(event)
            else:
                self.events.append(event)

    def note_stop(self, stop: Stop) -> None:
        """Flag a reply that did not come to its natural end."""
        if stop != "done":
            self.flags.append(Flag(name=stop, kind="robot", message=_STOPS[stop]))

    @property
    def time_ms(self) -> int:
        return self.tracker.time_ms + self.tool_time_ms


class Conversation(Protocol):
    """One attempt's exchange with the agent."""

    async def ask(self, text: str, files: Sequence[Attachment], answer: Answer) -> None:
        """Fills in `answer` as it goes. Raises StepError when there is none to be had."""
        ...


class Responder(Protocol):
    """The agent under test, ready to be asked."""

    @property
    def known_tools(self) -> KnownTools:
        """Empty where only the agent itself knows which tools it has."""
        ...

    def start(self, case: Case, /) -> Conversation:
        """Begin an attempt at the case."""
        ...


@dataclass(frozen=True)
class Unavailable:
    """An agent that could not be started. Each attempt breaks with the reason, and no model is called."""

    reason: str
    known_tools: KnownTools = field(default_factory=dict)

    def start(self, _case: Case) -> Conversation:
        return self

    async def ask(self, *_: Any, **__: Any) -> None:
        raise SetupError.of(StepError(self.reason), "Every case gets every tool, so none can run until this is fixed.")
