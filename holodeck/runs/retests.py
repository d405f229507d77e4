"""Extra attempts at the cases that changed, and what they showed. They count only in a run's cost."""

from typing import ClassVar, Literal, NamedTuple

from pydantic import Field

from holodeck.runs.results import Dollars, Record, ResultHead, TestResult, Whole

Setup = Literal["old", "new"]
Direction = Literal["regressed", "fixed"]
Conclusion = Literal["confirmed", "noise", "undecided"]
StopReason = Literal["interrupted", "max cost"]


class Verdicts(NamedTuple):
    """How many attempts passed and failed."""

    passed: Whole = 0
    failed: Whole = 0

    @property
    def total(self) -> int:
        """The number of attempts."""
        return self.passed + self.failed

    def plus(self, other: "Verdicts") -> "Verdicts":
        """Return the sum of both."""
        return Verdicts(self.passed + other.passed, self.failed + other.failed)

    def mirrored(self) -> "Verdicts":
        """Return them with passes for failures, which makes a fix look like a break."""
        return Verdicts(self.failed, self.passed)


class RetestHead(Record):
    """The part of a retest that the index reads."""

    result: ResultHead


class Retest(Record):
    """One extra attempt."""

    setup: Setup
    """The baseline's, or this run's."""
    setup_hash: str
    result: TestResult


class Finding(Record):
    """What the evidence says of one case that changed."""

    IDENTITY_FIELDS: ClassVar = ("case_id",)

    case_id: str
    direction: Direction
    conclusion: Conclusion
    before: Verdicts
    """Under the old setup, in the baseline and the runs before it."""
    old: Verdicts
    """In the retests of the old setup."""
    new: Verdicts
    """Under the new setup: in this run, its retests and the runs just before it that went the same way."""
    broken: Whole = 0
    """Retests of the new setup that broke, and so are no evidence."""
    is_set_aside: bool = False
    """Whether it is undecided although its retests are done: it passed again, and more would hardly tell."""


class Confirmation(Record):
    """The outcome of retesting a run against a baseline."""

    baseline: str
    """The id of the baseline's last run."""
    baseline_created_at: str
    """By this it is known, under whatever name it was copied."""
    old_name: str
    new_name: str
    """What tells the two setups apart, such as their prompts' versions."""
    one_sided_because: str | None = None
    """Why only the new setup was retested."""
    old_may_be_new: bool = False
    """Whether the target may have answered the old setup's retests with an agent that it built for the new one."""
    findings: list[Finding] = Field(default_factory=list)
    is_drop: bool = False
    """Whether the cases together show that something broke, even if none does alone."""
    stopped: StopReason | None = None
    error: str | None = None
    """Why the first retest of the new setup that broke did so."""
    attempts: Whole = 0
    cost: Dollars = None
    """The agent's."""
    judge_cost: Dollars = 0
    user_cost: Dollars = Field(0, exclude_if=lambda cost: cost == 0)

    def cases(self, conclusion: Conclusion, direction: Direction = "regressed") -> list[str]:
        """Return the cases that changed in a direction, and came to a conclusion."""
        return [each.case_id for each in self.findings if (each.conclusion, each.direction) == (conclusion, direction)]

    @property
    def passed_again(self) -> list[str]:
        """The regressed cases that are noise, or were set aside."""
        let_go = [each for each in self.findings if each.conclusion == "noise" or each.is_set_aside]
        return [each.case_id for each in let_go if each.direction == "regressed"]

    @property
    def still_open(self) -> list[Finding]:
        """Those of the regressed cases that are undecided, and that more retests could settle."""
        undecided = [each for each in self.findings if (each.conclusion, each.direction) == ("undecided", "regressed")]
        return [each for each in undecided if not each.is_set_aside]

    @property
    def is_unfinished(self) -> bool:
        """Whether a regressed case is undecided only because its retests were stopped or broke."""
        return any(each.broken or self.stopped for each in self.still_open)
