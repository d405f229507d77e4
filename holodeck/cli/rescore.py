"""`holodeck test rescore`."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from holodeck.cli import options
from holodeck.cli.shutdown import bounded_shutdown
from holodeck.cli.signals import interruptible


@click.command()
@click.argument("run", default="latest")
@options.agent_option
@options.label_option
@options.gate_options
@options.output_options
@options.execution_options
@bounded_shutdown()
@interruptible()
def rescore(run: str, agent_config: Path, **given: Any) -> None:
    """Score a run's saved answers again, without calling the agent.

    \b
    Example:
      holodeck test rescore latest

    Applies the current evaluations and ground truths to RUN [default: latest]. The result is saved as a new run that
    replaces RUN in the history and in all statistics.
    """
    from holodeck.api.rescore import RescoreSession
    from holodeck.cli.running import run_in_terminal, run_options
    from holodeck.config.loader import load_agent

    session = RescoreSession(partial(load_agent, agent_config), run, run_options(given), str(agent_config))
    sys.exit(run_in_terminal(session))
