"""`holodeck schema`."""

import json

import click


@click.command()
def schema() -> None:
    """Print the JSON Schema of agent.yaml.

    \b
    Example:
      holodeck schema > .holodeck/agent.schema.json

    Editors use it to complete and check keys. `holodeck init` saves it for you. Save it again after an upgrade.
    """
    from holodeck.cli.print_file import print_file

    print_file(schema_text())


def schema_text() -> str:
    """Return the JSON Schema of agent.yaml, as the text of a file."""
    from holodeck.config.schema.editors import agent_schema
    from holodeck.tiles.block import Dashboard

    return json.dumps(agent_schema(Dashboard), indent=1) + "\n"
