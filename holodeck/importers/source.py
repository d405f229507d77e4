"""What a reader makes of a file, whatever its format."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from holodeck.agent.answer import Answer
from holodeck.config.schema.history import ChatMessage
from holodeck.runs.results import MetricResult, TokenUsage

IMPORTED_BEFORE = "conversations that were imported before"


@dataclass(slots=True)
class Exchange:
    """A user's message, and what the agent did to answer it."""

    question: str
    answer: Answer = field(default_factory=Answer)
    started: float = 0
    ended: float = 0
    """Seconds since the epoch, or 0 where the source has no times for single turns."""


@dataclass(slots=True)
class Transcript:
    """A conversation, split into its turns."""

    exchanges: list[Exchange] = field(default_factory=list)
    system: str = ""
    opening: list[ChatMessage] = field(default_factory=list)
    """What was said before the first turn: a greeting, or examples that the agent was given."""

    def open_last_turn(self) -> None:
        """Make a turn of a closing message, when the agent is known to have failed to answer it."""
        answer = self.exchanges[-1].answer
        if answer.closing_message is not None:
            self.exchanges.append(Exchange(answer.closing_message))
            answer.closing_message = None


@dataclass(slots=True)
class SourceAttempt:
    """One conversation, sample or row. What is None, the source does not say."""

    place: str
    """Where it stands in the file, for error messages."""
    transcript: Transcript
    name: str | None = None
    title: str | None = None
    """What it goes by without a name, if that is not its input."""
    repeat: int | None = None
    identity: Any = None
    """JSON data that differs between two forms of a case with one name, such as its question and checks."""
    passed: bool | None = None
    error: str | None = None
    """What ended it before it had an answer."""
    scores: list[MetricResult] = field(default_factory=list)
    ground_truth: str | list[str] | None = None
    section: str | None = None
    tags: list[str] = field(default_factory=list)
    model: str | None = None
    usage: TokenUsage | None = None
    cost: float | None = None
    time_ms: int | None = None
    cached: bool = False
    timestamp: str | None = None
    facts: dict[str, str] = field(default_factory=dict)


@dataclass
class SourceRun:
    """What becomes one run. Its attempts may be read only as they are asked for."""

    format: str
    attempts: Iterable[SourceAttempt]
    left_out: Counter[str]
    """What is not carried over, and how often. It is complete once the attempts have been read."""
    part: str = ""
    """Tells it from the other runs of its file."""
    agent_name: str | None = None
    model: str | None = None
    params: dict[str, str] = field(default_factory=dict)
    prompt: str | None = None
    """Without one, the system message that all its conversations share."""
    timestamp: str | None = None
    wall_time_ms: int | None = None
    is_partial: bool = False
    """Whether the source stopped before its last case."""
    has_separate_records: bool = False
    """Whether each record is a whole attempt, so that those which were added to the file can be read alone."""
    is_traffic: bool = False
    """Whether it is an export of a log, which another may overlap, and not the results of one evaluation."""
    shows_calls: bool = True
    """Whether a conversation without tool calls is known to have made none. Settled once the attempts are read."""
