"""`${NAME}` in YAML values."""

import io
import re
from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from holodeck.config.document import Map, Place, Seq, Unquoted, read_text
from holodeck.config.limits import MAX_ENV_BYTES, MAX_FILE_BYTES, TOO_LONG
from holodeck.errors import ConfigError
from holodeck.redaction.names import VARIABLE
from holodeck.usercode.environment import own_environ

_ESCAPE_OR_VARIABLE = re.compile(rf"(?P<escape>\$\$)(?=\$*\{{)|{VARIABLE.pattern}")
"""Before a brace, `$$` is one dollar sign: `$${NAME}` is the text `${NAME}`."""


class Reference(NamedTuple):
    """One use of a variable, with the value that filled it in."""

    name: str
    value: str

    @property
    def written(self) -> str:
        """The reference as it is written: `${NAME}`."""
        return f"${{{self.name}}}"


class Filled(str):
    """A text with variables filled in, which remembers what came from where."""

    parts: tuple[str | Reference, ...] = ()
    written: str = ""
    """The text before it was filled in."""


class _FilledUnquoted(Filled, Unquoted):
    pass


def is_pending(value: object, unset: Collection[str]) -> bool:
    """Whether a value waits for a variable, so that nothing can be said of it yet."""
    return isinstance(value, str) and any(name in unset for name in VARIABLE.findall(value))


def names_in(text: str) -> list[str]:
    """Return the variables that a text refers to, without those that are escaped."""
    return [found[2] for found in _ESCAPE_OR_VARIABLE.finditer(text) if not found["escape"]]


def escaped(text: str) -> str:
    """Return what to write in YAML for this text, so that no variable is filled into it."""
    return re.sub(r"(?<!\$)\$++(?=\{)", r"\g<0>\g<0>", text)


def user_folder() -> Path:
    """Return the folder of the user's own settings and `.env`."""
    return Path.home() / ".holodeck"


def read_variables(project: Path) -> dict[str, str]:
    """Return all variables. The process's win over the `.env` beside the agent, and those over the user's own."""
    variables: dict[str, str] = {}
    for folder in (user_folder(), project):
        if (folder / ".env").is_file():
            variables |= read_env_file(folder / ".env")
    return variables | own_environ()


def read_env_file(path: Path) -> dict[str, str]:
    """Parse a `.env` file and expand its variables. Raises ConfigError, with the line, if it is malformed."""
    values: dict[str, str] = {}
    known = ChainMap(own_environ(), values)
    room = MAX_ENV_BYTES
    for binding in parse_stream(io.StringIO(read_text(path, MAX_ENV_BYTES))):
        written = binding.original.string
        indent = written[: len(written) - len(written.lstrip())]
        place = Place(path, binding.original.line + indent.count("\n"))
        if binding.error or "\0" in written or "=" in (binding.key or ""):
            raise ConfigError(f"{place}: write this line as NAME=value in UTF-8, or start it with '#'.")
        if binding.key and binding.value is not None:
            parts = [part.resolve(known) for part in parse_variables(binding.value)]
            room -= sum(map(len, parts))
            if room < 0:
                raise ConfigError(f"{place}: with its variables filled in, this file is larger than 1 MB.")
            values[binding.key] = "".join(parts)
    return values


def substitute(root: Map | Seq, variables: Mapping[str, str], *, skip: Sequence[object] = ()) -> dict[str, Place]:
    """Replace variables in place. Returns those that are not set, which stay as written, with their first use.

    `skip` are parts to leave as they are.
    """
    unset: dict[str, Place] = {}
    added = 0
    added_in = dict.fromkeys(map(id, skip), 0)

    def grow(characters: int, place: Place) -> None:
        nonlocal added
        added += characters
        if added > MAX_FILE_BYTES:
            raise ConfigError(f"{place}: {TOO_LONG}")

    def replaced(text: str, key: object, place: Place) -> str:
        # An empty endpoint or threshold would fall back on a default without a word. A key, or a variable
        # that is handed on, may be empty.
        whole = VARIABLE.fullmatch(text)
        if whole and variables.get(whole[1]) == "" and key != "api_key" and not str(key).isupper():
            unset.setdefault(whole[1], place)
            return text

        grow(sum(len(variables.get(name, "")) for name in VARIABLE.findall(text)), place)
        parts = tuple(parts_of(text, place))
        kind = _FilledUnquoted if isinstance(text, Unquoted) else Filled
        filled = kind("".join(part.value if isinstance(part, Reference) else part for part in parts))
        filled.parts = parts
        filled.written = str(text)
        return filled

    def parts_of(text: str, place: Place) -> Iterator[str | Reference]:
        position = 0
        for found in _ESCAPE_OR_VARIABLE.finditer(text):
            yield text[position : found.start()]
            position = found.end()
            name = found[2]
            if found["escape"]:
                yield "$"
            elif name not in variables:
                unset.setdefault(name, place)
                yield found[0]
            elif name.startswith("params."):  # A param is public, but for what it took from a variable itself.
                yield from getattr(variables[name], "parts", [variables[name]])
            else:
                yield Reference(name, variables[name])
        yield text[position:]

    def visit(node: Any) -> None:
        before = added
        entries = node.items() if isinstance(node, Map) else enumerate(node)
        for key, value in entries:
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


def texts_in(node: Any) -> Iterator[str]:
    """Yield every text among the values of some data."""
    if isinstance(node, str):
        yield node
    elif isinstance(node, dict):
        yield from texts_in(list(node.values()))
    elif isinstance(node, list | tuple):
        for item in node:
            yield from texts_in(item)


def names_used(node: Any) -> set[str]:
    """Return the variables that some data refers to, or did before they were filled in."""
    written = (text.written if isinstance(text, Filled) else text for text in texts_in(node))
    return {name for text in written if "${" in text for name in names_in(text)}
