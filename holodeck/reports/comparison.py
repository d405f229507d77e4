"""All that is shown of a comparison, gathered once for the terminal, Markdown, JSON and the page."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from holodeck.analysis.comparison import Comparison
from holodeck.analysis.differences import SetupDifference, setup_difference
from holodeck.analysis.series import by_setup
from holodeck.analysis.shifts import Shift, Shifts, shifts
from holodeck.analysis.sides import Side
from holodeck.reports import formatting, verdicts

SHIFT_COLUMNS = ("Measure", "Base", "New", "Change", "Cases", "Verdict")


@dataclass(frozen=True)
class ComparisonReport:
    comparison: Comparison
    flaky: Collection[str]

    @cached_property
    def setup(self) -> SetupDifference:
        return setup_difference(self.comparison.base.last, self.comparison.new.last)

    @cached_property
    def shifts(self) -> Shifts:
        return shifts(self.comparison)

    def shift_rows(self) -> list[list[str]]:
        rows = [
            [
                shift.name,
                formatting.score(shift.base),
                formatting.score(shift.new),
                f"{round(shift.new - shift.base, 2) + 0:+.2f}",
                f"{shift.cases:,}",
                f"{shift.verdict} ({verdicts.p_value(shift.p_value or 0)})",
            ]
            for shift in self.shifts.scores
        ]
        for name, shift, show in (
            ("Time", self.shifts.time_ms, formatting.duration),
            ("Cost", self.shifts.cost, formatting.money),
        ):
            if shift:
                change = f"{shift.new / shift.base - 1:+.0%}" if shift.base else formatting.NOTHING
                rows.append([f"{name} per attempt", show(shift.base), show(shift.new), change, f"{shift.cases:,}", ""])
        return rows

    def setup_notes(self) -> Iterator[str]:
        setup = self.setup
        if any(len(by_setup(side.runs)) > 1 for side in (self.comparison.base, self.comparison.new)):
            yield "A side pools several setups. This is the difference between the last run of each."
        if setup.prompt_changed and not setup.prompt_diff:
            yield "The prompt changed, but a run of holodeck-ai 0.7.1 does not keep its text."
        if setup.files_read:
            yield f"Files that the agent reads: {formatting.names(setup.files_read)}."
        elif setup.files_changed:
            yield "The code of a tool or the target, a searched document, or a masked setting changed."
        before, after = self.comparison.base.last.git_commit, self.comparison.new.last.git_commit
        if before and after and before != after:
            yield f"The git commit: {before[:10]} → {after[:10]}."
        elif not (setup.files_read or setup.files_changed or setup.prompt_changed or setup.settings):
            yield "Nothing: the prompt and the configuration are the same."

    def data(self) -> dict[str, Any]:
        comparison, (base_rate, new_rate) = self.comparison, self.comparison.rates or (None, None)
        return {
            "verdict": comparison.verdict,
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
            "regressed": comparison.regressed,
            "fixed": comparison.fixed,
            "flaky": [case for case, _ in comparison.pairs if case in self.flaky],
            "not_compared": list(comparison.not_compared),
            "not_compared_because": comparison.not_compared,
            "scores": {
                shift.name: {**_means(shift), "p_value": shift.p_value, "verdict": shift.verdict}
                for shift in self.shifts.scores
            },
            "time_ms": self.shifts.time_ms and _means(self.shifts.time_ms),
            "cost": self.shifts.cost and _means(self.shifts.cost),
            "prompt_diff": "\n".join(self.setup.prompt_diff),
            "files_changed": self.setup.files_read,
            "config_diff": [change._asdict() for change in self.setup.settings],
        }


def _side(side: Side, rate: float | None) -> dict[str, Any]:
    return {
        "runs": [run.id for run in side.runs],
        "prompt_version": side.last.prompt_version,
        "git_commit": side.last.git_commit,
        "pass_rate": rate,
    }


def _means(shift: Shift) -> dict[str, float]:
    return {"base": shift.base, "new": shift.new, "difference": shift.new - shift.base, "n": shift.cases}
