"""`holodeck test flaky`."""

from pathlib import Path

import click

from holodeck.cli import options
from holodeck.cli.agent_paths import path_or_here


@click.command()
@options.agent_argument
@options.json_option
def flaky(agent_config: Path, as_json: bool) -> None:
    """List the flaky cases.

    \b
    Example:
      holodeck test --repeat 5 && holodeck test flaky

    A case is flaky if it both passed and failed while neither it nor the agent changed. A case whose result changed
    once and then stayed the same is listed separately, as a lasting change.

    Also prints pass^k for the latest configuration: the chance that a case passes k times in a row.
    """
    from holodeck.analysis.flakiness import pass_k_of_latest, stability
    from holodeck.api.checked_out import own_runs
    from holodeck.api.project import Project
    from holodeck.cli.output import echo, echo_json, set_up_logging
    from holodeck.reports import formatting, terminal
    from holodeck.reports.stability import flaky_data, lasting_data, lasting_words

    set_up_logging({})
    project = Project.open(path_or_here(agent_config))
    runs = own_runs(project.folder, project.history().runs)
    found = stability(runs)
    pass_k = pass_k_of_latest(runs)
    if as_json:
        flaky_cases = [flaky_data(each) for each in found.flaky.values()]
        lasting = [lasting_data(each) for each in found.lasting]
        recent = [lasting_data(each) for each in found.recent]
        echo_json({"flaky": flaky_cases, "lasting_changes": lasting, "recent_changes": recent, "pass_k": pass_k})
        return
    rows = [
        [f"  {formatting.one_line(each.case, 80)}", f"{each.passed:,} of {each.attempts:,} passed"]
        for each in found.flaky.values()
    ]
    if rows:
        echo([f"{formatting.count(len(rows), 'flaky case')}:", *terminal.table(rows, right={1})])
    elif len(pass_k) > 1:
        echo("No case is flaky.")
    else:
        echo("No flaky case is known, but most have been tried only once. Run `holodeck test --repeat 5`.")
    for noun, streaks in (("lasting change", found.lasting), ("recent change", found.recent)):
        if streaks:
            echo(f"{formatting.count(len(streaks), noun)}, with no change of setup:")
        for change in streaks:
            echo(f"  {formatting.one_line(change.case, 80)}: {formatting.one_line(lasting_words(change), 300)}")
    if pass_k:
        shown = [
            f"pass^{k} {formatting.percent(rate)}" for k, rate in pass_k.items() if k in (1, 2, 3, 5, 10, len(pass_k))
        ]
        echo(f"Latest configuration: {', '.join(shown)}")
