"""What a code grader gets, and what it may return."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from holodeck.runs.results import ToolInvocation


@dataclass(frozen=True)
class GraderContext:
    """One turn, as a code grader sees it: the input, the answer, and what the agent did."""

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


@dataclass(frozen=True)
class GraderResult:
    """A code grader's score, with its verdict and reason if it has them."""

    score: float
    passed: bool | None = None
    """None leaves the verdict to the threshold."""
    reason: str | None = None
    details: dict[str, Any] | None = None
    """Must convert to JSON."""
