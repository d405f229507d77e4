"""`holodeck test view`."""

import sys
from pathlib import Path

import click

from holodeck.cli.options import agent_argument, server_options


@click.command(short_help="Open the dashboard on an agent's runs.")
@agent_argument
@server_options
def view(agent_config: Path, port: int, host: str, no_browser: bool) -> None:
    """Open the dashboard on the runs of the agent in AGENT_CONFIG [default: agent.yaml].

    Needs the optional `dashboard` extra. Prints a link for you and a link to send to your team.

    Exit codes: 2 bad configuration or no extra, 3 the port is in use, 130 stopped with Ctrl+C.

    \b
    Example:
      holodeck test view agent.yaml --port 8600
    """
    from holodeck.cli.launch import launch
    from holodeck.config.loader import load_agent
    from holodeck.server.addresses import Listener

    sys.exit(launch(load_agent(agent_config), Listener(host, port), open_browser=not no_browser))
