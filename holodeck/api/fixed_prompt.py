"""`holodeck test blame --write`: a prompt file with the new prompt's frontmatter and another text."""

import os
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import yaml

from holodeck.analysis.differences import text_diff
from holodeck.config.document import read_text
from holodeck.config.loader import AgentFile
from holodeck.config.prompt import PromptVersion, read_prompt, written_frontmatter
from holodeck.config.variables import Filled, names_in
from holodeck.errors import ConfigError
from holodeck.reports.blame import Repair
from holodeck.runs.store import replace_file

_VERSION_LINE = re.compile(r"""^["']?version["']? *:.*?(?P<comment>[ \t]+#[^"'\n]*|)$""", re.MULTILINE)


class FixedPrompt:
    """Where the fixed prompt goes. Making one raises ConfigError if writing there would fail or lose something.

    The only file that it replaces is one with the new run's prompt, whose text that run keeps.
    """

    def __init__(self, path: Path, version: PromptVersion, today: AgentFile) -> None:
        """`version` is that of the new run's prompt."""
        self.path = path
        self._version = version
        todays_file = today.prompt.version.file_path
        self._sources = [path, Path(todays_file)] if todays_file else [path]
        inline = today.source.find(("instructions", "inline")).value
        self._variables = list(dict.fromkeys(names_in(inline.written))) if isinstance(inline, Filled) else []
        self._check_path()
        self._check_folder()

    def write(self, text: str, new_text: str) -> Repair:
        """Save the fixed text under a version of its own, so that its runs are not pooled with the new prompt's."""
        if not text.strip():
            return Repair(self.path, "empty")
        try:
            self._check_path()  # It may have been edited during the search.
            replace_file(self.path.resolve(), self._content(text))
        except ConfigError as error:
            return Repair(self.path, "not writable", problem=str(error))
        except OSError as error:
            return Repair(self.path, "not writable", problem=self._cannot_write(error))
        return Repair(self.path, "written", diff=text_diff(new_text, text), variables=self._variables)

    def _content(self, text: str) -> bytes:
        source = next(filter(self._holds_the_new_prompt, self._sources), None)
        head = self._frontmatter(source)
        content = f"{text.strip()}\n"
        if head or written_frontmatter(content) is not None:
            content = f"---\n{head}\n---\n{content}"
        if source and b"\r\n" in source.read_bytes():
            content = content.replace("\n", "\r\n")
        return content.encode()

    def _check_folder(self) -> None:
        folder = next(filter(os.path.lexists, self.path.resolve().parents))
        try:
            with tempfile.NamedTemporaryFile(dir=folder, prefix="."):
                pass
        except OSError as error:
            raise ConfigError(self._cannot_write(error)) from None

    def _cannot_write(self, error: OSError) -> str:
        return f"{self.path} cannot be written: {error.strerror}."

    def _check_path(self) -> None:
        if os.path.lexists(self.path) and not self._holds_the_new_prompt(self.path):
            raise ConfigError(f"--write would overwrite {self.path}, which is not the new prompt. Name another file.")

    def _holds_the_new_prompt(self, path: Path) -> bool:
        with suppress(ConfigError, OSError):
            return path.is_file() and read_prompt(path).version.body_hash == self._version.body_hash
        return False

    def _frontmatter(self, source: Path | None) -> str:
        """As it was written, with its comments, if a file still has it. Otherwise as the run kept it."""
        version = read_prompt(source).version if source else self._version
        own_version = {}
        if version.version != f"auto-{version.body_hash[:8]}":
            own_version = {"version": f"{version.version}-fixed"}
        if source:
            written = (written_frontmatter(read_text(source)) or "").strip("\n")
            renamed, count = _VERSION_LINE.subn(lambda line: _as_yaml(own_version) + line["comment"], written, count=1)
            if count or not own_version:
                return renamed
        kept = version.model_dump(mode="json")
        known = {key: kept[key] for key in ("author", "description", "tags") if kept[key]}
        return _as_yaml(own_version | known | kept["extra"])


def _as_yaml(fields: Mapping[str, object]) -> str:
    if not fields:
        return ""
    return yaml.safe_dump(dict(fields), sort_keys=False, allow_unicode=True).strip()
