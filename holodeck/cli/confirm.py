"""`holodeck test confirm`."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from holodeck.cli import options
from holodeck.cli.shutdown import bounded_shutdown
from holodeck.cli.signals import interruptible


@click.command()
@click.argument("base", default="previous")
@click.argument("new", default="latest")
@options.agent_option
@options.param_option
@options.max_cost_option
@options.fail_under_option
@options.output_options
@options.attempt_options
@bounded_shutdown()
@interruptible()
def confirm(base: str, new: str, agent_config: Path, **given: Any) -> None:
    """Retest the cases that changed between two runs.

    \b
    Example:
      holodeck test confirm baseline.json latest

    Each case that regressed or was fixed between BASE [default: previous] and NEW [default: latest] is reported as
    confirmed, noise or undecided. The result is saved as a run that replaces NEW, and the exit code is that of
    `holodeck test --baseline BASE`.
    """
    from holodeck.api.confirm import ConfirmSession
    from holodeck.cli.running import run_in_terminal, run_options
    from holodeck.config.loader import load_agent

    session = ConfirmSession(partial(load_agent, agent_config), base, new, run_options(given), str(agent_config))
    sys.exit(run_in_terminal(session, lists_failures=False))
