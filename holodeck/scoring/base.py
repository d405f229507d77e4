"""What every evaluation shares."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from holodeck.config.schema.evaluations import Metric, StandardMetric
from holodeck.errors import StepError
from holodeck.models.messages import Embedder, UsageTracker
from holodeck.runs.results import ToolInvocation
from holodeck.scoring.grader_api import GraderContext
from holodeck.scoring.judges.judge import Judge
from holodeck.usercode.modules import LoadedFunction


@dataclass(frozen=True)
class Sample:
    """One answer, with all that an evaluation may look at."""

    seen: GraderContext
    answer_time_ms: int
    cost: float | None = None
    files: Sequence[str] = ()
    """The texts of the attached files."""
    inline_thinking: str = ""
    """What was taken out of the answer as thinking, with its tags."""
    own_context: Sequence[str] = ()
    """The part of the retrieval context that is stored with this turn. The rest is from earlier turns."""
    tracker: UsageTracker = field(default_factory=UsageTracker)
    """Where this evaluation's own calls are counted."""
    conversation: Sequence[dict[str, Any]] = ()
    """What was said so far, as a judge is shown it: each message with its `turn`."""
    call_turns: Sequence[int] = ()
    """The turn of each of `seen.tool_invocations`, from 1."""
    doubt_about_calls: str | None = None
    """Why there may have been other calls than those."""

    @property
    def every_call(self) -> Sequence[ToolInvocation]:
        """The tool calls. Raises StepError if there may have been others."""
        if self.doubt_about_calls:
            raise StepError(f"the tool calls are not known: {self.doubt_about_calls}.")
        return self.seen.tool_invocations


@dataclass(frozen=True)
class Scored:
    """An evaluation's score for one answer."""

    value: float
    reason: str | None = None
    passed: bool | None = None
    """None leaves the verdict to the threshold."""
    details: dict[str, Any] | None = None


@dataclass(frozen=True)
class NotApplicable:
    """The evaluation does not apply to this answer, which neither passes nor fails it."""

    reason: str


class UnreadableAnswerError(Exception):
    """The answer lacks what a check looks for, or has it twice. That fails the check, negated or not."""


NO_TRUTH = NotApplicable("the case has no ground truth")
NO_CONTEXT = NotApplicable("nothing was retrieved, and the case gives no retrieval_context")

Scorer = Callable[[Sample], Awaitable[Scored | NotApplicable]]
"""Raises StepError when it has no verdict to give."""


@dataclass(frozen=True)
class ScorerResources:
    """What an evaluation may use while it is set up."""

    project: Path
    resolve: Callable[[str], Path]
    timeout: float
    judge: Callable[[Metric], Judge]
    embedder: Callable[[StandardMetric], Embedder]
    agent_files: Collection[Path] = ()
    """Those of the target and the function tools."""
    functions: Mapping[str, LoadedFunction] = field(default_factory=dict)
    """The graders that were handed over as objects, by the name that stands for each."""
    sources: dict[str, str] = field(default_factory=dict)
    """By the evaluation's `source_key`, a digest of anything else that decides its scores."""
    graders: list[Callable[..., Any]] = field(default_factory=list)
    holding_graders: dict[str, Callable[..., Any]] = field(default_factory=dict)
    """The graders that may hold values which neither their source nor the files that they read show."""


def excerpt(text: str, limit: int = 200) -> str:
    """Quote a text for a reason. Long text is named, not truncated: half of a secret could not be redacted."""
    if len(text) > limit:
        return f"a text of {len(text):,} characters"
    return f'"{text}"'
