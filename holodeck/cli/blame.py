"""`holodeck test blame`."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from holodeck.cli import options
from holodeck.cli.shutdown import bounded_shutdown
from holodeck.cli.signals import interruptible


@click.command(short_help="Find the edits that broke the regressed cases.")
@click.argument("base", default="previous")
@click.argument("new", default="latest")
@options.agent_option
@options.param_option
@options.max_cost_option
@click.option(
    "--write",
    type=options.ANY_PATH,
    metavar="PATH",
    help="Save NEW's prompt with the harmful edits undone, if the regressed cases pass with it.",
)
@click.option("--yes", is_flag=True, help="Do not ask first, although the agent has `execution.confirm: false`.")
@options.json_option
@options.attempt_options
@bounded_shutdown()
@interruptible()
def blame(base: str, new: str, agent_config: Path, write: Path | None, yes: bool, as_json: bool, **given: Any) -> None:
    """Find which edits from BASE [default: previous] to NEW [default: latest] broke which cases.

    It splits the difference into lines or sentences of the prompt, the model, its settings and the params, and reruns
    the regressed cases on mixtures of the two setups. No run is added to the history.

    \b
    Example:
      holodeck test blame v2 v3 --write fixed.md
    """
    from holodeck.api.blame import BlameSession
    from holodeck.cli.blaming import blame_in_terminal
    from holodeck.cli.running import run_options
    from holodeck.config.loader import load_agent

    session = BlameSession(partial(load_agent, agent_config), base, new, run_options(given), str(agent_config), write)
    sys.exit(blame_in_terminal(session, as_json=as_json, is_agreed=yes))
