"""From the arguments of `holodeck test merge` to the merged run."""

import logging
from collections.abc import Sequence
from pathlib import Path

from holodeck.analysis.series import with_same_answers
from holodeck.api.run_lookup import opened
from holodeck.errors import ConfigError
from holodeck.runs import shards
from holodeck.runs.entry import RunEntry, entry_of
from holodeck.runs.format import EvalRun
from holodeck.runs.index import RunIndex
from holodeck.runs.store import file_stem, results_folder

log = logging.getLogger(__name__)


def merge_files(given: Sequence[Path], project: Path) -> tuple[EvalRun, list[Path]]:
    """The run, and the files that it was made of. A file that is named is always taken; a folder's may not be."""
    found: dict[RunEntry, tuple[Path, EvalRun]] = {}
    named: list[RunEntry] = []
    others: list[RunEntry] = []
    for place in given:
        for path in [place] if place.is_file() else sorted(place.rglob("*.json")):
            # macOS puts a ._name beside each file that it archives.
            if path.parent.suffix == ".files" or path.name.startswith("._"):
                continue
            run = opened(path)
            entry = entry_of(_id_of(path, run, project), run)
            if place.is_file():
                named.append(entry)
            if place.is_file() or entry.is_shard:
                found[entry] = path, run
            else:  # A results folder holds whole runs too.
                others.append(entry)
    agents = dict.fromkeys(entry.agent_name for entry in found)
    history = [run for name in agents for run in RunIndex(results_folder(project, name), name).history().runs]
    due = shards.due([entry for entry in found if entry not in named], [*others, *history])
    if not (chosen := [*named, *due]):
        raise ConfigError("there is no shard in those folders. Make shards with `holodeck test --shard 1/4`.")
    by_id: dict[str, EvalRun] = {}
    for entry in chosen:  # Two machines may finish in the same millisecond.
        path, run = found[entry]
        by_id[f"{entry.id} ({path})" if entry.id in by_id else entry.id] = run
    merged = shards.merge(by_id)
    own = merged.metadata.supersedes
    merged.metadata.supersedes = with_same_answers(own, history)
    if len(merged.metadata.supersedes) > len(set(own)):
        log.info("These shards were merged or rescored before. This run replaces what was made of them.")
    return merged, [found[entry][0] for entry in chosen]


def _id_of(path: Path, run: EvalRun, project: Path) -> str:
    """A copy goes by the name that it was saved under, since `shard-1.json` may be another run tomorrow."""
    is_at_home = path.parent.resolve() == results_folder(project, run.report.agent_name).resolve()
    return path.stem if is_at_home or path.stem.startswith(file_stem(run)) else file_stem(run)
