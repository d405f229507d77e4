"""`holodeck test add-case`."""

from pathlib import Path
from typing import Any

import click

from holodeck.cli import options
from holodeck.cli.agent_paths import path_or_here


@click.command("add-case", short_help="Make a test case of one turn of a saved conversation.")
@click.argument("run")
@click.argument("case")
@click.option(
    "--turn", type=click.IntRange(min=1), help="The turn to ask again.  [default: the failing one, or the last]"
)
@click.option(
    "--repeat", type=click.IntRange(min=1), help="The case's attempt.  [default: the first that failed, or 1]"
)
@click.option("--name", help="The new case's name.  [default: CASE and the turn]")
@click.option(
    "--to",
    "path",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The YAML, JSON or JSON Lines file to add it to, or - to print it.  [default: the agent's cases]",
)
@click.option("--no-mocks", is_flag=True, help="Leave out the mocks, so that the real tools run.")
@options.agent_option
def add_case(agent_config: Path, path: Path | None, no_mocks: bool, **choice: Any) -> None:
    """Add a case that asks one turn of CASE in RUN again.

    The turns before it become the case's history, the recorded tool results become its mocks, and all other tools
    are blocked. Checks and attachments are copied from CASE in the agent file. RUN is a run's file, its id or
    `latest`. The rest of the case file is not changed.

    \b
    Example:
      holodeck test add-case run.json "late refund" --turn 2
    """
    from holodeck.api.adding_cases import CaseAdder, CaseChoice
    from holodeck.cli.output import echo, set_up_logging
    from holodeck.cli.print_file import print_file
    from holodeck.config.document import display_path
    from holodeck.reports.formatting import visible

    set_up_logging({})
    adder = CaseAdder(path_or_here(agent_config), CaseChoice(with_mocks=not no_mocks, **choice))
    draft = adder.draft
    if path == Path("-"):
        print_file(adder.as_yaml())
    else:
        added_to = display_path(adder.add(path))
        source = f"turn {draft.turn} of repeat {adder.result.repeat}"
        echo(visible(f"Added the case {draft.case['name']!r} to {added_to}. It asks {source} again."))
    echo(draft.notes, err=True)
