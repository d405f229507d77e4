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
    loc: Loc
    message: str


class Found(NamedTuple):
    place: Place
    loc: Loc
    """The part of the asked-for path that exists."""
    value: Any


@dataclass(frozen=True)
class Source:
    """A parsed document, kept to point at lines."""

    root: Map
    file: Path

    def find(self, loc: Loc) -> Found:
        """Follow `loc` as far as it leads. Pydantic puts the names of union members in it; they are passed over."""
        found = Found(Place(self.file, 1), (), self.root)
        for part in loc:
            node = found.value
            positions = range(len(node)) if isinstance(node, Seq) else node if isinstance(node, Map) else ()
            if part in positions:
                found = Found(node.places[part], (*found.loc, part), node[part])
        return found

    def explain(self, problem: Problem) -> str:
        found = self.find(problem.loc)
        key = key_path(found.loc)
        return (
            f"{found.place}: {key}: {problem.message}"
            if key and not found.place.within.startswith(("row", "sheet", "--"))
            else f"{found.place}: {problem.message}"
        )

    def error(self, *problems: Problem) -> ConfigError:
        lines = list(dict.fromkeys(self.explain(problem) for problem in problems))
        more = [f"... and {len(lines) - MOST_SHOWN:,} more."] if len(lines) > MOST_SHOWN else []
        return ConfigError("\n".join(lines[:MOST_SHOWN] + more))


def key_path(loc: Loc) -> str:
    """Such as `tiles[2].width`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in loc).lstrip(".")


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[matches[0]] if matches else None


def suggest(word: str, choices: Sequence[str]) -> str:
    """The nearest spelling or, with none near, what there is to choose from."""
    if match := nearest(word, choices):
        return f"Did you mean {match!r}?"
    return f"Choose from: {', '.join(choices[:40])}." if choices else ""


def problems_in(error: ValidationError, model: type[BaseModel], source: Source, under: Loc = ()) -> list[Problem]:
    """`under` is where in the document the model stands."""
    details = [(detail, source.find((*under, *detail["loc"]))) for detail in error.errors(include_url=False)]
    # A union reports each member. "Not text" says nothing when the value is plainly meant for another member.
    telling = {
        found.loc[:depth]
        for detail, found in details
        for depth in range(len(found.loc) + (detail["type"] not in _NEEDS))
    }
    problems: dict[tuple[Loc, str], Problem] = {}
    misspelled: set[tuple[Loc, str | None]] = set()
    for detail, found in sorted(details, key=lambda pair: pair[0]["type"] != "extra_forbidden"):
        kind, key = detail["type"], str(detail["loc"][-1]) if detail["loc"] else ""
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
    context = detail.get("ctx", {})
    return re.findall(r"'([^']*)'", context.get("expected") or context.get("expected_tags") or "")


def _problem(detail: ErrorDetails, found: Found, key: str) -> Problem:
    kind, context = detail["type"], detail.get("ctx", {})
    if kind == "union_tag_invalid":
        return Problem((*found.loc, "type"), f"unknown type. {suggest(context['tag'], choices_in(detail))}")
    if kind == "union_tag_not_found":
        typo = nearest("type", found.value)
        message = f"{typo!r} is not a key. Did you mean 'type'?" if typo else "'type' is missing."
    elif kind == "missing":
        message = f"{key!r} is missing."
    elif kind == "literal_error":
        message = f"{str(found.value)!r} is not valid. {suggest(str(found.value), choices_in(detail))}"
    elif kind == "value_error":
        message = str(context["error"]) + ("" if str(context["error"]).endswith("?") else ".")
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
    if isinstance(value, Map | Seq):
        return "a map" if isinstance(value, Map) else "a list"
    if value is None:
        return "empty"
    # A value under a key such as `headers` or `env` may be a secret.
    return repr(str(value)) if len(str(value)) < 8 and key != "api_key" else "this text"


def _keys_at(model: type[BaseModel], loc: Loc) -> list[str]:
    candidates = [model]
    for part in loc:
        if fields := [known.model_fields[part] for known in candidates if part in known.model_fields]:
            candidates = [inner for field in fields for inner in _models_in(field.annotation)]
        elif tagged := [known for known in candidates if part in _tags(known)]:
            candidates = tagged
    return list(dict.fromkeys(field.alias or key for known in candidates for key, field in known.model_fields.items()))


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]


def _tags(model: type[BaseModel]) -> tuple[str, ...]:
    if kind := getattr(model, "KIND", None):
        return (f"<{kind}>",)
    return get_args(model.model_fields["type"].annotation) if "type" in model.model_fields else ()
