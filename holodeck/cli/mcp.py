"""`holodeck mcp`."""

from pathlib import Path

import click

from holodeck.cli.agent_paths import path_or_here
from holodeck.cli.options import agents_argument


@click.command(short_help="Serve the runs to a coding assistant, over MCP.")
@agents_argument
def mcp(agent_config: tuple[Path, ...]) -> None:
    """Serve read-only MCP tools on stdio, for the agent in each AGENT_CONFIG [default: agent.yaml].

    They give the dashboard's numbers, list and compare runs, and read a failing case.
    AGENT_CONFIG may also be a folder of runs.

    \b
    Example:
      holodeck mcp support/agent.yaml
    """
    from holodeck.api.project import open_agents
    from holodeck.cli.output import set_up_logging
    from holodeck.server.mcp_tools import mcp_server

    set_up_logging({})
    agents = open_agents([path_or_here(path) for path in agent_config])
    for agent in agents.values():
        agent.follows_checkout = True
    mcp_server(agents).run()
