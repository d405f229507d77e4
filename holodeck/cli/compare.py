"""`holodeck test compare`."""

from pathlib import Path

import click

from holodeck.cli import options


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
    from holodeck.analysis import comparison
    from holodeck.analysis.flakiness import flaky_cases
    from holodeck.api.run_lookup import Runs
    from holodeck.cli.output import say, say_json, set_up_logging
    from holodeck.cli.print_file import print_file
    from holodeck.reports import markdown, terminal
    from holodeck.reports.comparison import ComparisonReport

    if as_json and form not in (None, "json"):
        raise click.UsageError("Choose one of --json and --format.")
    set_up_logging({})
    runs = Runs(agent_config)
    after = runs.side(new)
    before = runs.side(base, after)
    history = {run.id: run for run in (*runs.around(after.last), *before.runs, *after.runs)}
    report = ComparisonReport(comparison.compare(before, after), flaky_cases(list(history.values())))
    if as_json or form == "json":
        say_json(report.data())
    elif form == "markdown":
        print_file(markdown.markdown_comparison(report))
    else:
        say(terminal.comparison_report(report))
