"""`holodeck test list`."""

from pathlib import Path

import click

from holodeck.cli.agent_paths import path_or_here
from holodeck.cli.options import agent_argument, json_option


@click.command("list")
@agent_argument
@json_option
def list_runs(agent_config: Path, as_json: bool) -> None:
    """List an agent's runs, oldest first.

    \b
    Example:
      holodeck test list agent.yaml --json

    AGENT_CONFIG is an agent file, or a folder of runs.
    """
    from holodeck.analysis.listing import run_data
    from holodeck.api.project import Project
    from holodeck.cli.output import echo, echo_json, set_up_logging
    from holodeck.config.document import display_path
    from holodeck.reports.terminal import run_list
    from holodeck.runs.store import run_path

    project = Project.open(path_or_here(agent_config))
    set_up_logging(project.variables)
    history = project.history()
    folder = display_path(project.results)
    for name in history.other_agents:
        echo(f"{folder} also holds runs of an agent named {name!r}, which are left out.", err=True)
    if as_json:
        echo_json([run_data(run, str(run_path(Path(folder), run.id))) for run in history.runs])
    elif history.runs:
        echo(run_list(history.runs))
    else:
        echo(f"No runs in {folder} yet. `holodeck test` makes one.")
