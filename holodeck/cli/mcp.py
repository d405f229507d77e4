"""`holodeck mcp`."""

from pathlib import Path

import click

from holodeck.cli.agent_paths import path_or_here
from holodeck.cli.options import agents_argument


@click.command()
@agents_argument
def mcp(agent_config: tuple[Path, ...]) -> None:
    """Serve the runs to a coding assistant over MCP.

    \b
    Example:
      holodeck mcp support/agent.yaml

    The tools are read-only and use stdio. They list and compare runs, explain failures and return the dashboard's
    numbers. Each AGENT_CONFIG [default: agent.yaml] is an agent file or a folder of runs.
    """
    from holodeck.api.project import open_agents
    from holodeck.cli.output import set_up_logging
    from holodeck.server.mcp_tools import mcp_server

    set_up_logging({})
    agents = open_agents([path_or_here(path) for path in agent_config])
    for agent in agents.values():
        agent.follows_checkout = True
    mcp_server(agents).run()
