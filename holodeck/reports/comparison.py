"""All that is shown of a comparison, gathered once for the terminal, Markdown, JSON and the page."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from holodeck.analysis.blamable import cases_to_blame, could_be_blamed
from holodeck.analysis.comparison import Comparison
from holodeck.analysis.differences import SetupDifference, setup_difference
from holodeck.analysis.flakiness import Stability
from holodeck.analysis.series import by_setup
from holodeck.analysis.settled import other_confirmation, worth_retesting
from holodeck.analysis.shifts import Shift, Shifts, shifts
from holodeck.analysis.sides import Side
from holodeck.reports import blame as blame_words
from holodeck.reports import formatting, retests, verdicts
from holodeck.reports.stability import lasting_data
from holodeck.runs.blame import Blame
from holodeck.runs.entry import RunEntry
from holodeck.runs.imported import is_imported

SHIFT_COLUMNS = ("Measure", "Base", "New", "Change", "Cases", "Verdict")


@dataclass(frozen=True)
class ComparisonReport:
    """A comparison, with its flaky cases, the change of setup and the shifts in its means."""

    comparison: Comparison
    stability: Stability
    arguments: Sequence[str] = ()
    """Those that name the sides and the agent to a command. There are none without an agent file."""
    other_base: RunEntry | None = None
    """The run against which the new side was retested, if it is in the history and is not the base."""
    blame: Blame | None = None
    """What `holodeck test blame` found for these sides."""

    @property
    def blame_command(self) -> str | None:
        """The command that finds the harmful edits, if it could and has not yet."""
        blame = self.blame
        is_done = blame and blame.is_finished and blame.cases.issuperset(cases_to_blame(self.comparison))
        if is_done or not (self.arguments and could_be_blamed(self.comparison)):
            return None
        return shlex.join(["holodeck", "test", "blame", *self.arguments])

    @property
    def confirm_command(self) -> str | None:
        """The command that retests these sides, if some change between them could be noise."""
        if self.comparison.series or not (self.arguments and worth_retesting(self.comparison)):
            return None
        return shlex.join(["holodeck", "test", "confirm", *self.arguments])

    @cached_property
    def labels(self) -> dict[str, str]:
        """By case, whether it is flaky or, on the new side, a lasting change."""
        return self.stability.labels_across(self.comparison)

    @cached_property
    def setup(self) -> SetupDifference:
        """How the last run of each side was set up differently."""
        return setup_difference(self.comparison.base.last, self.comparison.new.last)

    @cached_property
    def shifts(self) -> Shifts:
        """How the mean scores, time and cost moved."""
        return shifts(self.comparison)

    def shift_rows(self) -> list[list[str]]:
        """Return the cells under SHIFT_COLUMNS: a row per score, then time and cost."""
        rows = [_score_row(shift) for shift in self.shifts.scores]
        if self.shifts.time_ms:
            rows.append(_usage_row("Time per attempt", self.shifts.time_ms, formatting.duration))
        if self.shifts.first_token_ms:
            rows.append(_usage_row("Time to first token", self.shifts.first_token_ms, formatting.duration))
        if self.shifts.cost:
            rows.append(_usage_row("Cost per attempt", self.shifts.cost, formatting.money))
        return rows

    def setup_notes(self) -> Iterator[str]:
        """Yield sentences on the changes that the settings and the prompt's diff do not show."""
        setup = self.setup
        if any(len(by_setup(side.runs)) > 1 for side in (self.comparison.base, self.comparison.new)):
            yield "A side pools several setups. This is the difference between the last run of each."
        if setup.prompt_changed and not setup.prompt_diff:
            yield "The prompt changed, but a run of holodeck-ai 0.7.1 does not keep its text."
        if setup.grader_data:
            yield f"Data that the graders use: {formatting.names(setup.grader_data)}."
        if setup.files_read:
            yield f"Code or data that the agent uses: {formatting.names(setup.files_read)}."
        elif setup.files_changed and is_imported(self.comparison.new.last):
            yield "An imported run does not record the agent's code, so what else changed is not known."
        elif setup.files_changed:
            yield "The code of a tool or the target, a searched document, or a redacted setting changed."
        edited = verdicts.not_compared(self.comparison).get("edited")
        if edited and not setup.grader_data:
            yield f"Cases with an edited input or check: {formatting.names(edited)}."
        before = self.comparison.base.last.git_commit
        after = self.comparison.new.last.git_commit
        if before and after and before != after:
            yield f"The git commit: {before[:10]} → {after[:10]}."
        elif not edited and not (
            setup.files_read or setup.grader_data or setup.files_changed or setup.prompt_changed or setup.settings
        ):
            yield "Nothing: the prompt and the configuration are the same."

    def data(self) -> dict[str, Any]:
        """Return the comparison as JSON data."""
        comparison = self.comparison
        other = other_confirmation(comparison)
        base_rate, new_rate = comparison.rates or (None, None)
        return {
            "verdict": comparison.worst_verdict,
            "series": [_series(name, part) for name, part in comparison.series.items()],
            "summary": verdicts.verdict_sentence(comparison),
            "notes": list(verdicts.scope_notes(comparison)),
            "p_value": comparison.p_value,
            "test": "sign-flip" if comparison.has_repeats else "mcnemar",
            "difference": comparison.difference,
            "interval": comparison.interval,
            "compared": len(comparison.pairs),
            "too_few_cases": comparison.has_too_few_cases,
            "base": _side(comparison.base, base_rate),
            "new": _side(comparison.new, new_rate),
            "regressed": comparison.regressed_anywhere,
            "fixed": comparison.fixed_anywhere,
            "flaky": [case for case, _ in comparison.pairs if self.labels.get(case) == "flaky"],
            "lasting_changes": [lasting_data(each) for each in self.stability.lasting_in(comparison.new.last).values()],
            "confirmed": comparison.confirmed,
            "retests": comparison.confirmation and retests.data(comparison.confirmation),
            "retests_against_another_base": other and retests.data(other),
            "confirm_command": self.confirm_command,
            "blame": self.blame and blame_words.data(self.blame),
            "blame_command": self.blame_command,
            "renamed": dict(comparison.renamed),
            "not_compared": list(comparison.not_compared),
            "not_compared_because": comparison.not_compared,
            "scores": {
                shift.name: {**_means(shift), "p_value": shift.p_value, "verdict": shift.verdict}
                for shift in self.shifts.scores
            },
            "time_ms": _optional_means(self.shifts.time_ms),
            "first_token_ms": _optional_means(self.shifts.first_token_ms),
            "cost": _optional_means(self.shifts.cost),
            "prompt_diff": "\n".join(self.setup.prompt_diff),
            "files_changed": self.setup.files_read,
            "grader_data_changed": self.setup.grader_data,
            "config_diff": [change._asdict() for change in self.setup.settings],
        }


def _series(name: str, part: Comparison) -> dict[str, Any]:
    base_rate, new_rate = part.rates or (None, None)
    return {
        "name": name,
        "verdict": part.verdict,
        "p_value": part.p_value,
        "difference": part.difference,
        "base": _side(part.base, base_rate),
        "new": _side(part.new, new_rate),
        "regressed": part.regressed,
        "fixed": part.fixed,
    }


def _side(side: Side, rate: float | None) -> dict[str, Any]:
    return {
        "runs": [run.id for run in side.runs],
        "prompt_version": side.last.prompt_version,
        "git_commit": side.last.git_commit,
        "git_branch": side.last.git_branch,
        "pass_rate": rate,
    }


def _means(shift: Shift) -> dict[str, float]:
    return {"base": shift.base, "new": shift.new, "difference": shift.new - shift.base, "n": shift.cases}


def _optional_means(shift: Shift | None) -> dict[str, float] | None:
    if shift is None:
        return None
    return _means(shift)


def _score_row(shift: Shift) -> list[str]:
    return [
        shift.name,
        formatting.score(shift.base),
        formatting.score(shift.new),
        f"{shift.new - shift.base:+z.2f}",
        f"{shift.cases:,}",
        f"{shift.verdict} ({verdicts.p_value(shift.p_value or 0)})",
    ]


def _usage_row(title: str, shift: Shift, format_value: Callable[[float], str]) -> list[str]:
    change = formatting.NOTHING
    if shift.base:
        change = f"{shift.new / shift.base - 1:+z.0%}"
    return [title, format_value(shift.base), format_value(shift.new), change, f"{shift.cases:,}", ""]
