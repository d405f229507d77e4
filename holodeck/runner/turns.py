"""An attempt as the runner sees it: a list of turns. A single question is an attempt with one."""

from dataclasses import dataclass, field

from holodeck.agent.answer import Answer
from holodeck.agent.attachments import Attachment
from holodeck.config.schema.cases import Question
from holodeck.models.messages import UsageTracker
from holodeck.runs.results import BrokenBy, EndReason, Failure, MetricResult
from holodeck.scoring.expected_tools import ToolVerdict


@dataclass(slots=True)
class Turn:
    """A user's message, what the agent did to answer it, and how that was judged."""

    index: int
    question: Question
    answer: Answer
    skipped: bool = False
    started: float = 0
    ended: float = 0
    """When the agent was asked and when it had answered, in seconds since the epoch."""
    files: list[Attachment] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    """The typed form of `errors`. Add to both with `fail`."""
    scores: list[MetricResult] = field(default_factory=list)
    judge_usage: list[UsageTracker] = field(default_factory=list)
    """One for each score."""
    user_usage: list[UsageTracker] = field(default_factory=list)
    """For a simulated user's message and, in the last turn, for their decision to end."""
    end_reason: EndReason | None = None
    """Set on the last turn with a simulated user."""
    tool_verdict: ToolVerdict | None = None
    retrieval_context: list[str] = field(default_factory=list)
    """What this turn retrieved, or what the case gave. Judges also see what earlier turns retrieved."""
    is_context_given: bool = False
    broken_by: BrokenBy | None = None
    was_checked: bool = False
    ends_the_attempt: bool = False
    traceback: str | None = None

    def fail(self, *failures: Failure) -> None:
        """Record what was found wrong in this turn. Its number and its span are filled in here and on saving."""
        for failure in failures:
            self.failures.append(failure.model_copy(update={"turn": self.index}))
            if failure.message not in self.errors:
                self.errors.append(failure.message)

    @property
    def passed(self) -> bool:
        """Whether it was asked and nothing was found wrong."""
        if self.skipped or self.broken_by or self.errors:
            return False
        return all(score.passed is not False for score in self.scores)

    @property
    def trackers(self) -> list[UsageTracker]:
        """The agent's, then its judges' and its simulated user's."""
        return [self.answer.tracker, *self.judge_usage, *self.user_usage]
