"""`holodeck test merge`."""

import sys
from pathlib import Path

import click

from holodeck.cli import exits, options


@click.command(short_help="Join the shards of a suite into one run.")
@click.argument("shards", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@options.agent_option
@options.gate_options
@options.output_options
def merge(
    shards: tuple[Path, ...],
    agent_config: Path,
    baseline: str | None,
    fail_under: float | None,
    outputs: tuple[Path, ...],
    form: str | None,
) -> None:
    """Join SHARDS, which are run files or folders of them, into one run in results/ beside the agent file.

    Exits 0 once they are merged. With --baseline or --fail-under, it exits as `holodeck test` would have.

    \b
    Example:
      holodeck test merge shards/ --baseline baseline.json --output junit.xml
    """
    from holodeck.cli.baseline import NamedBaseline
    from holodeck.cli.ending import Ending
    from holodeck.cli.merging import merge_files
    from holodeck.cli.output import set_up_logging
    from holodeck.cli.sides import Runs
    from holodeck.runs.files import files_folder

    options.check_format(outputs, form)
    set_up_logging({})
    project = (agent_config if agent_config.is_dir() else agent_config.parent).absolute()
    merged, files = merge_files(shards, project)
    ending = Ending(outputs, form, NamedBaseline(baseline, Runs(agent_config)) if baseline else None, fail_under)
    ending.refuse_to_overwrite([path.resolve() for path in (*shards, *files, agent_config)])
    ending = ending.settled(merged, {result.case_id for result in merged.report.results})
    code = ending.report(merged, kept := ending.save(merged, project, [files_folder(path) for path in files]), project)
    sys.exit(code if ending.has_gate else exits.OK if kept.path else exits.EXECUTION)
