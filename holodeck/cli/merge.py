"""`holodeck test merge`."""

import sys
from pathlib import Path
from typing import Any

import click

from holodeck.cli import exit_codes, options
from holodeck.cli.signals import interruptible
from holodeck.cli.transfers import push_after


@click.command()
@click.argument("shards", nargs=-1, type=click.Path(path_type=Path))
@options.agent_option
@options.gate_options
@options.output_options
@options.push_option
@interruptible()
def merge(shards: tuple[Path, ...], agent_config: Path, **given: Any) -> None:
    """Merge the shards of a suite into one run.

    \b
    Examples:
      holodeck test merge --baseline previous --push
      holodeck test merge shards/ --baseline baseline.json --output junit.xml

    SHARDS are run files, folders of them or, with a store, run ids. By default they are the shards of the current
    commit, from the store and from results/. The merged run is saved in results/ beside the agent file.

    Exits 0 once they are merged. With --baseline or --fail-under, it exits as `holodeck test` would have.
    """
    from holodeck.api.merge import merge_shards
    from holodeck.api.project import Project
    from holodeck.cli.output import set_up_logging
    from holodeck.cli.run_report import Detail, print_result
    from holodeck.cli.running import EXIT_CODES, run_options

    set_up_logging({})
    chosen = run_options(given)

    def work() -> int:
        result, project = merge_shards(shards, agent_config, chosen)
        print_result(result, project, Detail())
        if chosen.has_gate:
            return EXIT_CODES[result.verdict.status]
        return exit_codes.OK if result.path else exit_codes.EXECUTION

    sys.exit(push_after(work, Project.open(agent_config)) if chosen.push else work())
