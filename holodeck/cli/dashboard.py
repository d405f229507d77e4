"""`holodeck test dashboard`."""

from pathlib import Path

import click

from holodeck.cli import options
from holodeck.cli.agent_paths import path_or_here


@click.command()
@options.agent_argument
@click.option("--runs", type=click.IntRange(1, 200), help="Read the latest N runs.", metavar="N")
@click.option("--days", type=click.IntRange(1, 3650), help="Read the runs of the last N days.", metavar="N")
@click.option(
    "--filter",
    "filters",
    multiple=True,
    callback=options.pairs,
    metavar="NAME=VALUE",
    help="Only runs with this param or h.info value.",
)
@options.json_option
def dashboard(agent_config: Path, runs: int | None, days: int | None, filters: dict[str, str], as_json: bool) -> None:
    """Print the data of each tile on the Dashboard page.

    \b
    Example:
      holodeck test dashboard --json --runs 50 --filter model=gpt-6-sol
    """
    from holodeck.api.project import Project
    from holodeck.api.queries import dashboard_data
    from holodeck.cli.output import echo, echo_json, set_up_logging
    from holodeck.reports.tile_lines import tile_lines

    if runs and days:
        raise click.UsageError("Use either --runs or --days, not both.")
    set_up_logging({})
    agent = Project.open(path_or_here(agent_config))
    agent.check_dashboard()
    data = dashboard_data(agent, runs, days, filters)
    if as_json:
        echo_json(data)
    else:
        echo(tile_lines(data))
