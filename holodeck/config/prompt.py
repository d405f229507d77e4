"""The system prompt and its version."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from frontmatter.default_handlers import YAMLHandler
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from holodeck.config.document import Map, Place, parse_yaml, read_text, typed
from holodeck.config.problems import Source, problems_in
from holodeck.config.schema.base import Tags
from holodeck.errors import ConfigError

NO_PROMPT = "none"
"""The version of an agent that has no prompt."""
_KNOWN_KEYS = ("version", "author", "description", "tags")


class PromptVersion(BaseModel):
    model_config = ConfigDict(defer_build=True)

    version: str
    author: str | None = None
    description: str | None = None
    tags: Tags = Field(default_factory=list)
    source: Literal["file", "inline"]
    file_path: str | None = None
    body_hash: str
    """SHA-256 of the text that the model gets."""
    extra: dict[str, Any] = Field(default_factory=dict)
    """The frontmatter's other keys."""


@dataclass(frozen=True)
class Prompt:
    """A system prompt and its version."""

    text: str
    version: PromptVersion


def inline_prompt(text: str, without_secrets: str | None = None) -> Prompt:
    """Return a prompt that is written in the agent file, versioned by its text without secrets.

    A new key is no new version, and a hash of a weak one could be reversed.
    """
    return Prompt(text, _versioned(without_secrets or text, {"source": "inline"}).version)


def no_prompt() -> Prompt:
    """Return the empty prompt of a target that keeps its own."""
    return _versioned("", {"source": "inline", "version": NO_PROMPT})


def read_prompt(file: Path) -> Prompt:
    """Read a prompt file, whose frontmatter may give its version."""
    head, body = _split(read_text(file), file)
    if not body:
        raise ConfigError(f"{Place(file, 1)}: the prompt is empty. Write it below any frontmatter.")
    fields = {key: head[key] for key in _KNOWN_KEYS if head.get(key)}
    extra = {key: typed(value) for key, value in head.items() if key not in _KNOWN_KEYS}
    try:
        return _versioned(body, {"source": "file", "file_path": str(file), "extra": extra, **fields})
    except ValidationError as error:
        source = Source(head, file)
        raise source.error(*problems_in(error, PromptVersion, source)) from None


def written_frontmatter(text: str) -> str | None:
    """Return what stands between the first two '---' lines of a prompt file's text, if it has frontmatter."""
    split = _frontmatter_and_body(text)
    return split[0] if split else None


def _versioned(text: str, fields: dict[str, Any]) -> Prompt:
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return Prompt(text, PromptVersion.model_validate({"version": f"auto-{digest[:8]}", "body_hash": digest, **fields}))


def _frontmatter_and_body(text: str) -> tuple[str, str] | None:
    # Only the YAML handler: detection would take a prompt that opens with JSON for metadata.
    handler = YAMLHandler()
    stripped = text.strip()
    if not handler.detect(stripped):
        return None
    try:
        written, body = handler.split(stripped)
    except ValueError:  # One '---' line is a rule, not frontmatter.
        return None
    return written, body


def _split(text: str, file: Path) -> tuple[Map, str]:
    split = _frontmatter_and_body(text)
    if not split:
        return Map(), text.strip()
    written, body = split
    first_line = text[: text.index(written, text.index("---") + 3)].count("\n") + 1
    head = parse_yaml(written, file, first_line)
    if not isinstance(head, Map | None):
        raise ConfigError(
            f"{Place(file, first_line)}: the text between the first two '---' lines is frontmatter, and must be "
            "YAML such as 'version: 1.0'. If it belongs to the prompt, remove the first '---'."
        )
    return head or Map(), body.strip()
