"""Where the commands that only read runs look when no agent is named."""

from pathlib import Path

import click
from click.core import ParameterSource


def path_or_here(agent_config: Path) -> Path:
    """Return the path that the user typed, or else this folder, which may hold agent.yaml or only runs."""
    source = click.get_current_context().get_parameter_source("agent_config")
    if source is ParameterSource.COMMANDLINE:
        return agent_config
    return Path()
