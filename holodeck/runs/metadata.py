"""What a run file says about the run as a whole."""

from datetime import UTC, datetime
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field

from holodeck.config.prompt import PromptVersion
from holodeck.config.schema.agent import Agent
from holodeck.runs.results import Dollars, Record, Whole
from holodeck.runs.retests import Confirmation
from holodeck.runs.tally import Tally

SCORING_VERSION = 3
"""Rises whenever a check comes to give other verdicts; `scoring.revisions` says which."""

SHORT_COMMIT = 10
"""How many digits of each commit `git_ancestors` keeps."""

_MOST = 10_000_000
"""Of shards, cases or repeats."""


def parse_timestamp(timestamp: str) -> datetime:
    """Parse an ISO 8601 time into UTC, which is also what one without a zone means."""
    parsed = datetime.fromisoformat(timestamp)
    if not 1970 <= parsed.year < 3000:
        raise ValueError(f"{timestamp} is not a plausible time")
    if parsed.tzinfo is None:
        return parsed.replace(tzinfo=UTC)
    return parsed.astimezone(UTC)


def now() -> str:
    """Return the current time in UTC, as ISO 8601."""
    return datetime.now(UTC).isoformat()


def _readable(timestamp: str) -> str:
    parse_timestamp(timestamp)
    return timestamp


Timestamp = Annotated[str, AfterValidator(_readable)]


class ReportSummary(Record):
    """A run's totals, in the shape that 0.7.1 gave them."""

    total_tests: Whole
    passed: Whole
    """With the unchecked attempts, as 0.7.1 counts. So is `pass_rate`."""
    unchecked: Whole = 0
    failed: Whole
    """All that did not pass, the broken ones included."""
    broken: Whole = 0
    not_run: Whole = 0
    """Attempts that an interruption left unmade. They are in none of the other figures."""
    pass_rate: float
    """0 to 100."""
    total_duration_ms: Whole = 0
    """The sum over attempts, which is more than the wall time when they overlap."""
    cost: Dollars = None
    judge_cost: Dollars = 0
    user_cost: Dollars = Field(0, exclude_if=lambda cost: cost == 0)
    metrics_evaluated: dict[str, int] = Field(default_factory=dict)
    average_scores: dict[str, float] = Field(default_factory=dict)

    @classmethod
    def of(cls, counts: Tally, not_run: int = 0) -> Self:
        """Return the summary of a tally."""
        return cls(
            not_run=not_run,
            total_tests=counts.total,
            passed=counts.passed + counts.unchecked,
            unchecked=counts.unchecked,
            failed=counts.failed + counts.broken,
            broken=counts.broken,
            pass_rate=100 * (counts.passed + counts.unchecked) / (counts.total or 1),
            total_duration_ms=counts.time_ms,
            cost=counts.cost,
            judge_cost=counts.judge_cost,
            user_cost=counts.user_cost,
            metrics_evaluated={name: score.n for name, score in counts.scores.items()},
            average_scores={name: score.mean for name, score in counts.scores.items() if score.mean is not None},
        )


class Shard(Record):
    """Which part of a split suite a run covers."""

    index: int = Field(ge=1, le=_MOST)
    count: int = Field(ge=1, le=_MOST)
    cases: int = Field(ge=0, le=_MOST)
    """In all the shards together."""
    of_subset: bool = False

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


class ImportSource(Record):
    """The file that a run was imported from."""

    IDENTITY_FIELDS: ClassVar = ("format", "digest", "part")

    format: str
    file: str
    """Its name, without its folder."""
    digest: str
    """Of its content."""
    part: str = ""
    """Tells the run from the others that the file gave."""
    left_out: list[str] = Field(default_factory=list)
    """What the file holds and the run does not."""


USED_DATA = ("files_read", "values_held", "grader_files_read", "grader_values_held")
"""The fields that list digests of what the user's code used."""


class EvalRunMetadata(Record):
    """When and how a run was made, with a snapshot of the agent."""

    IDENTITY_FIELDS: ClassVar = (
        "planned",
        "baseline_runs",
        "let_through",
        "git_branch",
        "git_default_branch",
        "git_ancestors",
        "git_merge_base",
        "git_forked_at",
    )

    created_at: Timestamp | None = None
    """The run's place in time: when its last answer was given, so a rescoring or a merge keeps that of its source.

    `report.timestamp` is when the file was made. Reading a file of 0.7.1 fills this from it.
    """
    wall_time_ms: Whole | None = None
    label: str | None = None
    started_by: str | None = None
    complete: bool = True
    """False when the run was stopped before its last case."""
    subset: bool = False
    """True when only some of the agent's cases were chosen."""
    supersedes: list[str] = Field(default_factory=list)
    """The ids of runs that this one replaces."""
    rescored_from: str | None = None
    imported: ImportSource | None = Field(None, exclude_if=lambda source: source is None)
    """Set if HoloDeck did not ask the agent itself. A rescoring keeps it."""
    repeat: int = Field(1, ge=1, le=_MOST)
    shard: Shard | None = None
    planned: list[str] | None = None
    """In an incomplete run, the ids of all the cases that were chosen."""
    setup_hash: str = ""
    files_read: dict[str, str] = Field(default_factory=dict)
    """Digests of the files that the agent's own code read, by their paths from the agent's folder."""
    values_held: dict[str, str] = Field(default_factory=dict)
    """Digests of the variables and attributes that the agent's functions held unchanged, where Python passed them."""
    grader_files_read: dict[str, str] = Field(default_factory=dict)
    grader_values_held: dict[str, str] = Field(default_factory=dict)
    grader_revisions: dict[str, int] = Field(default_factory=dict)
    """By `case_hash`, a number that rises when the case's graders come to grade a saved answer differently."""
    regraded_runs: list[str] = Field(default_factory=list)
    """The `grading_key` of each run whose graders had other data, if `grader_revisions` has all that this changed."""
    suite_hash: str = ""
    """Of the chosen cases, before sharding."""
    params: dict[str, str] = Field(default_factory=dict)
    given_params: list[str] | None = None
    """The names of those that the command gave, and not the agent file. None in runs from before this was kept."""
    facts: dict[str, str] = Field(default_factory=dict)
    notes: list[str] = Field(default_factory=list)
    """Where the run departed from the configuration, such as a setting that the model refused."""
    holodeck_version: str = ""
    scoring_version: int = Field(1, ge=1, le=_MOST)
    could_trace: bool = False
    """Whether the HoloDeck that asked the agent could trace a target. A rescoring does not change it."""
    cli_args: list[str] = Field(default_factory=list)
    had_baseline: bool = False
    """Whether the run was gated against a baseline."""
    passed_gate: bool | None = None
    """Whether it passed that gate. None without one, and in runs from before this was kept."""
    baseline_runs: list[str] = Field(default_factory=list)
    """The `created_at` of each run in that baseline, by which it is known under whatever name it was copied."""
    let_through: list[str] = Field(default_factory=list)
    """The cases that newly failed, and that its gate excused as flaky."""
    confirmation: Confirmation | None = None
    git_commit: str | None = None
    git_branch: str | None = None
    """`owner:branch` for a fork's pull request. In CI, also `tags/NAME`, `merge-queue/N` or `commits/SHA`."""
    git_default_branch: str | None = None
    git_dirty: bool | None = None
    """Whether tracked files had uncommitted changes."""
    git_ancestors: str = ""
    """The latest commits that the checkout held, and the last before it left the default branch. Newest first."""
    git_merge_base: str | None = None
    """The commit at which it left the default branch. None on that branch, and if the clone was too shallow to tell."""
    git_forked_at: Timestamp | None = None
    """The time of that commit."""
    pull_request: Whole | None = None
    ci_url: str | None = None
    prompt_version: PromptVersion
    prompt_text: str | None = None
    """What the model got. None for a file prompt in a file of 0.7.1, which did not keep it."""
    agent_config: Agent

    @property
    def agent_data(self) -> dict[str, str]:
        """The digests of the files and values that the agent used."""
        return self.files_read | self.values_held

    @property
    def grader_data(self) -> dict[str, str]:
        """The digests of the files and values that the graders used."""
        return self.grader_files_read | self.grader_values_held


def params_of(agent: Agent, prompt: PromptVersion) -> dict[str, str]:
    """Return a run's params: the agent's own, with its model, provider and prompt version."""
    params = dict(agent.params or {})
    if agent.model or "model" not in params:
        params["model"] = agent.model_name
    params["provider"] = agent.provider
    params["prompt_version"] = prompt.version
    return params
