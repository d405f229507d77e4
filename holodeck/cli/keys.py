"""`holodeck keys`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from holodeck.cli import options

if TYPE_CHECKING:
    from holodeck.server.auth.keys import Keys
    from holodeck.server.auth.roles import Role

_agents_option = click.option(
    "--agent",
    "agent_configs",
    multiple=True,
    type=options.ANY_PATH,
    help="The agent files that these keys are for, if they are not in this folder. May be given several times.",
)


@click.group()
def keys() -> None:
    """Manage the dashboard's access keys. Changes apply immediately.

    \b
    Example:
      holodeck keys add ci --role viewer --json
    """


@keys.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(["viewer", "user", "admin"]),
    default="viewer",
    show_default=True,
    help="A viewer reads. A user also reviews and customizes. An admin also starts runs and shares them.",
)
@_agents_option
@options.public_url_option
@options.json_option
def add(name: str, role: "Role", agent_configs: tuple[Path, ...], public_url: str | None, as_json: bool) -> None:
    """Create a key and print it with its link. It is shown only once.

    \b
    Example:
      holodeck keys add reviewer --role user
    """
    from holodeck.cli.output import echo, echo_json

    store = _keys_of(agent_configs)
    key = store.add(name, role)
    link = f"{public_url or _team_url(store)}/?login={key}"
    if as_json:
        echo_json({"key": key, "link": link})
    else:
        echo(
            [
                f"Link: {link}",
                f"Key:  {key}",
                f"Anyone with the key or the link acts as {name.strip()}, with the {role} role.",
            ]
        )


@keys.command()
@_agents_option
@options.public_url_option
@options.json_option
def link(agent_configs: tuple[Path, ...], public_url: str | None, as_json: bool) -> None:
    """Print the team link again. Anyone who has it gets read access.

    \b
    Example:
      holodeck keys link
    """
    from holodeck.cli.output import echo, echo_json

    store = _keys_of(agent_configs)
    key = store.read().viewer_key
    team_link = f"{public_url or _team_url(store)}/?key={key}"
    if as_json:
        echo_json({"key": key, "link": team_link})
    else:
        echo(f"Team link: {team_link}")


@keys.command("list")
@_agents_option
@options.json_option
def list_keys(agent_configs: tuple[Path, ...], as_json: bool) -> None:
    """List the named keys and the share links.

    \b
    Example:
      holodeck keys list --json
    """
    from holodeck.cli.output import echo, echo_json
    from holodeck.reports import formatting, terminal

    file = _keys_of(agent_configs).read()
    shares = [share for share in file.shares if share.is_live]
    if as_json:
        people = [person.model_dump(mode="json", include={"name", "role", "created_at"}) for person in file.people]
        echo_json({"keys": people, "shares": [share.model_dump(mode="json", exclude={"key"}) for share in shares]})
        return
    rows = [[person.name, person.role, formatting.when(person.created_at), "never"] for person in file.people]
    for share in shares:
        expires = formatting.when(share.expires_at) if share.expires_at else "never"
        rows.append([share.id, f"one run of {share.agent}", formatting.when(share.created_at), expires])
    if rows:
        echo(terminal.table([["Name", "Role", "Made (UTC)", "Expires"], *rows], right=set()))
    else:
        echo("No named keys. `holodeck keys add NAME` makes one.")


@keys.command()
@click.argument("name")
@_agents_option
def revoke(name: str, agent_configs: tuple[Path, ...]) -> None:
    """Revoke a key by its name, or a share link by its id.

    \b
    Example:
      holodeck keys revoke reviewer

    Pages that are open with the key are closed, and links copied from them stop working.
    """
    from holodeck.cli.output import echo

    _keys_of(agent_configs).revoke(name)
    echo(f"Revoked {name}.")


@keys.command()
@_agents_option
def rotate(agent_configs: tuple[Path, ...]) -> None:
    """Replace the team link's key. Named keys and share links keep working.

    \b
    Example:
      holodeck keys rotate
    """
    from holodeck.cli.output import echo

    store = _keys_of(agent_configs)
    store.rotate()
    echo(
        [
            f"Team link: {_team_url(store)}/?key={store.read().viewer_key}",
            f"The old team link of {store.project} no longer works.",
        ]
    )


def _keys_of(agent_configs: tuple[Path, ...]) -> "Keys":
    """Return the keys of the dashboard that serves these agents, or those in this folder."""
    from holodeck.api.discovery import project_folder
    from holodeck.cli.output import echo
    from holodeck.config.paths import no_such_file
    from holodeck.errors import ConfigError
    from holodeck.server.auth.keys import Keys, common_folder

    for path in agent_configs:
        if not path.exists():
            raise ConfigError(no_such_file(path))
    store = Keys(common_folder([project_folder(path) for path in agent_configs or [Path()]]))
    # The keys of a folder that no dashboard serves would open nothing, and rotating them would end nothing.
    wider = [other for other in map(Keys, store.project.parents) if other.has_served(store.project)]
    if wider and not (store.is_used and store.read().team_url):
        store = wider.pop(0)
    for other in wider:
        echo(f"This agent was also served together with others. Those links use the keys of {other.project}.", err=True)
    if not (agent_configs or store.is_used or _has_agents(Path())):
        raise ConfigError("there is no agent file in this folder. Go to the agent's folder, or name it with --agent.")
    return store


def _has_agents(folder: Path) -> bool:
    """Say whether the folder has an agent file, the folders of several agents, or runs."""
    from holodeck.api.discovery import find_run_folders

    if any(folder.glob("*.y*ml")) or len(list(folder.glob("*/agent.yaml"))) > 1:
        return True
    return bool(find_run_folders(folder))


def _team_url(store: "Keys") -> str:
    """Return where the dashboard was last served, or else where it would be."""
    from holodeck.server.addresses import Listener

    return store.read().team_url or Listener(options.DEFAULT_HOST, options.DEFAULT_PORT).team_url
