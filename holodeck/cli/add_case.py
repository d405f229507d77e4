"""`holodeck test add-case`."""

from pathlib import Path
from typing import Any

import click

from holodeck.cli import options
from holodeck.cli.agent_paths import path_or_here


@click.command("add-case")
@click.argument("run")
@click.argument("case")
@click.option("--turn", type=click.IntRange(min=1), help="The turn to test.  [default: the failing one, or the last]")
@click.option(
    "--repeat", type=click.IntRange(min=1), help="Which repeat of CASE to use.  [default: the first that failed, or 1]"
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
    """Create a test case from one turn of a saved conversation.

    \b
    Example:
      holodeck test add-case run.json "late refund" --turn 2

    RUN is a run file, a run id or `latest`, and CASE is a case in that run. The earlier turns become the new case's
    history, the recorded tool results become its mocks, and all other tools are blocked. Checks and attachments are
    copied from CASE in the agent file.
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
