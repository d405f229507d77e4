"""`${NAME}` in YAML values."""

import io
import os
import re
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from holodeck.config.document import VARIABLE, Map, Place, Seq, Unquoted, read_text
from holodeck.config.limits import MAX_ENV_BYTES, MAX_FILE_BYTES, TOO_LONG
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
    values: dict[str, str] = {}
    known, room = ChainMap(os.environ, values), MAX_ENV_BYTES
    for binding in parse_stream(io.StringIO(read_text(path, MAX_ENV_BYTES))):
        written = binding.original.string
        place = Place(path, binding.original.line + written[: len(written) - len(written.lstrip())].count("\n"))
        if binding.error or "\0" in written or "=" in (binding.key or ""):
            raise ConfigError(f"{place}: write this line as NAME=value in UTF-8, or start it with '#'.")
        if binding.key and binding.value is not None:
            parts = [part.resolve(known) for part in parse_variables(binding.value)]
            if (room := room - sum(map(len, parts))) < 0:
                raise ConfigError(f"{place}: with its variables filled in, this file is larger than 1 MB.")
            values[binding.key] = "".join(parts)
    return values


def substitute(root: Map | Seq, variables: Mapping[str, str], *, done: object = None) -> dict[str, Place]:
    """Replace variables in place. Returns those that are not set, which stay as written, with their first use.

    `done` is a part whose variables are replaced already.
    """
    unset: dict[str, Place] = {}
    added = 0
    added_in = {id(done): 0}

    def grow(characters: int, place: Place) -> None:
        nonlocal added
        if (added := added + characters) > MAX_FILE_BYTES:
            raise ConfigError(f"{place}: {TOO_LONG}")

    def replaced(text: str, key: object, place: Place) -> str:
        # An empty endpoint or threshold would fall back on a default without a word. A key, or a variable
        # that is handed on, may be empty.
        whole = VARIABLE.fullmatch(text)
        if whole and variables.get(whole[1]) == "" and key != "api_key" and not str(key).isupper():
            unset.setdefault(whole[1], place)
            return text

        grow(sum(len(variables.get(name, "")) for name in VARIABLE.findall(text)), place)

        def value_of(match: re.Match[str]) -> str:
            if match[1] not in variables:
                unset.setdefault(match[1], place)
            return variables.get(match[1], match[0])

        result = VARIABLE.sub(value_of, text)
        return Unquoted(result) if isinstance(text, Unquoted) else result

    def visit(node: Any) -> None:
        before = added
        for key, value in node.items() if isinstance(node, Map) else enumerate(node):
            if isinstance(value, str):
                if "${" in value:
                    node[key] = replaced(value, key, node.places[key])
            elif id(value) in added_in:  # An alias shares its node, and a variable's own text must not be expanded.
                grow(added_in[id(value)], node.places[key])
            elif isinstance(value, Map | Seq):
                visit(value)
        added_in[id(node)] = added - before

    visit(root)
    return unset
