"""One side of a comparison, and the words that name one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from holodeck.analysis.series import current, previous, stretches, trend
from holodeck.config.problems import suggest
from holodeck.errors import ConfigError
from holodeck.runs.entry import RunEntry


@dataclass(frozen=True)
class Side:
    name: str
    """What `find_side` takes to give this side again."""
    kind: Literal["run", "version", "setup"]
    runs: Sequence[RunEntry]

    @property
    def last(self) -> RunEntry:
        return self.runs[-1]

    @property
    def is_full(self) -> bool:
        return all(run.is_full for run in self.runs)


def run_side(run: RunEntry) -> Side:
    return Side(run.id, "run", [run])


def setup_side(runs: Sequence[RunEntry]) -> Side:
    """Neighbouring runs of one series and setup, named by the last of them."""
    return run_side(runs[0]) if len(runs) == 1 else Side(f"through:{runs[-1].id}", "setup", runs)


def find_side(name: str, runs: Sequence[RunEntry], after: Side | None = None) -> Side:
    """`latest`, `previous` (the run before `after`, or before the latest), a run's id or a prompt version."""
    if not runs:
        raise ConfigError("there are no runs yet. `holodeck test` makes one.")
    if name == "latest":
        return run_side((trend(runs) or current(runs) or runs)[-1])
    if name == "previous":
        if earlier := previous((after or find_side("latest", runs)).runs[0], runs):
            return run_side(earlier)
        raise ConfigError("there is no earlier complete run to compare with. Run `holodeck test` again.")
    by_id = {run.id: run for run in runs}
    if run := by_id.get(name.removesuffix(".json")):
        return run_side(run)
    if run := by_id.get(name.removeprefix("through:")):
        stretch = next((stretch for stretch in stretches(trend(runs)) if run in stretch), [run])
        return setup_side(stretch[: stretch.index(run) + 1])
    version = name.removeprefix("version:")
    for chosen in (trend(runs), current(runs)):
        if pooled := [run for run in chosen if run.prompt_version == version]:
            return Side(f"version:{version}", "version", pooled)
    versions = list(dict.fromkeys(run.prompt_version for run in reversed(runs)))
    advice = suggest(version, ["latest", "previous", *versions])
    raise ConfigError(f"{version!r} is neither a run nor a prompt version here. {advice}")
