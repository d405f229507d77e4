"""`holodeck test push` and `holodeck test pull`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from holodeck.cli import exit_codes
from holodeck.cli.agent_paths import path_or_here
from holodeck.cli.options import agent_argument
from holodeck.cli.signals import was_interrupted
from holodeck.errors import StoreError

if TYPE_CHECKING:
    from holodeck.api.project import Project
    from holodeck.remote.team_store import Transfer

_name_option = click.option("--name", help="The agent's name, if it has no agent file.")


@click.command()
@agent_argument
@_name_option
def push(agent_config: Path, name: str | None) -> None:
    """Upload new runs and reviews to the team's store.

    \b
    Example:
      holodeck test push agent.yaml

    Recorded files and blame results are included. Set the store with `store` in the agent file, or with
    HOLODECK_STORE. Nothing in it is overwritten or deleted.

    Exit codes: 2 bad configuration, 3 something could not be pushed.
    """
    from holodeck.api.transfers import push_project

    _report(push_project(_open(agent_config, name)), "Pushed", "to")


@click.command()
@agent_argument
@_name_option
def pull(agent_config: Path, name: str | None) -> None:
    """Download new runs and reviews from the team's store.

    \b
    Example:
      holodeck test pull agent.yaml

    Recorded files and blame results are included. Set the store with `store` in the agent file, or with
    HOLODECK_STORE.

    Exit codes: 2 bad configuration, 3 something could not be pulled.
    """
    from holodeck.api.transfers import pull_project

    _report(pull_project(_open(agent_config, name)), "Pulled", "from")


def push_after(work: Callable[[], int], project: Project) -> int:
    """Do a command's work and then push, and return the exit code. The work's own failure outranks the push's."""
    from holodeck.api.transfers import push_project, required_store
    from holodeck.cli.output import echo_error

    address = required_store(project)
    code = work()
    if was_interrupted():
        return code
    try:
        _report(push_project(project, address), "Pushed", "to")
    except StoreError as error:
        echo_error(error)
        return code or exit_codes.EXECUTION
    return code


def _open(agent_config: Path, name: str | None) -> Project:
    from holodeck.api.transfers import open_for_transfer
    from holodeck.cli.output import set_up_logging

    project = open_for_transfer(path_or_here(agent_config), name)
    set_up_logging(project.variables)
    return project


def _report(transfer: Transfer, verb: str, direction: str) -> None:
    from holodeck.api.transfers import require_whole
    from holodeck.cli.output import echo
    from holodeck.reports import formatting

    counts = {"run": len(transfer.runs), "review": transfer.reviews, "blame result": transfer.blame_results}
    copied = [formatting.count(number, noun) for noun, number in counts.items() if number]
    if copied:
        echo(f"{verb} {', '.join(copied)} {direction} {transfer.store}.")
    elif transfer.is_store_empty:
        echo(f"{transfer.store} has no runs of this agent. Check the address, or push one first.")
    elif not transfer.problems:
        echo(f"Nothing new to {verb.lower().removesuffix('ed')} {direction} {transfer.store}.")
    require_whole(transfer)
