"""Turn what is wrong in a document into messages with file, line, key and the nearest valid spelling."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from holodeck.config.document import Map, Place, Seq
from holodeck.config.schema.agent import Loc
from holodeck.errors import ConfigError

MOST_SHOWN = 20

_NEEDS = {
    "model_type": "a map of keys",
    "model_attributes_type": "a map of keys",
    "dict_type": "a map of keys",
    "list_type": "a list",
    "string_type": "text",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "float_parsing": "a number, such as 0.5",
    "float_type": "a number, such as 0.5",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
}
_PATTERNS = {
    "name": "use only letters, digits and '_'",
    "grader": "write it as module:function",
    "python": "write it as file.py:function",
}


class Problem(NamedTuple):
    """Something wrong in a document, and the keys that lead to it."""

    loc: Loc
    message: str


class Found(NamedTuple):
    """The value at which a path into a document ends."""

    place: Place
    loc: Loc
    """The part of the asked-for path that exists."""
    value: Any


@dataclass(frozen=True)
class Source:
    """A parsed document, kept to point at lines."""

    root: Map
    file: Path
    top: Place | None = None
    """Where the document as a whole stands, if that is not the file's first line."""

    def find(self, loc: Loc) -> Found:
        """Follow `loc` as far as it leads. Pydantic puts the names of union members in it; they are passed over."""
        found = Found(self.top or Place(self.file, 1), (), self.root)
        for part in loc:
            node = found.value
            if _has_part(node, part):
                found = Found(node.places[part], (*found.loc, part), node[part])
        return found

    def explain(self, problem: Problem) -> str:
        """Return the problem's message, with its file, line and key before it."""
        found = self.find(problem.loc)
        key = key_path(found.loc)
        if found.place.within.startswith("cases["):
            key = key_path(found.loc[2:])
        if key and not found.place.within.startswith(("row", "sheet", "--")):
            return f"{found.place}: {key}: {problem.message}"
        return f"{found.place}: {problem.message}"

    def error(self, *problems: Problem) -> ConfigError:
        """Return one error with a line for each of the first problems."""
        lines = list(dict.fromkeys(self.explain(problem) for problem in problems))
        if len(lines) > MOST_SHOWN:
            lines[MOST_SHOWN:] = [f"... and {len(lines) - MOST_SHOWN:,} more."]
        return ConfigError("\n".join(lines))


def _has_part(node: object, part: str | int) -> bool:
    if isinstance(node, Seq):
        return part in range(len(node))
    return isinstance(node, Map) and part in node


def key_path(loc: Loc) -> str:
    """Write a path into a document as users read it, such as `tiles[2].width`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in loc).lstrip(".")


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the choice that is spelled most like the word, ignoring case, if any is near enough."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=cutoff)
    if not matches:
        return None
    return by_lower_case[matches[0]]


def suggest(word: str, choices: Sequence[str]) -> str:
    """The nearest spelling or, with none near, what there is to choose from."""
    match = nearest(word, choices)
    if match:
        return f"Did you mean {match!r}?"
    if choices:
        return f"Choose from: {', '.join(choices[:40])}."
    return ""


def problems_in(error: ValidationError, model: type[BaseModel], source: Source, under: Loc = ()) -> list[Problem]:
    """Turn pydantic's errors into problems, in the order of the document.

    `under` is where in the document the model stands.
    """
    details = [(detail, source.find((*under, *detail["loc"]))) for detail in error.errors(include_url=False)]
    # A union reports each member. "Not text" says nothing when the value is plainly meant for another member.
    telling: set[Loc] = set()
    for detail, found in details:
        telling.update(found.loc[:depth] for depth in range(len(found.loc)))
        if detail["type"] not in _NEEDS:
            telling.add(found.loc)
    problems: dict[tuple[Loc, str], Problem] = {}
    misspelled: set[tuple[Loc, str | None]] = set()
    for detail, found in sorted(details, key=lambda pair: pair[0]["type"] != "extra_forbidden"):
        kind = detail["type"]
        key = str(detail["loc"][-1]) if detail["loc"] else ""
        if kind == "extra_forbidden":
            keys = _keys_at(model, detail["loc"][:-1])
            misspelled.add((found.loc[:-1], nearest(key, keys)))
            problem = Problem(found.loc, f"unknown key. {suggest(key, keys)}")
        elif (kind in _NEEDS and found.loc in telling) or (kind == "missing" and (found.loc, key) in misspelled):
            continue
        else:
            problem = _problem(detail, found, key)
        problems.setdefault((problem.loc, key if kind == "missing" else ""), problem)
    return sorted(problems.values(), key=lambda problem: source.find(problem.loc).place)


def choices_in(detail: ErrorDetails) -> list[str]:
    """Return the values that one of pydantic's errors says would have been valid."""
    context = detail.get("ctx", {})
    return re.findall(r"'([^']*)'", context.get("expected") or context.get("expected_tags") or "")


def _problem(detail: ErrorDetails, found: Found, key: str) -> Problem:
    kind = detail["type"]
    context = detail.get("ctx", {})
    if kind == "union_tag_invalid":
        return Problem((*found.loc, "type"), f"unknown type. {suggest(context['tag'], choices_in(detail))}")
    if kind == "union_tag_not_found":
        typo = nearest("type", found.value)
        message = "'type' is missing."
        if typo:
            message = f"{typo!r} is not a key. Did you mean 'type'?"
    elif kind == "missing":
        message = f"{key!r} is missing."
    elif kind == "literal_error":
        message = f"{str(found.value)!r} is not valid. {suggest(str(found.value), choices_in(detail))}"
    elif kind == "value_error":
        message = str(context["error"])
        if not message.endswith("?"):
            message += "."
    elif kind == "string_unicode":
        message = "a variable or param in this value is not UTF-8 text."
    elif kind == "string_pattern_mismatch" and key in _PATTERNS:
        message = f"{_PATTERNS[key]}."
    elif kind in _NEEDS:
        message = f"this must be {_NEEDS[kind]}, not {_describe(found.value, key)}."
        if kind == "string_type" and isinstance(found.value, Map | Seq):
            message += " Put quotes around text that starts with '{' or '[', or holds ': '."
    else:
        message = re.sub(r"^(Input|List|Dictionary|Value) should", "this must", detail["msg"]) + "."
        message = message.replace(" after validation", "")
    return Problem(found.loc, message)


def _describe(value: Any, key: str) -> str:
    if isinstance(value, Map):
        return "a map"
    if isinstance(value, Seq):
        return "a list"
    if value is None:
        return "empty"
    # A value under a key such as `headers` or `env` may be a secret.
    if len(str(value)) >= 8 or key == "api_key":
        return "this text"
    return repr(str(value))


def _keys_at(model: type[BaseModel], loc: Loc) -> list[str]:
    candidates = [model]
    for part in loc:
        fields = [known.model_fields[part] for known in candidates if part in known.model_fields]
        if fields:
            candidates = [inner for field in fields for inner in _models_in(field.annotation)]
        elif tagged := [known for known in candidates if part in _tags(known)]:
            candidates = tagged
    return list(dict.fromkeys(field.alias or key for known in candidates for key, field in known.model_fields.items()))


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]


def _tags(model: type[BaseModel]) -> tuple[str, ...]:
    kind = getattr(model, "KIND", None)
    if kind:
        return (f"<{kind}>",)
    if "type" in model.model_fields:
        return get_args(model.model_fields["type"].annotation)
    return ()
