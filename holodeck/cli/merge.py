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
    from holodeck.cli.ending import Ending
    from holodeck.cli.output import set_up_logging
    from holodeck.cli.sides import Runs, opened
    from holodeck.errors import ConfigError
    from holodeck.runs import shards as joining
    from holodeck.runs.files import files_folder

    options.check_format(outputs, form)
    set_up_logging({})
    runs, recorded_in = {}, []
    for given in shards:
        for path in [given] if given.is_file() else sorted(given.rglob("*.json")):
            if path.parent.suffix == ".files":
                continue
            run = opened(path)
            recorded_in.append(files_folder(path))
            if given.is_file() or run.metadata.shard:  # A results folder holds whole runs too.
                # Two machines may finish in the same millisecond.
                runs[f"{path.stem} ({path})" if path.stem in runs else path.stem] = run
    if not runs:
        raise ConfigError("there is no shard in those folders. Make shards with `holodeck test --shard 1/4`.")
    merged = joining.merge(runs)
    side = Runs(agent_config).side("latest" if baseline == "previous" else baseline) if baseline else None
    ending = Ending(outputs, form, side, fail_under)
    ending.refuse_to_overwrite([path.resolve() for path in (*shards, agent_config)])
    project = (agent_config if agent_config.is_dir() else agent_config.parent).absolute()
    code = ending.report(merged, kept := ending.save(merged, project, recorded_in), project)
    sys.exit(code if side or fail_under is not None else exits.OK if kept.path else exits.EXECUTION)
