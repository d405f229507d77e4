"""`holodeck test export`."""

from pathlib import Path

import click

from holodeck.cli import options
from holodeck.errors import ConfigError


@click.command(short_help="Write a saved run as HTML, CSV, JUnit, Markdown or JSON.")
@click.argument("run", default="latest")
@options.agent_option
@options.output_options
def export(run: str, agent_config: Path, outputs: tuple[Path, ...], form: str | None) -> None:
    """Write the reports of RUN [default: latest]: a run file, `latest`, `previous` or a prompt version's last run.

    Without --output, the report is printed.

    \b
    Example:
      holodeck test export latest --output run.html --output run.csv
    """
    from holodeck.api.run_lookup import Runs, opened
    from holodeck.cli.ending import Ending
    from holodeck.cli.output import say, set_up_logging
    from holodeck.cli.print_file import print_file
    from holodeck.reports.files import render, write_report

    if outputs:
        options.check_format(outputs, form)
    set_up_logging({})
    runs = Runs(agent_config)
    path = runs.path(runs.one(run))
    Ending(outputs).refuse_to_overwrite([path.resolve(), agent_config.resolve()])
    saved = opened(path)
    if not outputs:
        print_file(render(saved, form or "json", path))
    for output in outputs:
        try:
            write_report(saved, output, form, path)
        except OSError as error:
            raise ConfigError(f"could not write {output}: {error.strerror}.") from None
        say(f"Wrote {output}")
