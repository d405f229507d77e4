"""`holodeck init`."""

import json
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from string import Template

import click

from holodeck.cli.schema import schema_text
from holodeck.errors import ConfigError
from holodeck.examples import example_files, write_missing
from holodeck.examples.model_names import STARTER_MODELS

PROVIDERS = tuple(STARTER_MODELS)
"""Those of `ProviderName`, which `--help` must not wait to import."""
EXAMPLES = ("rag", "pydantic-ai", "langgraph", "openai-agents", "gallery")
SCHEMA_FILE = ".holodeck/agent.schema.json"
"""In a hidden folder, so that a search tool with `source: .` leaves it out."""


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--provider", type=click.Choice(PROVIDERS), help="Where the model runs. [default: ask, or else local]")
@click.option("--name", help="The agent's name. [default: the folder's]")
@click.option("--example", type=click.Choice(EXAMPLES), help="Copy a whole example, not the starter.")
@click.option("--ci", type=click.Choice(["github", "gitlab"]), help="Also write a workflow that gates pull requests.")
def init(folder: Path, provider: str | None, name: str | None, example: str | None, ci: str | None) -> None:
    """Write a starter agent into FOLDER [default: here].

    With --ci, a FOLDER that already has an agent.yaml gets only the workflow.

    \b
    Examples:
      holodeck init support-bot --provider openai
      holodeck init --ci github
    """
    if example and (provider or name):
        raise click.UsageError("An example brings its own name and provider. Edit them in its agent.yaml.")
    if ci and not (provider or name or example) and (folder / "agent.yaml").is_file():
        _write_workflow(*_workflow(ci, folder, _read_agent(folder / "agent.yaml")))
        return
    if example:
        files = example_files(example)
        first_step = "Read agent.yaml; its first lines say how to run it."
    else:
        files, first_step = _starter(provider or _ask_for_provider(), (name or "").strip() or folder.resolve().name)
    taken = [folder / file for file in files if (folder / file).exists()]
    if taken:
        raise ConfigError(f"{taken[0]} already exists, so nothing was written. Name another folder.")
    workflow = _workflow(ci, folder, files["agent.yaml"]) if ci else None
    files["agent.yaml"] = f"# yaml-language-server: $schema={SCHEMA_FILE}\n{files['agent.yaml']}"
    write_missing(files | {SCHEMA_FILE: schema_text()}, folder)
    _ignore_env_file(folder / ".gitignore")
    agent = ""
    if folder != Path():
        agent = " " + shlex.quote(str(folder / "agent.yaml"))
    click.echo(f"Wrote {', '.join(str(folder / file) for file in files)}, and a schema for your editor. Next:")
    click.echo(f"  1. {first_step}\n  2. holodeck test{agent}\n  3. holodeck test view{agent}")
    if workflow:
        _write_workflow(*workflow)


def _read_agent(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}.") from None


def _workflow(system: str, folder: Path, agent_text: str) -> tuple[Path, dict[str, str], list[str]]:
    from holodeck.cli.ci_setup import ci_files

    return ci_files(system, folder, agent_text)


def _write_workflow(root: Path, files: dict[str, str], steps: list[str]) -> None:
    from holodeck.config.document import display_path

    write_missing(files, root)
    click.echo(f"Wrote {' and '.join(display_path(root / file) for file in files)}. To set up CI:")
    for number, step in enumerate(steps, 1):
        click.echo(f"  {number}. {step}")


def _ask_for_provider() -> str:
    if sys.stdin.isatty() and sys.stdout.isatty():
        return str(click.prompt("Provider", type=click.Choice(PROVIDERS), default="local"))
    return "local"


def _starter(provider: str, name: str) -> tuple[dict[str, str], str]:
    """The files, and the comment that opens the model's block."""
    from holodeck.reports.formatting import visible

    parts = example_files("starter")
    model = parts[f"models/{provider}.yaml"].rstrip().replace("$model_name", STARTER_MODELS[provider])
    agent = Template(parts["agent.yaml"]).safe_substitute(
        name=json.dumps(visible(name) or "agent", ensure_ascii=False), model=model
    )
    return {"agent.yaml": agent, "prompt.md": parts["prompt.md"]}, model.splitlines()[0].removeprefix("# ")


def _ignore_env_file(gitignore: Path) -> None:
    """The starter tells the user to put a key in .env."""
    with suppress(OSError), gitignore.open("a+b") as file:
        file.seek(0)
        lines = file.read().splitlines()
        if b".env" in lines:
            return
        if lines:
            file.write(b"\n")
        file.write(b".env\n")
