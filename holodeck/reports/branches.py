"""Words for a run's branch, and for what is not known of where it forked."""

from collections.abc import Iterator

from holodeck.analysis.branches import up_to_merge_base
from holodeck.analysis.series import OTHER_BRANCH
from holodeck.reports import formatting
from holodeck.runs.entry import RunEntry

_LONGEST_NAME = 60


def branch_name(run: RunEntry) -> str:
    """Name a run's branch, with its pull request. It is empty if the run has no branch."""
    name = formatting.one_line(run.git_branch or "", _LONGEST_NAME)
    if run.pull_request is None:
        return name
    return f"{name} #{run.pull_request}"


def off_trend_labels(run: RunEntry, reason: str | None) -> list[str]:
    """Return the labels that say why a run is off the trend: its branch, if that is another, and any other reason."""
    if reason == OTHER_BRANCH:
        return [branch_name(run)]
    if reason and run.git_branch not in (None, run.git_default_branch):
        return [branch_name(run), reason]
    return [reason] if reason else []


def on_branch(run: RunEntry) -> str:
    """Return the words that follow a run's name to say where it was made, if that is known."""
    return f", on {branch_name(run)}" if run.git_branch else ""


def merge_base_notes(base: RunEntry, new: RunEntry) -> Iterator[str]:
    """Yield the reasons to doubt that two runs on different branches differ only by the new one's changes."""
    if base.git_branch is None or new.git_branch in (None, base.git_branch):
        return
    theirs = formatting.one_line(base.git_branch, _LONGEST_NAME)
    if not up_to_merge_base(new, [base]):
        doubt = f"The base may hold changes that were made on {theirs} after {branch_name(new)} forked from it"
        if new.git_forked_at is None and new.git_branch != new.git_default_branch:
            doubt += ": the checkout's history was too shallow to tell"
        yield f"{doubt}."
    if base.git_dirty and not base.ci_url:
        yield f"The base was run with uncommitted changes, which may not be on {theirs}."
