"""Write a saved run as reports."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from holodeck.api import discovery
from holodeck.api.project import Project, read_run_file
from holodeck.config.loader import agent_file_in
from holodeck.errors import ConfigError
from holodeck.reports.files import check_writable, render, write_report
from holodeck.runs.format import EvalRun
from holodeck.runs.indexing import entry_of

if TYPE_CHECKING:
    from holodeck.analysis.diagnosis import Diagnosis


def refuse_to_overwrite(outputs: Sequence[Path], inputs: Collection[Path]) -> None:
    """Raise ConfigError if one of the outputs is one of the files that are read."""
    for output in outputs:
        if any(_is_same_file(output, path) for path in inputs):
            raise ConfigError(f"--output would overwrite {output}, which this command reads. Name another file.")


def export_run(
    name: str,
    agent: Path,
    outputs: Sequence[Path],
    form: str | None = None,
    on_written: Callable[[Path], None] | None = None,
) -> None:
    """Write a run to each output, in the format `form` or else that of the output's extension."""
    run_file, agent_file = _find_files(name, agent)
    refuse_to_overwrite(outputs, [run_file, agent_file])
    for output in outputs:
        check_writable(output, form)
    run = read_run_file(run_file)
    why = cache(partial(_why, run, run_file, agent))
    for output in outputs:
        try:
            write_report(run, output, form, run_file, why)
        except OSError as error:
            raise ConfigError(f"could not write {output}: {error.strerror}.") from None
        if on_written:
            on_written(output)


def render_run(name: str, agent: Path, form: str) -> str:
    """Return a run as the text of a report. Raises ConfigError for Parquet, which is binary."""
    run_file, _ = _find_files(name, agent)
    run = read_run_file(run_file)
    return render(run, form, run_file, partial(_why, run, run_file, agent))


def _why(run: EvalRun, run_file: Path, agent: Path) -> "Diagnosis":
    project = Project.of_run_file(run_file, run.report.agent_name, agent)
    return project.why_of(entry_of(run_file.stem, run), run.report.results)


def _find_files(name: str, agent: Path) -> tuple[Path, Path]:
    """Return the run's file and the agent's. The agent is opened only if the name is not a path."""
    agent_file = agent_file_in(agent)
    if discovery.names_run_file(name):
        discovery.read_entry(Path(name))  # Refuses what is not a run with results.
        return Path(name), agent_file
    project = Project.open(agent)
    return project.path(project.side(name).last), project.file or agent_file


def _is_same_file(one: Path, other: Path) -> bool:
    """Not by name: on macOS and Windows, Agent.yaml is agent.yaml."""
    with suppress(OSError):
        return one.samefile(other)
    return False
