"""`--baseline`: what a run is gated against. It is settled before any model is called."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from holodeck.analysis.branches import lineage
from holodeck.analysis.good_runs import ACCEPTED, good_runs, last_verdicts, since_acceptance
from holodeck.analysis.series import at_merge_base, by_series, current, full_runs, has_verdicts, predecessors
from holodeck.analysis.sides import BRANCH, Side, find_side, no_base_on, run_side, runs_of_branch
from holodeck.api.checked_out import latest_here
from holodeck.api.project import Project
from holodeck.api.shared_history import with_store
from holodeck.errors import ConfigError
from holodeck.reports import formatting
from holodeck.runs.entry import CaseKey, RunEntry
from holodeck.runs.imported import without_imported
from holodeck.runs.tally import Counts


@dataclass(frozen=True)
class Baseline:
    """The runs that a gate compares with."""

    side: Side
    stand_ins: Mapping[CaseKey, Counts] = field(default_factory=dict)
    """Earlier verdicts, for the cases that broke in it."""
    passed_over: int = 0
    """How many runs were left out because they are red."""
    history: Sequence[RunEntry] = ()
    """The other runs in the gated run's lineage, which show how steady each case is."""
    name: str = "previous"
    """As the user gave it."""


def in_order_of_arrival(project: Project) -> Sequence[RunEntry]:
    """Return the agent's runs, with any that another machine's clock has dated ahead placed where its file arrived."""
    runs = project.history().runs
    now = datetime.now(UTC)
    if not runs or runs[-1].created_at <= now:
        return runs

    def arrival(run: RunEntry) -> datetime:
        if run.created_at <= now:
            return run.created_at
        return datetime.fromtimestamp(project.path(run).stat().st_mtime, UTC)

    return sorted(runs, key=arrival)


def named_run(project: Project, name: str) -> RunEntry:
    """Return the run that a command is to work on. `latest` is the one that arrived last."""
    if name == "latest":
        return latest_here(project.folder, in_order_of_arrival(project)).last
    return project.side(name).last


class NamedBaseline:
    """A name, and the runs as they were when the command began: one run of a sweep is no baseline for the next."""

    def __init__(self, name: str, project: Project) -> None:
        self._name = name
        self._file = project.file_side(name)
        self._project = project if self._file else with_store(project)
        self._history = in_order_of_arrival(self._project)

    @property
    def files(self) -> list[Path]:
        """Those that it may be read from."""
        return [self._project.path(run) for run in (self._file.runs if self._file else self._history)]

    def resolve(self, run: RunEntry, cases: Set[str]) -> Baseline:
        """Return the baseline of a run, which need not have its results yet. `cases` are those that it will have."""
        own = {*run.supersedes, *(i for other in self._history if other.id in run.supersedes for i in other.supersedes)}
        others = [other for other in self._history if other.id not in own]
        baseline = self._among(others, own, run, cases)
        while self._project.fetch(baseline.side.runs):
            baseline = self._among(others, own, run, cases)
        return replace(baseline, history=lineage(run, others), name=self._name)

    def _among(self, others: Sequence[RunEntry], own: Set[str], run: RunEntry, cases: Set[str]) -> Baseline:
        made_here = without_imported(others)  # An imported run is a baseline only where it is named.
        line = lineage(run, made_here)
        if self._name == "previous" and not self._file:
            return _previous(run, cases, line)
        if self._name.startswith(BRANCH) and not self._file:
            return _of_branch(self._name.removeprefix(BRANCH), run, made_here)
        named_id = self._file.name if self._file else self._name.removesuffix(".json")
        if named_id in own or (self._history and not others and not self._file):
            raise ConfigError(f"--baseline {self._name} holds the same answers as this run. Name an earlier run.")
        side = self._file or _named_side(self._name, line, others)
        agent = side.last.agent_name
        if agent != run.agent_name:
            raise ConfigError(
                f"--baseline {self._name} is a run of {agent!r}, not of {run.agent_name!r}. "
                "Copy one of this agent's run files from results/."
            )
        missing = _not_covered(side.runs, cases)
        if missing:
            raise ConfigError(
                f"--baseline {self._name} is a shard, a subset or an incomplete run, and did not run "
                f"{formatting.names(missing)}. Use a run of every case, which `holodeck test merge` makes of shards."
            )
        if side.kind == "version":
            kept = {good for runs in by_series(side.runs).values() for good in good_runs(since_acceptance(runs))}
            runs = [each for each in side.runs if each in kept]
            later = side.runs[side.runs.index(_or_refuse(runs)[0]) :]
            return Baseline(replace(side, runs=runs), passed_over=len(later) - len(runs))
        if self._name == "latest" and not self._file:
            series = [other for other in full_runs(line) if other.series == side.last.series]
            return _last_good(series or side.runs, line)
        return Baseline(side)


def _named_side(name: str, line: Sequence[RunEntry], runs: Sequence[RunEntry]) -> Side:
    """`latest` and a prompt version stand for runs of the gated run's own line. An id may be any branch's."""
    if name == "latest":
        if not line:
            raise ConfigError(
                "--baseline latest needs a run that `holodeck test` made on this branch or on the default one, "
                "and there is none."
            )
        return run_side((full_runs(line) or current(line) or line)[-1])
    side = find_side(name, runs)
    own = [run for run in full_runs(line) if run.prompt_version == side.last.prompt_version]
    if side.kind == "version" and own:
        return replace(side, runs=own)
    return side


def _of_branch(name: str, run: RunEntry, runs: Sequence[RunEntry]) -> Baseline:
    """Another branch counts as it is, even if red: its failures are not this run's doing."""
    candidates = runs_of_branch(name, runs)
    if name == run.git_branch:
        return _previous(run, set(), lineage(run, candidates))
    earlier = at_merge_base(run, candidates)
    if not earlier:
        raise no_base_on(name)
    return Baseline(run_side(earlier[-1]), last_verdicts(earlier))


def _previous(run: RunEntry, cases: Set[str], runs: Sequence[RunEntry]) -> Baseline:
    """Where there is no full run, as on a machine that only runs one shard, a part with the same cases will do."""
    now = datetime.now(UTC)
    if not any(run.created_at < other.created_at <= now for other in runs):
        # A run that is dated ahead, by another machine's clock, came before this one all the same.
        run = replace(run, created_at=datetime.max.replace(tzinfo=UTC))
    earlier = predecessors(run, full_runs(runs)) or predecessors(
        run, [other for other in current(runs) if not _not_covered([other], cases)]
    )
    if not earlier:
        raise ConfigError(
            "the baseline needs an earlier run with results for these cases, and there is none. "
            "Someone else's run with uncommitted changes does not count. Run once without --baseline."
        )
    return _last_good([other for other in earlier if other.series == earlier[-1].series], runs)


def _last_good(series: Sequence[RunEntry], runs: Sequence[RunEntry]) -> Baseline:
    # The first run of another model or param may be red against the series before it.
    while True:
        before = [other for other in predecessors(series[0], full_runs(runs)) if _follows(series[0], other)]
        if not before:
            break
        series = [*(other for other in before if other.series == before[-1].series), *series]
    judged = [run for run in series if has_verdicts(run)] or series
    kept = _or_refuse(good_runs(judged))
    return Baseline(run_side(kept[-1]), last_verdicts(kept), list(reversed(judged)).index(kept[-1]))


def _follows(first: RunEntry, other: RunEntry) -> bool:
    """A series goes on from another if it was gated, or if the agent file changed, and not the command's params."""
    if first.had_baseline:
        return True
    if first.given_params is None or other.given_params is None:
        return False
    differing = {name for name, _ in set(first.series) ^ set(other.series)}
    return differing.isdisjoint([*first.given_params, *other.given_params])


def _or_refuse(good: list[RunEntry]) -> list[RunEntry]:
    if not good:
        raise ConfigError(
            "every run that matches this baseline failed its gate. Name another baseline, or accept the drop "
            f"with `holodeck test rescore --label {ACCEPTED}`."
        )
    return good


def _not_covered(runs: Sequence[RunEntry], cases: Set[str]) -> list[str]:
    """A case that a full run lacks was added since, which is no fault of the baseline."""
    if any(run.is_full for run in runs):
        return []
    return sorted(cases - {case for run in runs for case, _ in run.roster})
