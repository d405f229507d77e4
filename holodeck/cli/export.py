"""`holodeck test export`."""

from pathlib import Path

import click

from holodeck.cli import options
from holodeck.cli.agent_paths import path_or_here


@click.command()
@click.argument("run", default="latest")
@options.agent_option
@options.output_options
def export(run: str, agent_config: Path, outputs: tuple[Path, ...], form: str | None) -> None:
    """Export a run as HTML, CSV, JUnit, Markdown, JSON or Parquet.

    \b
    Example:
      holodeck test export latest --output run.html --output run.csv

    RUN [default: latest] is a run file, `latest`, `previous`, or a prompt version, which means its last run. Without
    --output, the report is printed.
    """
    from holodeck.api.exporting import export_run, render_run
    from holodeck.cli.output import echo, set_up_logging
    from holodeck.cli.print_file import print_file

    set_up_logging({})
    agent = path_or_here(agent_config)
    if outputs:
        options.check_format(outputs, form)
        export_run(run, agent, outputs, form, on_written=lambda output: echo(f"Wrote {output}"))
    else:
        print_file(render_run(run, agent, form or "json"))
