"""`holodeck test blame`."""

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
@click.option(
    "--write",
    type=options.ANY_PATH,
    metavar="PATH",
    help="Save NEW's prompt with the harmful edits undone, if the regressed cases pass with it.",
)
@click.option("--yes", is_flag=True, help="Call the agent without asking, even with `execution.confirm: false`.")
@options.json_option
@options.attempt_options
@bounded_shutdown()
@interruptible()
def blame(base: str, new: str, agent_config: Path, write: Path | None, yes: bool, as_json: bool, **given: Any) -> None:
    """Find the edits that made cases regress.

    \b
    Example:
      holodeck test blame v2 v3 --write fixed.md

    Splits the difference between BASE [default: previous] and NEW [default: latest] into edits: lines or sentences of
    the prompt, the model, its settings and the params. It then reruns the regressed cases with only some of the edits
    applied. This calls the agent, but adds no run to the history.
    """
    from holodeck.api.blame import BlameSession
    from holodeck.cli.blaming import blame_in_terminal
    from holodeck.cli.running import run_options
    from holodeck.config.loader import load_agent

    session = BlameSession(partial(load_agent, agent_config), base, new, run_options(given), str(agent_config), write)
    sys.exit(blame_in_terminal(session, as_json=as_json, is_agreed=yes))
