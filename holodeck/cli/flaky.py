"""`holodeck test flaky`."""

from dataclasses import asdict
from pathlib import Path

import click

from holodeck.cli import options
from holodeck.cli.agent_paths import path_or_here


@click.command(short_help="List the cases that go both ways under one setup.")
@options.agent_argument
@options.json_option
def flaky(agent_config: Path, as_json: bool) -> None:
    """List the cases that both passed and failed while neither they nor the agent changed.

    Also gives pass^k for the latest configuration: the chance that a case passes k times in a row.

    \b
    Example:
      holodeck test --repeat 5 && holodeck test flaky
    """
    from holodeck.analysis.flakiness import flaky_cases, pass_k_of_latest
    from holodeck.api.project import Project
    from holodeck.cli.output import echo, echo_json, set_up_logging
    from holodeck.reports import formatting, terminal

    set_up_logging({})
    runs = Project.open(path_or_here(agent_config)).history().runs
    found = list(flaky_cases(runs).values())
    pass_k = pass_k_of_latest(runs)
    if as_json:
        echo_json({"flaky": [asdict(each) for each in found], "pass_k": pass_k})
        return
    rows = [
        [f"  {formatting.one_line(each.case, 80)}", f"{each.passed:,} of {each.attempts:,} passed"] for each in found
    ]
    if rows:
        echo([f"{formatting.count(len(rows), 'flaky case')}:", *terminal.table(rows, right={1})])
    elif len(pass_k) > 1:
        echo("No case is flaky.")
    else:
        echo("No flaky case is known, but most have been tried only once. Run `holodeck test --repeat 5`.")
    if pass_k:
        shown = [
            f"pass^{k} {formatting.percent(rate)}" for k, rate in pass_k.items() if k in (1, 2, 3, 5, 10, len(pass_k))
        ]
        echo(f"Latest configuration: {', '.join(shown)}")
