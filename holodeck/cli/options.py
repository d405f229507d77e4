"""Arguments and options that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

agent_argument = click.argument("agent_config", default="agent.yaml", type=click.Path(path_type=Path, readable=False))
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")


def server_options(command: Command) -> Command:
    for option in (
        click.option("--no-browser", is_flag=True, help="Do not open the browser."),
        click.option("--host", default="0.0.0.0", show_default=True, help="Address to listen on."),
        click.option(
            "--port", default=8501, show_default=True, type=click.IntRange(1, 65535), help="Port to listen on."
        ),
    ):
        command = option(command)
    return command
