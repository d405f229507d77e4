"""`holodeck test compare`."""

from pathlib import Path

import click
from click.core import ParameterSource

from holodeck.cli import options
from holodeck.cli.agent_paths import path_or_here


@click.command()
@click.argument("base", default="previous")
@click.argument("new", default="latest")
@options.agent_option
@options.json_option
@click.option(
    "--format", "form", type=click.Choice(["text", "markdown", "json"]), help="Use markdown for a pull request."
)
@options.public_url_option
def compare(base: str, new: str, agent_config: Path, as_json: bool, form: str | None, public_url: str | None) -> None:
    """Compare two runs: is the change real, and which cases changed?

    \b
    Examples:
      holodeck test compare v2 v3
      holodeck test compare branch:main latest --format markdown

    BASE [default: previous] and NEW [default: latest] are each a run file, `latest`, `previous`, a prompt version or
    `branch:NAME`. The runs of a prompt version are pooled by case. A branch as BASE means its last full run at or
    before the commit where NEW forked from it.

    With --public-url, the Markdown links into the dashboard.
    """
    from holodeck.api.compared_runs import open_comparison
    from holodeck.cli.output import echo, echo_json, set_up_logging
    from holodeck.cli.print_file import print_file
    from holodeck.reports import terminal

    if as_json and form not in (None, "json"):
        raise click.UsageError("Use either --json or --format, not both.")
    set_up_logging({})
    if form == "markdown":
        from holodeck.api.pull_request import compare_as_markdown

        print_file(compare_as_markdown(base, new, path_or_here(agent_config), public_url))
        return
    if public_url and click.get_current_context().get_parameter_source("public_url") == ParameterSource.COMMANDLINE:
        raise click.UsageError("--public-url applies only to --format markdown.")
    _, report = open_comparison(base, new, path_or_here(agent_config))
    if as_json or form == "json":
        echo_json(report.data())
    else:
        echo(terminal.comparison_report(report))
