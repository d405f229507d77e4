"""`${NAME}` in YAML values."""

import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dotenv.main import resolve_variables
from dotenv.parser import parse_stream

from holodeck.config.document import VARIABLE, Map, Place, Seq, Unquoted, read_text
from holodeck.errors import ConfigError


def user_folder() -> Path:
    return Path.home() / ".holodeck"


def read_variables(project: Path) -> dict[str, str]:
    """The process's variables, then those in the `.env` beside the agent, then the user's own."""
    variables: dict[str, str] = {}
    for folder in (user_folder(), project):
        if (folder / ".env").is_file():
            variables |= read_env_file(folder / ".env")
    return variables | dict(os.environ)


def read_env_file(path: Path) -> dict[str, str]:
    pairs = []
    for binding in parse_stream(io.StringIO(read_text(path))):
        if binding.error:
            written = binding.original.string
            line = binding.original.line + written[: len(written) - len(written.lstrip())].count("\n")
            raise ConfigError(f"{Place(path, line)}: write this line as NAME=value, or start it with '#'.")
        if binding.key:
            pairs.append((binding.key, binding.value))
    return {name: value for name, value in resolve_variables(pairs, override=False).items() if value is not None}


def substitute(root: Map | Seq, variables: Mapping[str, str], *, done: object = None) -> dict[str, Place]:
    """Replace variables in place. Returns those that are not set, which stay as written, with their first use.

    `done` is a part whose variables are replaced already.
    """
    unset: dict[str, Place] = {}
    seen = {id(done)}

    def replaced(text: str, key: object, place: Place) -> str:
        # An empty endpoint or threshold would fall back on a default without a word. A key, or a variable
        # that is handed on, may be empty.
        whole = VARIABLE.fullmatch(text)
        if whole and variables.get(whole[1]) == "" and key != "api_key" and not str(key).isupper():
            unset.setdefault(whole[1], place)
            return text

        def value_of(match: re.Match[str]) -> str:
            if match[1] not in variables:
                unset.setdefault(match[1], place)
            return variables.get(match[1], match[0])

        result = VARIABLE.sub(value_of, text)
        return Unquoted(result) if isinstance(text, Unquoted) else result

    def visit(node: Any) -> None:
        seen.add(id(node))  # An alias shares its node, and a variable's own text must not be expanded.
        for key, value in node.items() if isinstance(node, Map) else enumerate(node):
            if isinstance(value, str):
                if "${" in value:
                    node[key] = replaced(value, key, node.places[key])
            elif isinstance(value, Map | Seq) and id(value) not in seen:
                visit(value)

    visit(root)
    return unset
