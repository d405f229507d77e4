"""What `holodeck test blame` found for two runs. It is kept beside the reviews, and is no part of any run."""

from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field, ValidationError

from holodeck.runs.entry import RunEntry
from holodeck.runs.results import Dollars, Record, Whole
from holodeck.runs.store import blame_path, replace_file

EditKind = Literal["removed", "added", "replaced", "moved", "model", "setting", "param"]
Reason = Literal[
    "no edits",
    "case changed",
    "old fails",
    "new passes",
    "old not rebuilt",
    "may keep a setup",
    "unclear",
    "out of calls",
    "partly",
    "many sets",
    "old model gone",
    "broke",
    "stopped",
]
"""Why a case is not explained. With `partly`, it has a culprit and still fails once that is undone."""
Stop = Literal["interrupted", "max cost", "outage"]
Limit = Literal["other changes", "other provider", "prompt not taken", "old model gone"]
"""A difference between the two runs that the experiments did not cover."""

MAX_BLAME_BYTES = 20 * 1024**2


class Edit(Record):
    """One difference between two setups, which can be made without the others."""

    kind: EditKind
    old: str = ""
    new: str = ""
    """Empty where that side has no such text or value."""
    name: str | None = None
    """Of a setting or a param."""
    old_line: Whole | None = None
    new_line: Whole | None = None
    """Counted from the prompt's first line, after any frontmatter."""
    is_sentence: bool = False
    """Whether it is only a part of its line."""

    @property
    def is_of_prompt(self) -> bool:
        """Whether it changes the prompt's text."""
        return self.kind not in ("model", "setting", "param")

    @property
    def changes_the_model(self) -> bool:
        """Whether it names another model, as the param `model` does too."""
        return self.kind == "model" or self.name == "model"


class Culprit(Record):
    """Edits that break some cases together, and none of which can be left out."""

    IDENTITY_FIELDS: ClassVar = ("cases",)

    edits: list[Edit] = Field(min_length=1)
    cases: list[str] = Field(min_length=1)


class Unexplained(Record):
    """A regressed case that no edits account for."""

    IDENTITY_FIELDS: ClassVar = ("case",)

    case: str
    reason: Reason


class Blame(Record):
    """The outcome of a search."""

    IDENTITY_FIELDS: ClassVar = ("broken",)

    edits: Whole = 0
    """How many there are between the two setups."""
    culprits: list[Culprit] = Field(default_factory=list)
    unexplained: list[Unexplained] = Field(default_factory=list)
    broken: list[str] = Field(default_factory=list)
    """The cases that could not be compared, because they broke in one of the runs."""
    limits: list[Limit] = Field(default_factory=list)
    calls: Whole = 0
    cost: Dollars = None
    stopped: Stop | None = None

    @property
    def cases(self) -> set[str]:
        """The cases that were to be explained."""
        return {case for culprit in self.culprits for case in culprit.cases} | {each.case for each in self.unexplained}

    @property
    def guilty(self) -> list[Edit]:
        """Each edit of any culprit, once."""
        edits = (edit for culprit in self.culprits for edit in culprit.edits)
        return list({edit.model_dump_json(): edit for edit in edits}.values())

    @property
    def is_finished(self) -> bool:
        """Whether no case is unexplained only because the search was stopped or its attempts broke."""
        return all(each.reason not in ("stopped", "broke") for each in self.unexplained)


def blame_file(project: Path, base: RunEntry, new: RunEntry) -> Path:
    """Return where the outcome for two runs is kept. A copy of either, under whatever name, leads to the same file."""
    return blame_path(project, new.agent_name, [(run.created_at.isoformat(), run.setup_hash) for run in (base, new)])


def save_blame(blame: Blame, path: Path) -> None:
    """Write an outcome that has been redacted, unless it would replace a finished one or culprits with less."""
    earlier = read_blame(path)
    is_cut_short = earlier and earlier.is_finished and not blame.is_finished
    is_emptier = earlier and earlier.culprits and not blame.culprits
    if not (is_cut_short or is_emptier):
        replace_file(path, blame.model_dump_json(indent=2).encode() + b"\n")


def read_blame(path: Path) -> Blame | None:
    """Return the outcome in a file, or None if there is none that can be read. The file may come from anyone."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_BLAME_BYTES:
            return None
        return Blame.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None
