"""`holodeck test merge`."""

import sys
from pathlib import Path
from typing import Any

import click

from holodeck.cli import exit_codes, options
from holodeck.cli.signals import interruptible


@click.command(short_help="Join the shards of a suite into one run.")
@click.argument("shards", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@options.agent_option
@options.gate_options
@options.output_options
@interruptible()
def merge(shards: tuple[Path, ...], agent_config: Path, **given: Any) -> None:
    """Join SHARDS, which are run files or folders of them, into one run in results/ beside the agent file.

    Exits 0 once they are merged. With --baseline or --fail-under, it exits as `holodeck test` would have.

    \b
    Example:
      holodeck test merge shards/ --baseline baseline.json --output junit.xml
    """
    from holodeck.api.merge import merge_shards
    from holodeck.cli.output import set_up_logging
    from holodeck.cli.run_report import Detail, print_result
    from holodeck.cli.running import EXIT_CODES, run_options

    set_up_logging({})
    chosen = run_options(given)
    result, project = merge_shards(shards, agent_config, chosen)
    print_result(result, project, Detail())
    if chosen.has_gate:
        sys.exit(EXIT_CODES[result.verdict.status])
    if not result.path:
        sys.exit(exit_codes.EXECUTION)
