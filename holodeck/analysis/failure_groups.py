"""The attempts of a run that did not pass, grouped by cause."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from holodeck.runs.causes import Cause, key_for
from holodeck.runs.entry import RunEntry
from holodeck.runs.examples import Example
from holodeck.runs.results import FailureKind
from holodeck.runs.reviews import AttemptKey


@dataclass(frozen=True)
class FailureGroup:
    """The attempts that share one cause. An attempt may be in several groups."""

    key: str
    """The same for this cause in every run, and safe in an address."""
    kind: FailureKind | Literal["tag"]
    """`tag` is a cause that reviewers gave in their own words."""
    title: str
    attempts: list[AttemptKey]
    """Each one's case and repeat, in the order of the run."""
    example: Example
    check: str | None = None
    tool: str | None = None
    argument: str | None = None
    broken: bool = False
    """Whether this cause left its attempts without a verdict."""
    would_pass: int | None = None
    """How many would pass if this alone were fixed. None where that is unknown: for a tag, and for what broke."""

    @property
    def cases(self) -> list[str]:
        """The names of its attempts' cases."""
        return list(dict.fromkeys(case for case, _ in self.attempts))


def failure_groups(run: RunEntry, tags: Mapping[AttemptKey, Sequence[str]] | None = None) -> list[FailureGroup]:
    """Return a run's groups, largest first. `tags` are the causes that reviewers gave its attempts."""
    groups = [_of_cause(cause, run) for cause in run.causes.causes]
    if tags:
        groups += _of_tags(run, tags)
    return sorted(groups, key=lambda group: (-len(group.attempts), -(group.would_pass or 0), group.title, group.key))


def _of_cause(cause: Cause, run: RunEntry) -> FailureGroup:
    attempts = run.attempts
    return FailureGroup(
        key=cause.key,
        kind=cause.kind,
        title=cause.title,
        attempts=[attempts[position].key for position in cause.positions],
        example=cause.example,
        check=cause.check,
        tool=cause.tool,
        argument=cause.argument,
        broken=cause.broken,
        would_pass=None if cause.broken else cause.alone,
    )


def _of_tags(run: RunEntry, tags: Mapping[AttemptKey, Sequence[str]]) -> list[FailureGroup]:
    groups: dict[str, FailureGroup] = {}
    for attempt in run.attempts:
        for tag in tags.get(attempt.key, ()):
            key = key_for("tag", tag.casefold())
            if key not in groups:
                example = Example(attempt.case, attempt.repeat, attempt.message or tag)
                groups[key] = FailureGroup(key, "tag", tag, [], example)
            groups[key].attempts.append(attempt.key)
    return list(groups.values())
