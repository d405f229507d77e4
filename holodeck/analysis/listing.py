"""Runs and attempts as lists: ordered, searched and turned into plain data."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from holodeck.runs.entry import RunEntry
from holodeck.runs.results import Status, TestResult

FAILURES_FIRST: tuple[Status, ...] = ("failed", "broken", "unchecked", "passed")


def natural_key(text: str) -> list[tuple[int, str]]:
    """Return a sort key that orders v2 before v10."""
    return [(len(part), part) if part.isdigit() else (0, part) for part in re.split(r"(\d+)", text.casefold())]


RUN_ORDERS: dict[str, Callable[[RunEntry], Any]] = {
    "time": lambda run: run.created_at,
    "pass_rate": lambda run: run.tally.pass_rate,
    "total": lambda run: run.tally.total,
    "failed": lambda run: run.tally.failed,
    "broken": lambda run: run.tally.broken,
    "cost": lambda run: run.tally.cost,
    "version": lambda run: natural_key(run.prompt_version),
    "model": lambda run: natural_key(run.model),
}


def sort_runs(runs: Sequence[RunEntry], by: str, *, descending: bool) -> list[RunEntry]:
    """Sort runs by one of RUN_ORDERS. Ties stay newest first, and runs without that figure come last."""
    newest_first = runs[::-1]
    key = RUN_ORDERS[by]
    known = [run for run in newest_first if key(run) is not None]
    unknown = [run for run in newest_first if key(run) is None]
    return [*sorted(known, key=key, reverse=descending), *unknown]


def run_data(run: RunEntry, file: str) -> dict[str, Any]:
    """Return a run's totals and settings as JSON data."""
    counts = run.tally
    return {
        "file": file,
        "created_at": run.created_at.isoformat(),
        "prompt_version": run.prompt_version,
        "model": run.model,
        "total": counts.total,
        "passed": counts.passed,
        "failed": counts.failed,
        "broken": counts.broken,
        "unchecked": counts.unchecked,
        "pass_rate": counts.pass_rate,
        "scores": {name: {"mean": score.mean, "n": score.n} for name, score in counts.scores.items()},
        "cases": counts.cases,
        "cost": counts.cost,
        "retest_cost": counts.retest_cost,
        "passed_gate": run.passed_gate,
        "confirmed": run.confirmation.cases("confirmed") if run.confirmation else [],
        "supersedes": run.supersedes,
        "label": run.label,
        "started_by": run.started_by,
        "git_branch": run.git_branch,
        "git_commit": run.git_commit,
        "git_dirty": run.git_dirty,
        "pull_request": run.pull_request,
        "ci_url": run.ci_url,
        "params": run.params,
        "facts": run.facts,
        "complete": run.complete,
        "subset": run.subset,
    }


def failures_first(results: Sequence[TestResult]) -> list[TestResult]:
    """Return the attempts with failures first, and otherwise in file order."""
    return sorted(results, key=lambda result: FAILURES_FIRST.index(result.status))
