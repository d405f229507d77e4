"""Read YAML as it was typed, and remember where each value stands.

YAML's own typing turns `1.10` into 1.1, `no` into false and `010` into 8. Here every scalar stays text: the
schema converts the fields that it knows to be numbers, and `typed` converts free-form values.
"""

import json
import os
import re
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import webencodings
import yaml

from holodeck.config.limits import MAX_DEPTH, MAX_FILE_BYTES, MAX_VALUES, TOO_DEEP, TOO_MANY_VALUES, read_bytes
from holodeck.config.yaml_pitfalls import PitfallFinder
from holodeck.errors import ConfigError
from holodeck.redaction.names import VARIABLE

# Braces end a plain scalar inside `{...}` and `[...]`, so a variable's braces hide while the text is parsed.
_HIDDEN_VARIABLE = re.compile("\\$\ue000([\\w.-]+)\ue001")
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_FREE_MAPS = ("vars", "args")
"""Under these, no key is a setting of ours."""
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}


class Place(NamedTuple):
    """Where a value stands in a file."""

    file: Path
    line: int
    """0 for a value that was given in Python."""
    within: str = ""
    """For files that have no useful lines: the row and column, or the case's number."""

    def __str__(self) -> str:
        if self.within:
            return f"{display_path(self.file)}, {self.within}"
        if not self.line:
            return display_path(self.file)
        return f"{display_path(self.file)}:{self.line}"


class Unquoted(str):
    """A scalar written without quotes, which may stand for a number or a boolean."""

    __slots__ = ()


class PythonScalar(Unquoted):
    """A number or a boolean that was given in Python. As a var it keeps its type."""

    __slots__ = ()


class WrittenFloat(float):
    """A number that reads as it was typed where it goes into a text: 3.10 is not 3.1 there."""

    __slots__ = ("_text",)

    def __init__(self, text: str) -> None:
        self._text = str(text)

    def __str__(self) -> str:
        return self._text


class Map(dict[str, Any]):
    """A map that knows the place of each of its keys."""

    __slots__ = ("places",)

    def __init__(self) -> None:
        self.places: dict[str, Place] = {}

    def __deepcopy__(self, memo: dict[int, Any]) -> "Map":
        copy = Map()
        for key, value in self.items():
            if isinstance(value, Map):
                value = deepcopy(value, memo)
            copy.put(key, value, self.places[key])
        return copy

    def put(self, key: str, value: Any, place: Place) -> None:
        """Set a key, and note where it stands."""
        self[key] = value
        self.places[key] = place

    def fill_from(self, other: "Map") -> None:
        """Take the keys that this map lacks."""
        for key, value in other.items():
            if key not in self:
                self.put(key, value, other.places[key])


class Seq(list[Any]):
    """A list that knows the place of each of its items."""

    __slots__ = ("places",)

    def __init__(self) -> None:
        self.places: list[Place] = []

    def add(self, value: Any, place: Place) -> None:
        """Append an item, and note where it stands."""
        self.append(value)
        self.places.append(place)


def path_from(folder: Path, path: Path) -> str:
    """Return `path` relative to `folder`, with forward slashes. On another Windows drive it can only be absolute."""
    if path.absolute().drive != folder.absolute().drive:
        return path.absolute().as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def display_path(path: Path) -> str:
    """A path as the user would type it from the working folder."""
    if path.is_relative_to(Path.cwd()):
        return str(path.relative_to(Path.cwd()))
    return str(path)


def plain_text(content: bytes) -> str:
    """Decode a text file's bytes, and give it Unix line ends.

    A ConfigError here does not name the file; the caller does.
    """
    try:
        text: str = webencodings.decode(content, "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"this file is not UTF-8 text (see line {line}). Save it again as UTF-8.") from None
    if "\0" in text[:4]:  # UTF-16 without its byte-order mark, or UTF-32.
        raise ConfigError("this file is not UTF-8 text (see line 1). Save it again as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, most: int = MAX_FILE_BYTES) -> str:
    """Read a text file of at most `most` bytes. Raises a ConfigError that names the file."""
    try:
        return plain_text(read_bytes(path, most))
    except ConfigError as error:
        raise ConfigError(f"{display_path(path)}: {error}") from None


def typed(value: Any, parse_float: type[float] = float) -> Any:
    """A free-form value as JSON would read it: `2` and `true` are converted, `007` and `no` stay text."""
    if isinstance(value, dict):
        return {key: typed(item, parse_float) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item, parse_float) for item in value]
    if isinstance(value, Unquoted):
        if len(value) < 100 and _JSON_NUMBER.fullmatch(value):
            return json.loads(value, parse_float=parse_float)
        return _BOOLEANS.get(value, str(value))
    return value


def read_yaml(path: Path) -> Any:
    """Read a YAML file as `parse_yaml` parses it."""
    return parse_yaml(read_text(path), path)


def parse_yaml(text: str, file: Path, first_line: int = 1, *, takes_aliases: bool = True) -> Any:
    """Parse YAML into Map, Seq, text and None. `first_line` is where the text begins in its file."""
    text = VARIABLE.sub("$\ue000\\1\ue001", text)
    try:
        return _Builder(text, file, first_line, takes_aliases).document()
    except yaml.MarkedYAMLError as error:
        raise ConfigError(_syntax_message(error, text, file, first_line)) from None
    except yaml.reader.ReaderError as error:
        line = first_line + text.encode().count(b"\n", 0, error.position)
        raise ConfigError(f"{Place(file, line)}: {error.reason} in YAML. Remove it and save as UTF-8.") from None


def _syntax_message(error: yaml.MarkedYAMLError, text: str, file: Path, first_line: int) -> str:
    line = error.problem_mark.line if error.problem_mark else 0
    written = "".join(text.split("\n")[line : line + 1])
    advice = "Check the indentation, and put quotes around text that holds ': ' or starts with a symbol."
    if re.search("^<{7} ", text, re.M):
        advice = "The file holds merge conflict marks. Resolve the conflict."
    elif "\t" in written:
        advice = "This line has a tab; YAML takes spaces only."
    elif "\xa0" in text:
        lines_before = text.count("\n", 0, text.index("\xa0"))
        advice = f"Line {lines_before + first_line} has a non-breaking space. Retype it."
    elif written.startswith("```"):
        advice = "Remove the ``` lines around the YAML."
    elif "Unicode character escape" in (error.problem or ""):
        advice = "YAML has no surrogate pairs. Type the character itself, or write it as in \\U0001F600."
    elif "\\" in written and "quoted" in (error.context or ""):
        advice = "Write text that holds backslashes in 'single quotes'."
    context = ""
    if error.context_mark and error.context_mark.line != line:
        context = f", {error.context} from line {error.context_mark.line + first_line}"
    return f"{Place(file, line + first_line)}: invalid YAML: {error.problem}{context}. {advice}"


@dataclass
class _Anchored:
    value: Any
    size: int
    characters: int
    depth: int


class _Builder:
    """Builds values from parser events, which lets it stop a file that nests or aliases without bound."""

    def __init__(self, text: str, file: Path, first_line: int, takes_aliases: bool) -> None:
        self._next = yaml.CSafeLoader(text).get_event
        self._pitfalls = PitfallFinder(text)
        self._file = file
        self._first_line = first_line
        self._takes_aliases = takes_aliases
        self._anchors: dict[str, _Anchored] = {}
        self._size = self._characters = self._deepest = 0

    def document(self) -> Any:
        document = None
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if not isinstance(event, yaml.NodeEvent):
                continue
            value = self._value(event, 0)
            if value is not None:
                if document is not None:
                    raise self._error(event, "a second YAML document starts here. Remove the '---' above it.")
                document = value
        return document

    def _value(self, event: Any, depth: int, key: str = "") -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        size_before = self._size
        characters_before = self._characters
        deepest_before = self._deepest
        self._size += 1
        if self._size > MAX_VALUES:
            raise self._error(event, TOO_MANY_VALUES)
        self._deepest = depth
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
            self._refuse_if_cut(event, value, key)
        elif depth >= MAX_DEPTH:
            raise self._error(event, TOO_DEEP)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._map(depth + 1, key, is_flow=bool(event.flow_style))
        else:
            value = Seq()
            while not isinstance(item := self._next(), yaml.SequenceEndEvent):
                value.add(self._value(item, depth + 1, key), self._place(item))
        if event.anchor and self._takes_aliases:
            size = self._size - size_before
            characters = self._characters - characters_before
            self._anchors[event.anchor] = _Anchored(value, size, characters, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _scalar(self, event: Any) -> str | None:
        text: str = event.value
        self._characters += len(text)
        if "\ue000" in text:
            text = _HIDDEN_VARIABLE.sub(r"${\1}", text)
        if event.tag in _TYPED_TAGS or (event.tag is None and not event.style):
            if text in ("", "~", "null"):
                return None
            return Unquoted(text)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._error(event, f"YAML reads {event.tag!r} as a tag. Put quotes around text that starts with '!'.")
        return text

    def _refuse_if_cut(self, event: Any, value: str | None, key: str) -> None:
        if event.style:  # Quoted, or a block.
            return
        number = self._pitfalls.split_by_a_comma(event, value or "", key)
        if number:
            raise self._error(
                event, f"YAML would split {number} in two. Put quotes around it, or a space after the comma."
            )
        whole = self._pitfalls.cut_by_a_comment(event, value or "", key)
        if whole:
            raise self._error(
                event,
                f"YAML treats the '#' as a comment, and would read only {str(value or '')!r}. Put quotes "
                f"around the text, as in {json.dumps(whole, ensure_ascii=False)}. If it is a comment, put a space "
                "on both sides of the '#', and quotes around the text before it.",
            )

    def _map(self, depth: int, within: str, *, is_flow: bool) -> Map:
        result = Map()
        merged = []
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, "a key must be text. Put quotes around a value that starts with '{' or '['.")
            key = str(self._scalar(event) or event.value)
            value = self._value(self._next(), depth, within if within in _FREE_MAPS else key)
            if value is None and is_flow and result and self._pitfalls.lacks_a_colon(event):
                raise self._error(event, f"{key!r} has no value. Inside {{...}}, put quotes around text with a comma.")
            if key == "<<":
                merged = value if isinstance(value, Seq) else [value]
                if not all(isinstance(other, Map) for other in merged):
                    raise self._error(event, "'<<' takes a map or a list of maps.")
            elif key in result:
                raise self._error(event, f"{key!r} is set twice, first on line {result.places[key].line}. Keep one.")
            else:
                result.put(key, value, self._place(event))
        for other in merged:
            result.fill_from(other)
        return result

    def _alias(self, event: Any, depth: int) -> Any:
        anchored = self._anchors.get(event.anchor)
        if not anchored:
            raise self._error(event, f"no anchor &{event.anchor} is defined above. Quote text that starts with '*'.")
        self._size += anchored.size
        self._characters += anchored.characters
        self._deepest = max(self._deepest, depth + anchored.depth)
        if self._size > MAX_VALUES or self._characters > MAX_FILE_BYTES or self._deepest > MAX_DEPTH:
            most = f"{MAX_VALUES:,} values, {MAX_FILE_BYTES // 1024**2} MB or {MAX_DEPTH} levels"
            raise self._error(event, f"aliases expand to over {most}.")
        return anchored.value

    def _place(self, event: Any) -> Place:
        return Place(self._file, event.start_mark.line + self._first_line)

    def _error(self, event: Any, message: str) -> ConfigError:
        return ConfigError(f"{self._place(event)}: {message}")
