"""`holodeck validate`."""

from pathlib import Path

import click

from holodeck.cli.options import agent_argument


@click.command()
@agent_argument
def validate(agent_config: Path) -> None:
    """Check an agent's files without running it.

    \b
    Example:
      holodeck validate agent.yaml

    Needs no keys and no network, and imports none of the agent's code.
    """
    from holodeck.cli.output import echo
    from holodeck.compat.unsupported_keys import blocking_problems
    from holodeck.config.checks import check_agent
    from holodeck.config.document import display_path
    from holodeck.config.loader import load_agent
    from holodeck.config.variables import is_pending
    from holodeck.remote.address import find_store
    from holodeck.reports.formatting import count, visible
    from holodeck.runner.config_notes import notes
    from holodeck.tiles.block import read_dashboard

    file = load_agent(agent_config)
    check_agent(file)
    read_dashboard(file)
    if not is_pending(file.agent.store, file.unset):
        find_store(file, file.folder)
    cases = count(len(file.agent.test_cases or ()), "case")
    prompt = ""
    if file.agent.instructions:
        prompt = f", prompt {file.prompt.version.version}"
    lines = [f"{display_path(file.source.file)} is valid: {file.agent.name}, {cases}{prompt}."]
    remarks = {
        "How the cases were read:": list(file.notes),
        "`holodeck test` needs these variables, which are not set:": [f"{n} ({at})" for n, at in file.unset.items()],
        "Tiles use these variables, which are not set:": [f"{n} ({at})" for n, at in file.unset_in_dashboard.items()],
        "`holodeck test` would stop at:": [file.source.explain(problem) for problem in blocking_problems(file.agent)][
            :20
        ],
        "`holodeck test` would note:": notes(file.agent),
    }
    for title, items in remarks.items():
        if items:
            lines.append(title)
            lines += [f"  {item}" for item in items]
    echo(map(visible, lines))
