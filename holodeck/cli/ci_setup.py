"""`holodeck init --ci`: a workflow for GitHub Actions or GitLab CI, fitted to an agent and its repository."""

import json
import re
from pathlib import Path

from holodeck.config.variables import names_in
from holodeck.errors import ConfigError
from holodeck.examples import example_files
from holodeck.runner.checkout import default_branch, repository_root

_PLACES = {"github": ".github/workflows/holodeck.yml", "gitlab": ".gitlab/holodeck.yml"}
_GITLAB_ROOT = ".gitlab-ci.yml"
_INCLUDE = f"include:\n  - local: {_PLACES['gitlab']}\n"
_PROVIDER = re.compile(r"\bprovider:\s*[\"']?(\w+)")
_WITH_A_KEY = {"openai", "azure_openai", "anthropic", "gemini"}
_USUAL_KEY = "OPENAI_API_KEY"
_ALREADY_SET = ("HOLODECK_STORE", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "GITHUB_", "CI_")
"""By the workflow, or by CI itself."""


def ci_files(system: str, folder: Path, agent_text: str) -> tuple[Path, dict[str, str], list[str]]:
    """Return the repository's folder, the files to write there, and what to do next. Raises ConfigError."""
    folder = folder.resolve()
    nearest = next(place for place in (folder, *folder.parents) if place.is_dir())
    root = repository_root(nearest) or folder
    place = _PLACES[system]
    if (root / place).exists():
        raise ConfigError(f"{root / place} already exists, so nothing was written. Edit it, or move it away first.")
    settings = re.sub(r"(?m)(^|\s)#.*", "", agent_text)
    providers = set(_PROVIDER.findall(settings))
    secrets = _secrets(settings, providers)
    branch = default_branch(nearest) or "main"
    agent = (folder / "agent.yaml").relative_to(root).as_posix()

    workflow = example_files("ci")[f"{system}.yml"]
    workflow = workflow.replace('"agent.yaml"', json.dumps(agent)).replace('["main"]', json.dumps([branch]))
    if "local" in providers:
        workflow = workflow.replace("[cloud]", "[cloud,local]")
    files = {place: _with_secrets(workflow, system, secrets)}
    steps = [f"Add the variables and secrets that the first lines of {place} name."]
    if system == "gitlab" and (root / _GITLAB_ROOT).exists():
        steps.append(f"In {_GITLAB_ROOT}, add `- local: {place}` under `include`.")
    elif system == "gitlab":
        files[_GITLAB_ROOT] = _INCLUDE
    steps.append(f"Run `holodeck test --push` once on {branch}, so that the first change has a baseline.")
    return root, files, steps


def _secrets(settings: str, providers: set[str]) -> list[str]:
    """An agent that names no provider has its own code, whose key is a guess."""
    keys = [f"{provider.upper()}_API_KEY" for provider in sorted(providers & _WITH_A_KEY)]
    if not providers:
        keys.append(_USUAL_KEY)
    return [name for name in dict.fromkeys([*keys, *names_in(settings)]) if not name.startswith(_ALREADY_SET)]


def _with_secrets(workflow: str, system: str, secrets: list[str]) -> str:
    if system == "gitlab":
        return workflow.replace(_USUAL_KEY, ", ".join(secrets) or "it needs none.")
    line = f"      {_USUAL_KEY}: ${{{{ secrets.{_USUAL_KEY} }}}}\n"
    lines = "".join(line.replace(_USUAL_KEY, name) for name in secrets)
    return workflow.replace(line, lines) if lines else workflow.replace(f"      # For the agent.\n{line}", "")
