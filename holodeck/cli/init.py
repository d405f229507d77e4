"""`holodeck init`."""

import json
import sys
from pathlib import Path
from string import Template

import click

from holodeck.errors import ConfigError
from holodeck.examples import EXAMPLES

PROVIDERS = ("openai", "azure_openai", "ollama", "openai_compatible", "local")


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--provider", type=click.Choice(PROVIDERS), help="Where the model runs. [default: ask, or else local]")
@click.option("--name", help="The agent's name. [default: the folder's]")
def init(folder: Path, provider: str | None, name: str | None) -> None:
    """Write a starter agent into FOLDER [default: here].

    \b
    Example:
      holodeck init support-bot --provider openai
    """
    starter = EXAMPLES / "starter"
    if taken := [str(folder / file) for file in ("agent.yaml", "prompt.md") if (folder / file).exists()]:
        raise ConfigError(f"{taken[0]} already exists, so nothing was written. Name another folder.")
    if provider is None:
        is_asked = sys.stdin.isatty() and sys.stdout.isatty()
        provider = click.prompt("Provider", type=click.Choice(PROVIDERS), default="local") if is_asked else "local"

    def read(file: str) -> str:
        return (starter / file).read_text(encoding="utf-8")

    quoted_name = json.dumps((name or "").strip() or folder.resolve().name or "my-agent", ensure_ascii=False)
    model = read(f"models/{provider}.yaml").rstrip()
    files = {"agent.yaml": Template(read("agent.yaml")).safe_substitute(name=quoted_name, model=model)}
    files["prompt.md"] = read("prompt.md")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file, content in files.items():
            (folder / file).write_text(content, encoding="utf-8")
        _ignore_env_file(folder / ".gitignore")
    except OSError as error:
        raise ConfigError(f"cannot write in {folder}: {error.strerror}.") from None

    agent = "" if folder == Path() else f" {folder / 'agent.yaml'}"
    click.echo(f"Wrote {folder / 'agent.yaml'} and {folder / 'prompt.md'}, for provider {provider}. Next:")
    click.echo(
        f"  1. {model.splitlines()[0].removeprefix('# ')}\n  2. holodeck test{agent}\n  3. holodeck test view{agent}"
    )


def _ignore_env_file(gitignore: Path) -> None:
    """The starter tells the user to put a key in .env."""
    lines = gitignore.read_bytes().splitlines() if gitignore.exists() else []
    if b".env" not in lines:
        with gitignore.open("ab") as file:
            file.write(b"\n.env\n" if lines else b".env\n")
