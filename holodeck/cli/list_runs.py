"""`holodeck test list`."""

from pathlib import Path

import click

from holodeck.cli.options import agent_argument, json_option


@click.command("list")
@agent_argument
@json_option
def list_runs(agent_config: Path, as_json: bool) -> None:
    """List an agent's runs, oldest first.

    \b
    Example:
      holodeck test list agent.yaml --json
    """
    from holodeck.analysis.listing import run_data
    from holodeck.cli.output import say, say_json, set_up_logging
    from holodeck.config.document import shown
    from holodeck.config.loader import load_agent
    from holodeck.reports.terminal import run_list
    from holodeck.runs.index import RunIndex
    from holodeck.runs.store import results_folder

    file = load_agent(agent_config)
    set_up_logging(file.variables)
    folder = results_folder(file.folder, file.name)
    history = RunIndex(folder, file.name).history()
    runs = history.runs
    for name in history.other_agents:
        say(f"{shown(folder)} also holds runs of an agent named {name!r}, which are left out.", err=True)
    if as_json:
        say_json([run_data(run, str(Path(shown(folder), f"{run.id}.json"))) for run in runs])
    else:
        say(run_list(runs) if runs else f"No runs in {shown(folder)} yet. `holodeck test` makes one.")
