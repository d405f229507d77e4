"""`holodeck test compare`."""

from pathlib import Path

import click

from holodeck.cli import options
from holodeck.cli.agent_paths import path_or_here


@click.command(short_help="Say whether a change is real, and which cases moved.")
@click.argument("base", default="previous")
@click.argument("new", default="latest")
@options.agent_option
@options.json_option
@click.option(
    "--format", "form", type=click.Choice(["text", "markdown", "json"]), help="markdown suits a pull request."
)
def compare(base: str, new: str, agent_config: Path, as_json: bool, form: str | None) -> None:
    """Compare BASE [default: previous] with NEW [default: latest].

    Each is a run file, `latest`, `previous`, or a prompt version, whose runs are pooled by case.

    \b
    Example:
      holodeck test compare v2 v3 --format markdown
    """
    from holodeck.api.project import compare_runs
    from holodeck.cli.output import echo, echo_json, set_up_logging
    from holodeck.cli.print_file import print_file
    from holodeck.reports import markdown, terminal

    if as_json and form not in (None, "json"):
        raise click.UsageError("Choose one of --json and --format.")
    set_up_logging({})
    report = compare_runs(base, new, path_or_here(agent_config))
    if as_json or form == "json":
        echo_json(report.data())
    elif form == "markdown":
        print_file(markdown.markdown_comparison(report))
    else:
        echo(terminal.comparison_report(report))
