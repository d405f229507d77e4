"""Write a case, and add it to the text of a case file without touching what is there."""

import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from holodeck.config import variables
from holodeck.config.document import Unquoted, display_path, typed
from holodeck.config.json_files import is_json_lines
from holodeck.errors import ConfigError
from holodeck.redaction.names import VARIABLE

_KEY = "test_cases"
_ODD_LINE_BREAKS = re.compile("[\r\x85\u2028\u2029]")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, _data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:  # noqa: ARG002
        """Indent a list under its key, as people do."""
        super().increase_indent(flow, False)


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    """A text that looks like a number needs quotes, also where YAML 1.1 would not read it as one."""
    style = None
    if _ODD_LINE_BREAKS.search(text) or text.endswith("\n\n") or not isinstance(typed(Unquoted(text)), str):
        style = '"'
    elif "\n" in text:
        style = "|"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def without_variables(value: Any) -> Any:
    """Return data as a YAML file must have it. Someone's message may hold `${NAME}`, which must stay that text."""
    if isinstance(value, dict):
        return {key: without_variables(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(without_variables, value))
    if isinstance(value, variables.Filled):  # From the user's own file, where it is a reference.
        return value.written
    return variables.escaped(value) if isinstance(value, str) else value


def has_variables(value: Any) -> bool:
    """Return whether any text in the data was filled in from a variable."""
    return any(
        isinstance(text, variables.Filled) and variables.names_in(text.written) for text in variables.texts_in(value)
    )


def case_yaml(case: dict[str, Any]) -> str:
    """Return a case as an item of a YAML list."""
    return _dumped([case], flow=False)


def _dumped(data: Any, *, flow: bool) -> str:
    plain = json.loads(json.dumps(data))  # Without the types that remember how a value was written.
    return yaml.dump(plain, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30, default_flow_style=flow)


def with_case(text: str, file: Path, case: dict[str, Any]) -> str:
    """Return the text of an agent file or a case file with one more case at the end of its list. Raises ConfigError."""
    line_end = "\r\n" if "\r\n" in text else "\n"
    suffix = file.suffix.lower()
    if suffix in (".jsonl", ".ndjson") or (suffix == ".json" and is_json_lines(text)):
        at, end, added = len(text), len(text), _on_a_new_line(text, json.dumps(case, ensure_ascii=False) + "\n")
    elif suffix == ".json":
        at, end, added = _into_json(text, file, case)
    else:
        at, end, added = _into_yaml(text, file, case)
    return text[:at] + added.replace("\n", line_end) + text[end:]


def _on_a_new_line(before: str, added: str) -> str:
    return added if not before or before.endswith("\n") else "\n" + added


def _into_json(text: str, file: Path, case: dict[str, Any]) -> tuple[int, int, str]:
    written = textwrap.indent(json.dumps(case, ensure_ascii=False, indent=2), "  ", lambda line: "\n" in line)
    written = written.removesuffix("}") + "  }"
    if not text.strip():
        return 0, len(text), f"[\n{written}\n]\n"
    found = _CaseList(text.replace("\t", " "), file)  # JSON is YAML, but for its tabs.
    if not found.start:
        raise _no_list(file)
    return found.end, found.end, f"{'' if found.is_empty else ','}\n{written}"


def _into_yaml(text: str, file: Path, case: dict[str, Any]) -> tuple[int, int, str]:
    found = _CaseList(text, file)
    if not found.start:
        at = _line_after(text, found.end) if found.has_key else len(text)
        key = f"{_KEY}:\n" if found.is_in_a_map and not found.has_key else ""
        indent = " " * (2 * found.is_in_a_map)
        return at, at, _on_a_new_line(text[:at], key + _indented(case_yaml(case), indent))
    opening = found.start.start_mark.index
    if found.start.flow_style and not found.is_empty:
        return found.end, found.end, ", " + _dumped(case, flow=True).strip()
    if found.start.flow_style:  # `[]` gives way to a list with dashes.
        closing = text.index("]", found.end) + 1
        at = _line_after(text, closing)
        rest = text[closing:at].replace("\r\n", "\n")
        item = _indented(case_yaml(case), " " * (2 * found.is_in_a_map))
        return len(text[:opening].rstrip(" ")), at, rest + _on_a_new_line(rest or " ", item)
    dash = re.compile(r"(?m)^( *)-\s").search(text, text.rfind("\n", 0, opening) + 1)
    if not dash:
        raise _no_list(file)
    at = _line_after(text, found.end)
    own_comments = re.compile(rf"(?:{dash[1]} +#[^\n]*\n)*").match(text, at)  # They belong to the last case.
    at = own_comments.end() if own_comments else at
    return at, at, _on_a_new_line(text[:at], _indented(case_yaml(case), dash[1]))


def _indented(text: str, indent: str) -> str:
    return re.sub(r"(?m)^(?=.)", indent, text)


def _line_after(text: str, position: int) -> int:
    """Where the next line begins, unless one begins here."""
    if text[position - 1 : position] == "\n":
        return position
    return text.find("\n", position) + 1 or len(text)


def _no_list(file: Path) -> ConfigError:
    return ConfigError(
        f"{display_path(file)}: a case cannot be appended to its list as it is written. Name another file."
    )


class _CaseList:
    """Where the list of cases stands in a YAML text: at its root, or under `test_cases`."""

    def __init__(self, text: str, file: Path) -> None:
        self.start: Any = None
        """The event that opens the list, if there is one."""
        self.end = 0
        """Where its last value ends, or else its opening bracket or its key."""
        self.is_empty = True
        self.is_in_a_map = False
        self.has_key = False
        plain = VARIABLE.sub(lambda reference: "_" * len(reference[0]), text)  # Its braces would open a map.
        try:
            self._find(iter(yaml.parse(plain, yaml.SafeLoader)), file)
        except yaml.YAMLError:
            raise ConfigError(f"{display_path(file)}: this file cannot be read. Fix it first.") from None

    def _find(self, events: Iterator[Any], file: Path) -> None:
        value = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        if isinstance(value, yaml.MappingStartEvent):
            self.is_in_a_map = True
            value = self._value_of_the_key(events)
        if isinstance(value, yaml.SequenceStartEvent):
            self.start = value
            self.end = _end_of(value, events, is_within=True)
            self.is_empty = self.end == value.end_mark.index  # type: ignore[union-attr]
        elif value and getattr(value, "value", None) != "":
            raise _no_list(file)

    def _value_of_the_key(self, events: Iterator[Any]) -> Any:
        for key in events:
            if isinstance(key, yaml.MappingEndEvent):
                break
            _end_of(key, events)
            value = next(events)
            if getattr(key, "value", None) == _KEY:
                self.has_key = True
                self.end = key.end_mark.index
                return value
            _end_of(value, events)
        return None


def _end_of(node: Any, events: Iterator[Any], *, is_within: bool = False) -> int:
    """Read the rest of a node, and return where its last value or bracket ends. `is_within` leaves out its own."""
    end: int = node.end_mark.index
    if not isinstance(node, yaml.CollectionStartEvent):
        return end
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        end = _end_of(event, events)
    if node.flow_style and not is_within:
        end = event.end_mark.index  # type: ignore[union-attr]
    return end
