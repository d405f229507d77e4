"""`--baseline`: what a run is gated against. It is settled before any model is called."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

from holodeck.analysis.gate import last_verdicts, without_regressions
from holodeck.analysis.series import current, predecessors, trend
from holodeck.analysis.sides import Side, find_side, run_side
from holodeck.api.project import Project
from holodeck.errors import ConfigError
from holodeck.reports import formatting
from holodeck.runs.entry import CaseKey, RunEntry
from holodeck.runs.tally import Counts


@dataclass(frozen=True)
class Baseline:
    """The runs that a gate compares with."""

    side: Side
    stand_ins: Mapping[CaseKey, Counts] = field(default_factory=dict)
    """Earlier verdicts, for the cases that broke in it."""
    passed_over: int = 0
    """How many later runs regressed from it."""


class NamedBaseline:
    """A name, and the runs as they were when the command began: one run of a sweep is no baseline for the next."""

    def __init__(self, name: str, project: Project) -> None:
        self._name = name
        self._file = project.file_side(name)
        self._history: Sequence[RunEntry] = []
        if self._file:
            candidates: Sequence[RunEntry] = self._file.runs
        else:
            candidates = self._history = project.history().runs
        self.files: list[Path] = [project.path(run) for run in candidates]
        """Those that it may be read from."""

    def resolve(self, run: RunEntry, cases: Set[str]) -> Baseline:
        """Return the baseline of a run, which need not have its results yet. `cases` are those that it will have."""
        own = {*run.supersedes, *(i for other in self._history if other.id in run.supersedes for i in other.supersedes)}
        others = [other for other in self._history if other.id not in own]
        if self._name == "previous" and not self._file:
            return _previous(run, cases, others)
        named_id = self._file.name if self._file else self._name.removesuffix(".json")
        if named_id in own or (self._history and not others):
            raise ConfigError(f"--baseline {self._name} holds the same answers as this run. Name an earlier run.")
        side = self._file or find_side(self._name, others)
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
        return Baseline(side)


def _previous(run: RunEntry, cases: Set[str], runs: Sequence[RunEntry]) -> Baseline:
    """Where there is no full run, as on a machine that only runs one shard, a part with the same cases will do."""
    earlier = predecessors(run, trend(runs)) or predecessors(
        run, [other for other in current(runs) if not _not_covered([other], cases)]
    )
    if not earlier:
        raise ConfigError(
            "--baseline previous needs an earlier run that judged these cases, and there is none. "
            "Run once without --baseline."
        )
    series = [other for other in earlier if other.series == earlier[-1].series]
    # The first run of another model or param may have failed its gate against the series before it.
    while series[0].had_baseline:
        before = predecessors(series[0], trend(runs))
        if not before:
            break
        series = [other for other in before if other.series == before[-1].series] + series
    kept = without_regressions(series)
    return Baseline(run_side(kept[-1]), last_verdicts(kept), series[::-1].index(kept[-1]))


def _not_covered(runs: Sequence[RunEntry], cases: Set[str]) -> list[str]:
    """A case that a full run lacks was added since, which is no fault of the baseline."""
    if any(run.is_full for run in runs):
        return []
    return sorted(cases - {case for run in runs for case, _ in run.roster})
