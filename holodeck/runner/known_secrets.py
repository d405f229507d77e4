"""Gather the secrets that a command could come across."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from holodeck.config.document import read_yaml
from holodeck.config.loader import AgentFile
from holodeck.config.schema.tools import McpTool
from holodeck.config.variables import read_env_file, user_folder
from holodeck.errors import ConfigError
from holodeck.runs.secrets import Masker


def secrets_at_hand(project: Path, arguments: Sequence[str]) -> Masker:
    """Those that are known without the agent file, which an error in that file may quote."""
    masker = Masker()
    masker.variables(os.environ)
    masker.arguments(list(arguments))
    # A value that the environment overrides is a secret all the same.
    _read_variables(masker, [user_folder() / ".env", project / ".env"])
    return masker


def secrets_of(file: AgentFile, arguments: Sequence[str]) -> Masker:
    """All but those in the agent itself, which masking it finds."""
    masker = secrets_at_hand(file.folder, arguments)
    servers = [tool for tool in file.agent.tools or () if isinstance(tool, McpTool)]
    _read_variables(masker, [file.resolve(server.env_file) for server in servers if server.env_file])
    for folder in (file.folder, user_folder()):  # Shared settings hold keys that this agent does not take up.
        for path in (folder / "config.yml", folder / "config.yaml"):
            with suppress(ConfigError, OSError):
                masker.data(read_yaml(path) if path.is_file() and path != file.source.file else None)
    masker.data(file.prompt.text)
    return masker


def _read_variables(masker: Masker, paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(ConfigError, OSError):  # Whatever needs the file says what is wrong with it.
            if path.is_file():
                masker.variables(read_env_file(path))
