"""`holodeck test view`."""

import sys
from pathlib import Path

import click

from holodeck.cli.agent_paths import path_or_here
from holodeck.cli.options import agents_argument, public_url_option, server_options


@click.command()
@agents_argument
@server_options
@public_url_option
@click.option("--status-page", is_flag=True, help="Serve each agent's public tiles at /status, with no key.")
def view(
    agent_config: tuple[Path, ...], port: int, host: str, no_browser: bool, public_url: str | None, status_page: bool
) -> None:
    """Open the dashboard on the runs of one or more agents.

    \b
    Examples:
      holodeck test view agent.yaml --port 8600
      holodeck test view support/agent.yaml sales/agent.yaml --status-page

    Each AGENT_CONFIG [default: agent.yaml] is an agent file or a folder of runs.

    Needs the optional `dashboard` extra. Prints a link for you and a link to send to your team.

    Exit codes: 2 bad configuration or no extra, 3 the port is in use, 130 stopped with Ctrl+C.
    """
    from holodeck.cli.launch import launch
    from holodeck.server.addresses import Listener

    listener = Listener(host, port, public_url)
    paths = [path_or_here(path) for path in agent_config]
    sys.exit(launch(paths, listener, open_browser=not no_browser, with_status=status_page))
