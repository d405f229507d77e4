"""Gather the secrets that a command could come across."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from holodeck.config.document import read_yaml
from holodeck.config.loader import AgentFile
from holodeck.config.schema.tools import McpTool
from holodeck.config.shared_files import shared_files_in
from holodeck.config.stored_agent import AgentForms
from holodeck.config.variables import read_env_file, user_folder
from holodeck.config.word_secrets import WordSecrets
from holodeck.errors import ConfigError
from holodeck.redaction.masker import Masker


def ambient_secrets(project: Path, arguments: Sequence[str]) -> Masker:
    """Gather the secrets that are known without the agent file, which an error in that file may quote."""
    masker = Masker()
    masker.environment(os.environ)
    masker.arguments(list(arguments))
    # A value that the environment overrides is a secret all the same.
    _read_variables(masker, [user_folder() / ".env", project / ".env"])
    return masker


def secrets_of(file: AgentFile, forms: AgentForms, arguments: Sequence[str] = ()) -> Masker:
    """Gather an agent's secrets, but for those written out in the agent file, which masking it finds."""
    masker = ambient_secrets(file.folder, arguments)
    servers = [tool for tool in file.agent.tools or () if isinstance(tool, McpTool)]
    _read_variables(masker, [file.resolve(server.env_file) for server in servers if server.env_file])
    for folder in (file.folder, user_folder()):  # Shared settings hold keys that this agent does not take up.
        with suppress(OSError):
            _read_shared_files(masker, [path for path in shared_files_in(folder) if path != file.source.file])
    masker.found.update(file.function_secrets)
    masker.data(file.prompt.text)
    masker.data(file.agent.model_dump(exclude={"test_cases"}))
    masker.found |= forms.withheld.secrets | forms.withheld.in_addresses | WordSecrets(file, forms).everywhere()
    return masker


def _read_shared_files(masker: Masker, paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(ConfigError):
            masker.data(read_yaml(path))


def _read_variables(masker: Masker, paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(ConfigError, OSError):  # Whatever needs the file says what is wrong with it.
            if path.is_file():
                masker.variables(read_env_file(path))
