"""`holodeck init`."""

import json
import os
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

import click

from holodeck.cli.schema import schema_text
from holodeck.errors import ConfigError
from holodeck.examples import example_files, write_missing
from holodeck.examples.model_names import STARTER_MODELS

if TYPE_CHECKING:
    from holodeck.discovery.candidates import Candidate

PROVIDERS = tuple(STARTER_MODELS)
"""Those of `ProviderName`, which `--help` must not wait to import."""
EXAMPLES = ("rag", "pydantic-ai", "langgraph", "openai-agents", "gallery")
SCHEMA_FILE = ".holodeck/agent.schema.json"
"""In a hidden folder, so that a search tool with `source: .` leaves it out."""


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--agent", metavar="FILE:NAME", help="The function, class or framework agent of yours to test.")
@click.option("--provider", type=click.Choice(PROVIDERS), help="Write a starter agent that uses this provider.")
@click.option("--name", help="The agent's name. [default: the folder's]")
@click.option("--example", type=click.Choice(EXAMPLES), help="Copy a complete example instead of the starter.")
@click.option("--ci", type=click.Choice(["github", "gitlab"]), help="Also write a workflow that gates pull requests.")
def init(
    folder: Path, agent: str | None, provider: str | None, name: str | None, example: str | None, ci: str | None
) -> None:
    """Set up tests for your agent, or create a starter agent.

    \b
    Examples:
      holodeck init support-bot --provider openai
      holodeck init --ci github

    Reads the Python source in FOLDER [default: the current folder], without running it, to find a function or class
    that answers a message, a pydantic-ai agent, a LangGraph graph, an OpenAI Agents SDK agent or a FastAPI route. If
    there is none, it asks for a provider [default: local] and writes a starter agent. No file is overwritten.

    With --ci, a FOLDER that already has an agent.yaml gets only the workflow.
    """
    if example and (provider or name):
        raise click.UsageError("An example brings its own name and provider. Edit them in its agent.yaml.")
    if agent and (provider or example):
        raise click.UsageError(
            "--agent tests your agent, while --provider and --example write a new one. Give only one."
        )
    if ci and not (agent or provider or name or example) and (folder / "agent.yaml").is_file():
        _write_workflow(*_workflow(ci, folder, _read_agent(folder / "agent.yaml")))
        return
    _refuse_to_overwrite(folder, ["agent.yaml"])
    run, view = (f"holodeck {command}{_agent_argument(folder)}" for command in ("test", "test view"))
    name = _as_yaml((name or "").strip() or folder.resolve().name)
    if example:
        files = example_files(example)
        steps = ["Read agent.yaml; its first lines say how to run it.", run, view]
    elif not provider and (existing := _for_existing_agent(folder, agent, name)):
        files, steps = existing
        steps += [
            f"Run `{run}`. It calls your agent, with its real tools, and fails on a placeholder case.",
            "In agent.yaml, replace that case with real questions and what their answers must contain.",
            f"Run `{run}` again, and then `{view}`.",
        ]
    else:
        files, first_step = _starter(provider or _ask_for_provider(), name)
        steps = [first_step, run, view]
    _refuse_to_overwrite(folder, files)
    workflow = _workflow(ci, folder, files["agent.yaml"]) if ci else None
    files["agent.yaml"] = f"# yaml-language-server: $schema={SCHEMA_FILE}\n{files['agent.yaml']}"
    write_missing(files | {SCHEMA_FILE: schema_text()}, folder)
    _ignore_env_file(folder / ".gitignore")
    click.echo(f"Wrote {', '.join(str(folder / file) for file in files)}, and a schema for your editor. Next:")
    _echo_steps(steps)
    if workflow:
        _write_workflow(*workflow)


def _agent_argument(folder: Path) -> str:
    return "" if folder == Path() else " " + shlex.quote(str(folder / "agent.yaml"))


def _refuse_to_overwrite(folder: Path, files: Iterable[str]) -> None:
    for file in files:
        if os.path.lexists(folder / file):
            raise ConfigError(f"{folder / file} already exists, so nothing was written. Name another folder.")


def _echo_steps(steps: list[str]) -> None:
    for number, step in enumerate(steps, 1):
        click.echo(f"  {number}. {step}")


def _for_existing_agent(folder: Path, reference: str | None, name: str) -> tuple[dict[str, str], list[str]] | None:
    from holodeck.discovery.candidates import find_agents, named_agent
    from holodeck.discovery.scaffold import scaffold
    from holodeck.discovery.sources import read_project

    if reference:
        chosen, project = named_agent(reference, folder)
    else:
        project = read_project(folder.resolve())
        found = find_agents(project)
        if not found:
            click.echo(
                f"Found no agent in {folder.resolve().name}, so this is a starter that tests none of your code. "
                "To test your own, delete it and run `holodeck init --agent FILE:NAME`."
            )
            return None
        chosen = _choose(found)
    click.echo(f"Found {_described(chosen)}.")
    return scaffold(chosen, project, folder.resolve(), name)


def _described(candidate: "Candidate") -> str:
    from holodeck.reports.formatting import visible

    return visible(f"{os.path.relpath(candidate.source.path)}:{candidate.name} ({candidate.kind})")


def _choose(found: list["Candidate"]) -> "Candidate":
    if len(found) == 1:
        return found[0]
    listed = [_described(candidate) for candidate in found]
    if not _can_ask():
        lines = "".join(f"\n  --agent {line}" for line in listed)
        raise ConfigError(f"found {len(found)} agents, so nothing was written. Run it again with one of these:{lines}")
    _echo_steps(listed)
    return found[int(click.prompt("Which agent do you want to test", type=click.IntRange(1, len(found)))) - 1]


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
    _echo_steps(steps)


def _can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _ask_for_provider() -> str:
    if _can_ask():
        return str(click.prompt("Provider", type=click.Choice(PROVIDERS), default="local"))
    return "local"


def _as_yaml(name: str) -> str:
    from holodeck.reports.formatting import visible

    return json.dumps(visible(name) or "agent", ensure_ascii=False)


def _starter(provider: str, name: str) -> tuple[dict[str, str], str]:
    """The files, and the comment that opens the model's block."""
    parts = example_files("starter")
    model = parts[f"models/{provider}.yaml"].rstrip().replace("$model_name", STARTER_MODELS[provider])
    agent = Template(parts["agent.yaml"]).safe_substitute(name=name, model=model)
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
