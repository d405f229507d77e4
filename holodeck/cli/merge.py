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
    from holodeck.api.merge import merge_files
    from holodeck.api.run_lookup import Runs
    from holodeck.cli.asked import ending_of, project_of
    from holodeck.cli.output import set_up_logging
    from holodeck.runs.files import files_folder

    options.check_format(given["outputs"], given["form"])
    set_up_logging({})
    project = project_of(agent_config)
    merged, files = merge_files(shards, project)
    ending = ending_of(given, Runs(agent_config))
    ending.refuse_to_overwrite([*shards, *files, agent_config])
    ending = ending.settled(merged, {result.case_id for result in merged.report.results})
    code = ending.report(merged, kept := ending.save(merged, project, [files_folder(path) for path in files]), project)
    sys.exit(code if ending.has_gate else exit_codes.OK if kept.path else exit_codes.EXECUTION)
