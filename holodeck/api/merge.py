"""`holodeck test merge`: join shards into one run."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from holodeck.analysis.series import with_same_answers
from holodeck.api.baseline import NamedBaseline
from holodeck.api.discovery import names_run_file, project_folder
from holodeck.api.options import RunOptions
from holodeck.api.pending_run import check_outputs
from holodeck.api.project import Project, read_run_file
from holodeck.api.results import EvalResult
from holodeck.api.saving import save_anywhere, write_reports
from holodeck.api.stored_shards import with_stored_shards
from holodeck.api.verdict import GateRules, decide, record_gate, with_baseline
from holodeck.config.paths import is_file
from holodeck.errors import ConfigError
from holodeck.runs import shards
from holodeck.runs.entry import RunEntry
from holodeck.runs.files import files_folder
from holodeck.runs.format import EvalRun, tally_of
from holodeck.runs.indexing import entry_of
from holodeck.runs.store import file_stem, results_folder

log = logging.getLogger(__name__)


def merge_shards(places: Sequence[Path], agent: Path, options: RunOptions) -> tuple[EvalResult, Project]:
    """Join the shards in these files and folders, and save the run in the project of `agent`, which need not exist.

    A place that is not there is the id of a run in the store. No places stand for the shards of the present commit.
    """
    folder = project_folder(agent)
    places, shared = with_stored_shards(places, agent)
    run, files = _merged(places, folder, shared.history().runs if shared else [])
    project = Project.named(run.report.agent_name, folder)
    baseline = _baseline(options.baseline, shared or project, agent) if options.baseline else None
    check_outputs(options, [*places, *files, agent], baseline)
    rules = GateRules(fail_under=options.fail_under)
    if baseline:
        run.metadata.had_baseline = True
        cases = {result.case_id for result in run.report.results}
        rules = replace(rules, baseline=baseline.resolve(entry_of("", run), cases))
    counts = tally_of(run.report)
    verdict = decide(run, counts, rules, with_baseline(run, rules.baseline))
    if baseline:
        record_gate(run, verdict)
    saved = save_anywhere(run, folder, [files_folder(path) for path in files])
    saved = replace(saved, unwritten=write_reports(run, options, folder, saved.path, verdict.comparison))
    return EvalResult(run, counts, verdict, saved, rules), project


def _baseline(name: str, project: Project, agent: Path) -> NamedBaseline:
    """The agent file is opened only to learn the store in which a name is to be looked up."""
    if is_file(agent) and not (project.file or names_run_file(name)):
        opened = Project.open(agent)
        if opened.name == project.name:
            project = opened
    return NamedBaseline(name, project)


def _merged(given: Sequence[Path], project: Path, shared: Sequence[RunEntry]) -> tuple[EvalRun, list[Path]]:
    """The run, and the files that it was made of. A file that is named is always taken; a folder's may not be."""
    found: dict[RunEntry, tuple[Path, EvalRun]] = {}
    named: list[RunEntry] = []
    others: list[RunEntry] = []
    for place in given:
        for path in [place] if place.is_file() else sorted(place.rglob("*.json")):
            # macOS puts a ._name beside each file that it archives.
            if path.parent.suffix == ".files" or path.name.startswith("._"):
                continue
            run = read_run_file(path)
            entry = entry_of(_id_of(path, run, project), run)
            if place.is_file():
                named.append(entry)
            if place.is_file() or entry.is_shard:
                found[entry] = path, run
            else:  # A results folder holds whole runs too.
                others.append(entry)
    agents = dict.fromkeys(entry.agent_name for entry in found)
    history = [run for name in agents for run in Project.named(name, project).history().runs]
    history += shared
    due = shards.pending_shards([entry for entry in found if entry not in named], [*others, *history])
    chosen = [*named, *due]
    if not chosen:
        raise ConfigError("there is no shard in those folders. Make shards with `holodeck test --shard 1/4`.")
    by_id: dict[str, EvalRun] = {}
    for entry in chosen:  # Two machines may finish in the same millisecond.
        path, run = found[entry]
        by_id[f"{entry.id} ({path})" if entry.id in by_id else entry.id] = run
    merged = shards.merge(by_id)
    own = merged.metadata.supersedes
    merged.metadata.supersedes = with_same_answers(own, history)
    if len(merged.metadata.supersedes) > len(set(own)):
        log.info("These shards were merged or rescored before. This run replaces the earlier result.")
    return merged, [found[entry][0] for entry in chosen]


def _id_of(path: Path, run: EvalRun, project: Path) -> str:
    """A copy goes by the name that it was saved under, since `shard-1.json` may be another run tomorrow."""
    is_at_home = path.parent.resolve() == results_folder(project, run.report.agent_name).resolve()
    if is_at_home or path.stem.startswith(file_stem(run)):
        return path.stem
    return file_stem(run)
