"""Which runs make the trend, and which run each one follows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from holodeck.analysis.branches import (
    experiments_off_trend,
    lineage,
    main_line,
    on_default_branch,
    up_to_merge_base,
    without_foreign_experiments,
)
from holodeck.runs.entry import RunEntry, SeriesKey
from holodeck.runs.identity import files_that_differ
from holodeck.runs.imported import is_imported

OTHER_BRANCH = "branch"
EXPERIMENT = "experiment"
"""Why a full run is off the trend."""


def off_trend(runs: Sequence[RunEntry]) -> dict[str, str]:
    """Return, by id, why a run is listed but feeds no figure."""
    standing = set(current(runs))
    line = set(main_line(runs))
    experiments = experiments_off_trend(on_default_branch(runs))
    reasons = {}
    for run in runs:
        if run not in standing:
            reasons[run.id] = "superseded"
        elif not run.complete:
            reasons[run.id] = "incomplete"
        elif run.subset:
            reasons[run.id] = "subset"
        elif run in experiments:
            reasons[run.id] = EXPERIMENT
        elif run not in line:
            reasons[run.id] = OTHER_BRANCH
    return reasons


def trend(runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return the runs that feed figures: the default branch's full runs."""
    left_out = off_trend(runs)
    return [run for run in runs if run.id not in left_out]


def full_runs(runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return the runs, of any branch, that ran every case and that no later run replaces."""
    return [run for run in current(runs) if run.is_full]


def current(runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return the runs that no later run replaces."""
    superseded = {run_id for run in runs for run_id in run.supersedes}
    return [run for run in runs if run.id not in superseded]


def newer_than(run: RunEntry, runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Return those of the runs that were made after this one."""
    return [other for other in runs if other.created_at > run.created_at]


def has_verdicts(run: RunEntry) -> bool:
    """Return whether any attempt in the run passed or failed."""
    return run.tally.verdicts > 0


@dataclass
class _Setup:
    """Runs with one hash, which agree on every file that more than one of them read."""

    hash: str
    runs: list[RunEntry] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)

    def admits(self, run: RunEntry) -> bool:
        return run.setup_hash == self.hash and not files_that_differ(run.files_read | run.grader_data, self.files)

    def add(self, run: RunEntry) -> None:
        self.runs.append(run)
        self.files |= run.files_read | run.grader_data


def has_same_setup(one: RunEntry, other: RunEntry) -> bool:
    """Return whether nothing that could change an answer or its grading is known to differ between two runs."""
    return len(by_setup([one, other])) == 1


def by_setup(runs: Sequence[RunEntry]) -> list[list[RunEntry]]:
    """Group the runs that had the same setup, whenever they were made."""
    by_hash: dict[str, list[_Setup]] = {}
    for run in runs:
        known = by_hash.setdefault(run.setup_hash, [])
        setup = next((each for each in reversed(known) if each.admits(run)), None)
        if setup is None:
            setup = _Setup(run.setup_hash)
            known.append(setup)
        setup.add(run)
    return [setup.runs for known in by_hash.values() for setup in known]


def stretches(runs: Sequence[RunEntry]) -> list[list[RunEntry]]:
    """Return each series' runs, cut wherever its setup changes, in the order in which the parts begin."""
    found: list[list[RunEntry]] = []
    growing: dict[SeriesKey, _Setup] = {}
    for run in runs:
        if run.series not in growing or not growing[run.series].admits(run):
            growing[run.series] = _Setup(run.setup_hash)
            found.append(growing[run.series].runs)
        growing[run.series].add(run)
    return found


def by_series(runs: Sequence[RunEntry], *, with_params: bool = True) -> dict[str, list[RunEntry]]:
    """Group runs by the name of their series: the model, and whichever other params tell the series apart.

    Without params, which the public may not see, a number tells them apart.
    """
    grouped: dict[SeriesKey, list[RunEntry]] = {}
    for run in runs:
        grouped.setdefault(run.series, []).append(run)

    def name(key: SeriesKey) -> str:
        model = dict(key).get("model", "")
        alike = [dict(other) for other in grouped if dict(other).get("model", "") == model]
        if len(alike) > 1 and not with_params:
            return f"{model}, setup {alike.index(dict(key)) + 1}"
        differing = [f"{k}={v}" for k, v in key if any(other.get(k) != v for other in alike)]
        return ", ".join([model, *differing])

    return {name(key): members for key, members in grouped.items()}


def with_same_answers(ids: Sequence[str], runs: Sequence[RunEntry]) -> list[str]:
    """Return these ids, and that of every rescoring or merge of one of them.

    A run made of their answers supersedes them all.
    """
    wanted = set(ids)
    return list(dict.fromkeys([*ids, *(run.id for run in runs if not wanted.isdisjoint(run.supersedes))]))


def predecessors(run: RunEntry, candidates: Sequence[RunEntry]) -> list[RunEntry]:
    """Return the earlier candidates of the run's series or, for a series' first, of its model, or else all.

    A run in which no attempt has a verdict is passed over, or an outage would hide the change across it.
    """
    earlier = [other for other in candidates if (other.created_at, other.id) < (run.created_at, run.id)]
    return _most_alike(run, _judged(run, earlier))


def at_merge_base(run: RunEntry, candidates: Sequence[RunEntry]) -> list[RunEntry]:
    """Return another branch's runs up to its merge base with this run, nearest last, or all if none is known to be.

    They are chosen as `predecessors` are, but may have ended after the run did.
    """
    judged = _judged(run, without_foreign_experiments(run, candidates))
    return _most_alike(run, up_to_merge_base(run, judged) or judged)


def _judged(run: RunEntry, candidates: Sequence[RunEntry]) -> list[RunEntry]:
    """Imported runs follow only each other."""
    alike = [other for other in candidates if is_imported(other) == is_imported(run)]
    return [other for other in alike if has_verdicts(other) and other.id not in run.supersedes]


def _most_alike(run: RunEntry, candidates: list[RunEntry]) -> list[RunEntry]:
    of_model = [other for other in candidates if other.model == run.model]
    return [other for other in of_model if other.series == run.series] or of_model or candidates


def previous(run: RunEntry, runs: Sequence[RunEntry]) -> RunEntry | None:
    """Return the last full run that this one follows, on its own branch or on the default one before its fork."""
    return next(reversed(predecessors(run, lineage(run, full_runs(runs)))), None)


def version_boundaries(runs: Sequence[RunEntry]) -> list[tuple[RunEntry, str]]:
    """Return the runs at which the prompt changes, the first run included, each with a label."""
    boundaries = [(run, run.prompt_version) for run in runs[:1]]
    for before, run in pairwise(runs):
        if before.prompt_version != run.prompt_version:
            boundaries.append((run, run.prompt_version))
        elif before.prompt_hash != run.prompt_hash:
            boundaries.append((run, f"{run.prompt_version} edited"))
    return boundaries
