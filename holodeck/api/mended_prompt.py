"""`holodeck test blame --write`: a prompt file with the new prompt's frontmatter and another text."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import yaml

from holodeck.config.document import read_text
from holodeck.config.prompt import PromptVersion, read_prompt, written_frontmatter
from holodeck.errors import ConfigError
from holodeck.runs.store import replace_file

_VERSION_LINE = re.compile(r"""^["']?version["']? *:.*$""", re.MULTILINE)


class MendedPrompt:
    """Where the mended prompt goes. Making one raises ConfigError if writing there would lose something.

    The only file that it replaces is one with the new run's prompt, whose text that run keeps.
    """

    def __init__(self, path: Path, version: PromptVersion, todays_file: str | None) -> None:
        """`version` is that of the new run's prompt."""
        self.path = path
        self._version = version
        self._sources = [path, Path(todays_file)] if todays_file else [path]
        self._check_path()

    def write(self, text: str) -> None:
        """Save the prompt under a version of its own, so that its runs are not pooled with the new prompt's."""
        self._check_path()  # It may have been edited during the search.
        head = self._frontmatter()
        content = f"{text.strip()}\n"
        if head or written_frontmatter(content) is not None:
            content = f"---\n{head}\n---\n{content}"
        try:
            replace_file(self.path.resolve(), content.encode())
        except OSError as error:
            raise ConfigError(f"{self.path} cannot be written: {error.strerror}.") from None

    def _check_path(self) -> None:
        if os.path.lexists(self.path) and not self._holds_the_new_prompt(self.path):
            raise ConfigError(f"--write would overwrite {self.path}, which is not the new prompt. Name another file.")

    def _holds_the_new_prompt(self, path: Path) -> bool:
        with suppress(ConfigError, OSError):
            return path.is_file() and read_prompt(path).version.body_hash == self._version.body_hash
        return False

    def _frontmatter(self) -> str:
        """As it was written, with its comments, if a file still has it. Otherwise as the run kept it."""
        source = next(filter(self._holds_the_new_prompt, self._sources), None)
        version = read_prompt(source).version if source else self._version
        own_version = {}
        if version.version != f"auto-{version.body_hash[:8]}":
            own_version = {"version": f"{version.version}-fixed"}
        if source:
            written = (written_frontmatter(read_text(source)) or "").strip("\n")
            renamed, count = _VERSION_LINE.subn(lambda _: _as_yaml(own_version), written, count=1)
            if count or not own_version:
                return renamed
        kept = version.model_dump(mode="json")
        known = {key: kept[key] for key in ("author", "description", "tags") if kept[key]}
        return _as_yaml(own_version | known | kept["extra"])


def _as_yaml(fields: Mapping[str, object]) -> str:
    if not fields:
        return ""
    return yaml.safe_dump(dict(fields), sort_keys=False, allow_unicode=True).strip()
